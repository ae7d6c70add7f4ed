package outbox

import (
	"errors"
)

// Format is the version of the stored format; docs/stored-format.md describes it.
const Format = 2

const magic = "WO"

var (
	errDamaged     = errors.New("damaged record")
	errNewerFormat = errors.New("newer format")
)

// A header opens each record.
type header struct {
	format  uint64
	writer  ID
	nonce   uint64 // with writer, finds a commit whose answer was lost
	term    uint64 // the writer's, if it leads
	version uint64 // the writer's data version
	basis   uint64 // how far the writer had read
	time    int64
	// cache marks a record that holds only Replica, and can be dropped for room.
	cache bool
	// ledgerPages is, in a snapshot, how many pages come before those of the Replica.
	ledgerPages int

	// Set for applying.
	seq    uint64
	own    bool
	values Values
}

func (h *header) code(c *codec) {
	c.id(&h.writer)
	c.uint(&h.nonce)
	c.uint(&h.term)
	c.uint(&h.version)
	c.uint(&h.basis)
	c.time(&h.time)
	c.flags(&h.cache)
	c.int(&h.ledgerPages)
}

// An operation is one change. apply checks it against the ledger, and skips it
// if it no longer fits; what it does to the ledger may depend on the log alone.
type operation interface {
	kind() int
	code(c *codec)
	apply(t *Tab, h *header)
}

// The stored kind of each operation. Kinds are never renumbered.
const (
	kindEnqueue = iota + 1
	kindLead
	kindLaunch
	kindSettle
	kindCancel
	kindRetry
	kindDiscard
	kindFlush
	kindUpgrade
	kindMigrate
	kindWords
	kindEvict
	kindDamage
	kindGlobals
	kindEntry
	kindReceipt
	kindAlias
	kindRows
)

func (*enqueue) kind() int        { return kindEnqueue }
func (*lead) kind() int           { return kindLead }
func (*launch) kind() int         { return kindLaunch }
func (*settle) kind() int         { return kindSettle }
func (*cancel) kind() int         { return kindCancel }
func (*retry) kind() int          { return kindRetry }
func (*discard) kind() int        { return kindDiscard }
func (*flush) kind() int          { return kindFlush }
func (*upgrade) kind() int        { return kindUpgrade }
func (*migrate) kind() int        { return kindMigrate }
func (*words) kind() int          { return kindWords }
func (*evict) kind() int          { return kindEvict }
func (*damage) kind() int         { return kindDamage }
func (*restoreGlobals) kind() int { return kindGlobals }
func (*restoreEntry) kind() int   { return kindEntry }
func (*restoreReceipt) kind() int { return kindReceipt }
func (*restoreAlias) kind() int   { return kindAlias }
func (*restoreRows) kind() int    { return kindRows }

func newOperation(kind int) operation {
	switch kind {
	case kindEnqueue:
		return &enqueue{}
	case kindLead:
		return &lead{}
	case kindLaunch:
		return &launch{}
	case kindSettle:
		return &settle{}
	case kindCancel:
		return &cancel{}
	case kindRetry:
		return &retry{}
	case kindDiscard:
		return &discard{}
	case kindFlush:
		return &flush{}
	case kindUpgrade:
		return &upgrade{}
	case kindMigrate:
		return &migrate{}
	case kindWords:
		return &words{}
	case kindEvict:
		return &evict{}
	case kindDamage:
		return &damage{}
	case kindGlobals:
		return &restoreGlobals{}
	case kindEntry:
		return &restoreEntry{}
	case kindReceipt:
		return &restoreReceipt{}
	case kindAlias:
		return &restoreAlias{}
	case kindRows:
		return &restoreRows{}
	}
	return nil
}

// A parcel is a Record, unpacked.
type parcel struct {
	header
	ops []operation
}

func (p *parcel) code(c *codec) {
	p.header.code(c)
	for i := range sized(c, &p.ops) {
		var kind int
		if !c.reading {
			kind = p.ops[i].kind()
		}
		c.int(&kind)
		if c.reading {
			if p.ops[i] = newOperation(kind); p.ops[i] == nil {
				c.broken = true
				return
			}
		}
		p.ops[i].code(c)
	}
}

func (p *parcel) pack() Record {
	c := codec{format: Format, out: append([]byte(magic), Format)}
	p.code(&c)
	return Record{Head: c.out, Values: c.values}
}

// unpack returns the header even of a damaged record, as far as it can be read.
func unpack(record Record) (*parcel, error) {
	p := &parcel{}
	c := codec{reading: true, in: string(record.Head), values: record.Values}
	if c.take(uint64(len(magic))) != magic {
		return p, errDamaged
	}
	c.uint(&c.format)
	if c.format > Format {
		return p, errNewerFormat
	}
	p.format = c.format
	p.code(&c)
	if c.broken || c.format == 0 || c.in != "" || len(c.values) > 0 {
		return p, errDamaged
	}
	return p, nil
}
