package outbox

import (
	"encoding/binary"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A codec reads or writes the stored format. Each type describes its layout
// once, in a code method that serves both ways.
type codec struct {
	reading bool
	format  uint64
	out     []byte
	in      string // strings that are read share its memory
	values  []Value
	broken  bool
}

// expect makes room to write so many Entries of a usual size.
func (c *codec) expect(n int) {
	c.out, c.values = slices.Grow(c.out, 96*n), slices.Grow(c.values, 2*n)
}

func (c *codec) take(n uint64) string {
	if n > uint64(len(c.in)) {
		c.broken, c.in = true, ""
		return ""
	}
	taken := c.in[:n]
	c.in = c.in[n:]
	return taken
}

func (c *codec) uint(n *uint64) {
	// Most numbers take one byte, and in wasm a call costs more than the work.
	switch {
	case !c.reading && *n < 0x80:
		c.out = append(c.out, byte(*n))
		return
	case !c.reading:
		c.out = binary.AppendUvarint(c.out, *n)
		return
	case c.in != "" && c.in[0] < 0x80:
		*n, c.in = uint64(c.in[0]), c.in[1:]
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.broken, c.in = true, ""
	}
	*n, c.in = value, c.in[max(size, 0):]
}

// number codes a count, a time or an enum, which is at most limit.
func number[N ~int | ~int64 | ~uint8](c *codec, n *N, limit uint64) {
	wide := min(uint64(max(*n, 0)), limit)
	c.uint(&wide)
	if wide > limit {
		c.broken = true
	} else if c.reading {
		*n = N(wide)
	}
}

func (c *codec) int(n *int)     { number(c, n, 1<<31-1) }
func (c *codec) time(n *int64)  { number(c, n, 1<<62) }
func (c *codec) op(op *fold.Op) { number(c, op, uint64(fold.Delete)) }

func (c *codec) flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	c.uint(&bits)
	if c.reading {
		for i, flag := range flags {
			*flag = bits>>i&1 == 1
		}
	}
}

func (c *codec) string(text *string) {
	size := uint64(len(*text))
	c.uint(&size)
	if c.reading {
		*text = c.take(size)
	} else {
		c.out = append(c.out, *text...)
	}
}

func (c *codec) fixed(bytes []byte) {
	if c.reading {
		copy(bytes, c.take(uint64(len(bytes))))
	} else {
		c.out = append(c.out, bytes...)
	}
}

func (c *codec) id(id *ID) { c.fixed(id[:]) }

func (c *codec) mention(mention *Mention) {
	if !c.reading {
		c.out = binary.LittleEndian.AppendUint64(c.out, uint64(*mention))
	} else if bytes := c.take(8); bytes != "" {
		*mention = Mention(binary.LittleEndian.Uint64([]byte(bytes)))
	}
}

// present codes whether an optional part follows.
func (c *codec) present(is bool) bool {
	var bit uint64
	if is {
		bit = 1
	}
	c.uint(&bit)
	return bit&1 == 1
}

func (c *codec) value(value *Value) {
	switch {
	case !c.present(*value != nil):
	case !c.reading:
		c.values = append(c.values, *value)
	case len(c.values) == 0:
		c.broken = true
	default:
		*value, c.values = c.values[0], c.values[1:]
	}
}

// length codes the size of a list. Each item takes a byte or more, which
// bounds what a damaged size can allocate.
func (c *codec) length(n int) int {
	c.int(&n)
	if c.reading && (c.broken || n > len(c.in)) {
		c.broken = true
		return 0
	}
	return n
}

// sized codes a list's length and returns the list, for its items to be coded.
func sized[T any](c *codec, items *[]T) []T {
	if n := c.length(len(*items)); c.reading && n > 0 {
		*items = make([]T, n)
	}
	return *items
}

func (c *codec) ids(ids *[]ID) {
	for i := range sized(c, ids) {
		c.id(&(*ids)[i])
	}
}

func (c *codec) ints(numbers *[]int) {
	for i := range sized(c, numbers) {
		c.int(&(*numbers)[i])
	}
}

func (c *codec) failure(failure **Failure) {
	if !c.present(*failure != nil) {
		return
	}
	if c.reading {
		*failure = &Failure{}
	}
	f := *failure
	c.string((*string)(&f.Code))
	c.string(&f.Message)
	if !c.present(f.Cause != nil) {
		return
	}
	if c.reading {
		f.Cause = &Problem{}
	}
	c.string(&f.Cause.Name)
	c.string(&f.Cause.Message)
	c.int(&f.Cause.Status)
	c.value(&f.Cause.Body)
}

func (d *Draft) code(c *codec) {
	for i := range sized(c, &d.Writes) {
		write := &d.Writes[i]
		c.string(&write.Collection)
		c.string(&write.Key)
		c.op(&write.Op)
		c.flags(&write.Hidden, &write.Pushed)
		c.value(&write.Value)
	}
	c.string(&d.Action)
	c.value(&d.Payload)
	c.string(&d.Lane)
	c.flags(&d.Solo, &d.Unordered)
	c.value(&d.Metadata)
	for i := range sized(c, &d.Mentions) {
		c.mention(&d.Mentions[i])
	}
	c.int(&d.Bytes)
	if c.format > 1 {
		c.int(&d.InPayload)
	}
}

// wellFormed tells whether the rest of the code can rely on the Draft's shape.
func (d *Draft) wellFormed() bool {
	for _, write := range d.Writes {
		if write.Op < fold.Insert || write.Op > fold.Delete || (write.Value == nil) != (write.Op == fold.Delete) {
			return false
		}
	}
	return (d.Action != "" || len(d.Writes) == 1) && d.InPayload >= 0 && d.InPayload <= len(d.Mentions)
}
