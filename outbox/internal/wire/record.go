package wire

import (
	"errors"
	"uuid"
)

// An ID names an Entry, a Flight or a Tab.
type ID = uuid.UUID

// A Value is a row, a set of changes or a payload. The Outbox never looks
// inside one: it hands them to model.Values and to the journal.Store. Nil means none.
type Value = any

// An Address is a Record's place in the log. Records sort by Seq, then Page.
type Address struct {
	// Seq is given by the store. It starts at 1 and only ever grows, also
	// across a Reset. There may be gaps.
	Seq uint64
	// Page is 0 for an appended Record. The pages of a snapshot count from 1,
	// and stand in for everything up to and including Seq.
	Page int
}

// A Record is a group of operations, packed. Only the Outbox reads Head.
// A store returns a Record that it cannot read with its Address and no Head.
type Record struct {
	Address
	Head   []byte
	Values []Value
	// Parts are stored in the same commit as an appended Record, and are not read back with it.
	Parts []Part
	// Entries is how many an appended Record adds. A store may keep it for readers that cannot decode Head.
	Entries int
}

// A Part is stored beside the log, and read only when it is asked for. It never changes,
// and its Name is never used again. A store returns one that it cannot read with no Head.
type Part struct {
	Name   string
	Head   []byte
	Values []Value
}

// Format is the version of the stored format; docs/stored-format.md describes it.
const Format = 2

// PageSize is how many Entries or rows a snapshot's page holds, and so what one damaged record can take with it.
const PageSize = 1000

const magic = "WO"

var (
	errDamaged     = errors.New("damaged record")
	ErrNewerFormat = errors.New("newer format")
)

// A Header opens each record.
type Header struct {
	Format  uint64
	Writer  ID
	Nonce   uint64 // with Writer, finds a commit whose answer was lost
	Term    uint64 // the writer's, if it leads
	Version uint64 // the writer's data version
	Basis   uint64 // how far the writer had read
	Time    int64
	// Cache marks a record that holds only Replica, and can be dropped for room.
	Cache bool
	// LedgerPages is, in a snapshot, how many pages come before those of the Replica.
	LedgerPages int

	// Set for applying.
	Seq uint64
	Own bool // this tab wrote it, and has shown what is in it
}

func (h *Header) Code(c *Codec) {
	c.ID(&h.Writer)
	c.Uint(&h.Nonce)
	c.Uint(&h.Term)
	c.Uint(&h.Version)
	c.Uint(&h.Basis)
	c.Time(&h.Time)
	c.Flags(&h.Cache)
	c.Int(&h.LedgerPages)
}

// An Operation is one change, to the ledger or to the Replica.
type Operation interface {
	Kind() int
	Code(c *Codec)
}

// The stored kind of each operation. Kinds are never renumbered.
const (
	KindEnqueue = iota + 1
	KindLead
	KindLaunch
	KindSettle
	KindCancel
	KindRetry
	KindDiscard
	KindFlush
	KindUpgrade
	KindMigrate
	KindSourceCommit
	KindEvict
	KindDamage
	KindGlobals
	KindEntry
	KindReceipt
	KindAlias
	KindRows
	KindIdentify
	KindKeyless
	KindSave
	KindArchive
	KindTouch
	KindHorizon
	KindCopies
)

// The kinds that move, mend or name stored Entries.
const (
	KindOffer = iota + 26
	KindTransfer
	KindAdopt
	KindTransferred
	KindWipe
	KindCorrect
	KindUndo
	KindRename
	KindResolve
)

// The kinds for the times at which no tab runs the wasm.
const (
	KindInbox = iota + 35
	KindReturn
)

// KindReserve is the kind that keeps room for draining.
const KindReserve = 40

// A DecodedRecord is a Record, unpacked.
type DecodedRecord struct {
	Header
	Ops []Operation
	// These are as in a Record. They are not read back with it.
	Parts   []Part
	Entries int
}

// Code takes newOperation for reading. That returns nil for an unknown kind.
func (p *DecodedRecord) Code(c *Codec, newOperation func(kind int) Operation) {
	p.Header.Code(c)
	for i := range Sized(c, &p.Ops) {
		var kind int
		if !c.Reading {
			kind = p.Ops[i].Kind()
		}
		c.Int(&kind)
		if c.Reading {
			p.Ops[i] = newOperation(kind)
		}
		if p.Ops[i] == nil {
			c.Broken = true
			return
		}
		p.Ops[i].Code(c)
	}
}

func (p *DecodedRecord) Pack() Record {
	head, values := pack(func(c *Codec) { p.Code(c, nil) })
	return Record{Head: head, Values: values, Parts: p.Parts, Entries: p.Entries}
}

// Unpack returns the header even of a damaged record, as far as it can be read.
func Unpack(record Record, newOperation func(kind int) Operation) (*DecodedRecord, error) {
	p := &DecodedRecord{}
	return p, unpack(record.Head, record.Values, func(c *Codec) {
		p.Format = c.Format
		p.Code(c, newOperation)
	})
}

// PackPart returns a Part with what code writes.
func PackPart(name string, code func(*Codec)) Part {
	head, values := pack(code)
	return Part{Name: name, Head: head, Values: values}
}

// UnpackPart has code read a Part. It fails for one that is gone or damaged.
func UnpackPart(part Part, code func(*Codec)) error { return unpack(part.Head, part.Values, code) }

func pack(code func(*Codec)) (head []byte, values []Value) {
	c := Codec{Format: Format, Out: append([]byte(magic), Format)}
	code(&c)
	return c.Out, c.values
}

func unpack(head []byte, values []Value, code func(*Codec)) error {
	c := Codec{Reading: true, In: string(head), values: values}
	if c.take(uint64(len(magic))) != magic {
		return errDamaged
	}
	c.Uint(&c.Format)
	if c.Format > Format {
		return ErrNewerFormat
	}
	code(&c)
	if c.Broken || c.Format == 0 || c.In != "" || len(c.values) > 0 {
		return errDamaged
	}
	return nil
}
