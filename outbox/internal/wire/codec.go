package wire

import (
	"encoding/binary"
	"slices"
)

// A Codec reads or writes the stored format. Each type describes its layout
// once, in a Code method that serves both ways.
type Codec struct {
	Reading bool
	Format  uint64
	Out     []byte
	In      string // strings that are read share its memory
	values  []Value
	Broken  bool
}

// Expect makes room to write so many Entries of a usual size.
func (c *Codec) Expect(n int) {
	c.Out, c.values = slices.Grow(c.Out, 96*n), slices.Grow(c.values, 2*n)
}

func (c *Codec) take(n uint64) string {
	if n > uint64(len(c.In)) {
		c.Broken, c.In = true, ""
		return ""
	}
	taken := c.In[:n]
	c.In = c.In[n:]
	return taken
}

func (c *Codec) Uint(n *uint64) {
	// Most numbers take one byte, and in wasm a call costs more than the work.
	switch {
	case !c.Reading && *n < 0x80:
		c.Out = append(c.Out, byte(*n))
		return
	case !c.Reading:
		c.Out = binary.AppendUvarint(c.Out, *n)
		return
	case c.In != "" && c.In[0] < 0x80:
		*n, c.In = uint64(c.In[0]), c.In[1:]
		return
	}
	value, size := binary.Uvarint([]byte(c.In[:min(len(c.In), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.Broken, c.In = true, ""
	}
	*n, c.In = value, c.In[max(size, 0):]
}

// Number codes a count, a time or an enum, which is at most limit.
func Number[N ~int | ~int64 | ~uint8](c *Codec, n *N, limit uint64) {
	wide := min(uint64(max(*n, 0)), limit)
	c.Uint(&wide)
	if wide > limit {
		c.Broken = true
	} else if c.Reading {
		*n = N(wide)
	}
}

func (c *Codec) Int(n *int)    { Number(c, n, 1<<31-1) }
func (c *Codec) Time(n *int64) { Number(c, n, 1<<62) }

func (c *Codec) Flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	c.Uint(&bits)
	if c.Reading {
		for i, flag := range flags {
			*flag = bits>>i&1 == 1
		}
	}
}

func (c *Codec) String(text *string) {
	size := uint64(len(*text))
	c.Uint(&size)
	if c.Reading {
		*text = c.take(size)
	} else {
		c.Out = append(c.Out, *text...)
	}
}

func (c *Codec) fixed(bytes []byte) {
	if c.Reading {
		copy(bytes, c.take(uint64(len(bytes))))
	} else {
		c.Out = append(c.Out, bytes...)
	}
}

func (c *Codec) ID(id *ID) { c.fixed(id[:]) }

func (c *Codec) Fixed64(n *uint64) {
	if !c.Reading {
		c.Out = binary.LittleEndian.AppendUint64(c.Out, *n)
	} else if bytes := c.take(8); bytes != "" {
		*n = binary.LittleEndian.Uint64([]byte(bytes))
	}
}

// Present codes whether an optional part follows.
func (c *Codec) Present(is bool) bool {
	var bit uint64
	if is {
		bit = 1
	}
	c.Uint(&bit)
	return bit&1 == 1
}

func (c *Codec) Value(value *Value) {
	switch {
	case !c.Present(*value != nil):
	case !c.Reading:
		c.values = append(c.values, *value)
	case len(c.values) == 0:
		c.Broken = true
	default:
		*value, c.values = c.values[0], c.values[1:]
	}
}

// length codes the size of a list. Each item takes a byte or more, which
// bounds what a damaged size can allocate.
func (c *Codec) length(n int) int {
	c.Int(&n)
	if c.Reading && (c.Broken || n > len(c.In)) {
		c.Broken = true
		return 0
	}
	return n
}

// Sized codes a list's length and returns the list, for its items to be coded.
func Sized[T any](c *Codec, items *[]T) []T {
	if n := c.length(len(*items)); c.Reading && n > 0 {
		*items = make([]T, n)
	}
	return *items
}

func (c *Codec) IDs(ids *[]ID) {
	for i := range Sized(c, ids) {
		c.ID(&(*ids)[i])
	}
}

func (c *Codec) Ints(numbers *[]int) {
	for i := range Sized(c, numbers) {
		c.Int(&(*numbers)[i])
	}
}

// Record codes a packed record inside another.
func (c *Codec) Record(record *Record) {
	head := string(record.Head)
	c.String(&head)
	if c.Reading {
		record.Head = []byte(head)
	}
	for i := range Sized(c, &record.Values) {
		c.Value(&record.Values[i])
	}
}
