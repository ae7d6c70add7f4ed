package replica

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Format 1 kept one copy for each collection, in the log itself. It is replayed into memory, and
// is the copy with no query key until a source saves its own, or a snapshot is about to replace those records.

type format1Copy struct {
	rows      Rows
	whole     bool // the rows are all that a source gave, so its cursors can be trusted
	converted bool // a save has been tried
}

// format1Of returns a collection's copy with the deliveries so far, or nil if a record's rows are of no use.
func (r *Replica) format1Of(collection string, h *wire.Header) *format1Copy {
	id := ID{Collection: collection}
	l := r.catalog.find(id)
	if h.Version != r.Ledger.Version || l != nil && l.format1 == nil {
		return nil
	}
	if l == nil {
		l = &listing{ID: id, version: h.Version, format1: &format1Copy{}}
		r.catalog.use(l)
	}
	table, old := r.Deliveries.Of(collection), l.format1
	for _, row := range old.rows.withDeliveries(table.After(l.asOf), "", r.Values).List {
		old.rows.Put(row)
	}
	l.asOf = table.Last
	return old
}

func (old *format1Copy) setCursors(cursors []*Row, whole bool) {
	if old.whole && !whole {
		for _, row := range old.rows.List {
			if _, isCursor := row.Cursor(); isCursor {
				old.rows.Put(Gone(row.Key))
			}
		}
	}
	old.whole = whole
	for i := 0; whole && i < len(cursors); i++ {
		old.rows.Put(cursors[i])
	}
}

// ForgetFormat1Cursors is for when records of rows are missing.
func (r *Replica) ForgetFormat1Cursors() {
	for _, l := range r.catalog.listings {
		if l.format1 != nil {
			l.format1.setCursors(nil, false)
		}
	}
}

// convertFormat1 has each such copy saved, and reports whether there was one.
func (r *Replica) convertFormat1() (found bool) {
	for _, l := range r.catalog.listings {
		if l.format1 != nil && !l.format1.converted && r.canUse(l) {
			c := r.Open(l.ID)
			rows, _ := c.Rows("")
			c.take(offer{rows: rows, whole: true, asOf: r.Deliveries.Of(l.Collection).Last})
			r.attend(c)
			l.format1.converted, found = true, true
		}
	}
	return found
}

func codeFormat1Cursors(c *wire.Codec, cursors *[]*Row) {
	for i := range wire.Sized(c, cursors) {
		var name string
		var value wire.Value
		c.String(&name)
		c.Value(&value)
		(*cursors)[i] = CursorRow(name, value)
	}
}

// A format1Commit is what one commit of a source changed. It is only ever read.
type format1Commit struct {
	collection    string
	rows          []model.StoredRow
	cursors       []*Row
	whole, broken bool
	asOf          uint64
}

func (op *format1Commit) Code(c *wire.Codec) {
	c.String(&op.collection)
	for i := range wire.Sized(c, &op.rows) {
		op.rows[i].Code(c)
	}
	codeFormat1Cursors(c, &op.cursors)
	c.Flags(&op.whole, &op.broken)
	c.Uint(&op.asOf)
	c.Time(new(int64))
	c.Time(new(int64))
}

func (op *format1Commit) applyTo(r *Replica, h *wire.Header) {
	old := r.format1Of(op.collection, h)
	if old == nil {
		return
	}
	for _, change := range op.rows {
		if known := old.rows.getOrGone(change.Key); model.CompareVersions(change.Version, known.Version) >= 0 {
			old.rows.Put(&Row{change, known.Delivered.After(op.asOf, change.Version)})
		}
	}
	old.setCursors(op.cursors, (old.whole || op.whole) && !op.broken)
}

// format1Rows is a page of a snapshot. It is only ever read.
type format1Rows struct {
	collection string
	rows       []*Row
	cursors    []*Row
	whole      bool
}

func readFormat1Row(c *wire.Codec) *Row {
	row := &Row{}
	var landedSeq uint64
	var unconfirmed bool
	row.Code(c)
	c.Time(new(int64))
	c.Uint(&landedSeq)
	if landedSeq != 0 {
		c.Time(new(int64))
		c.Flags(&unconfirmed)
	}
	if unconfirmed && row.Row != nil && model.IsTemp(row.Key) {
		row.Delivered = delivered.Stack{{Key: row.Key, SealedAt: landedSeq, Seq: landedSeq, Op: fold.Insert, Value: row.Row, Placeholder: true}}
		row.Row = nil
	}
	return row
}

func (op *format1Rows) Code(c *wire.Codec) {
	c.String(&op.collection)
	for i := range wire.Sized(c, &op.rows) {
		op.rows[i] = readFormat1Row(c)
	}
	readFormat1Row(c)
	codeFormat1Cursors(c, &op.cursors)
	c.Flags(&op.whole)
}

func (op *format1Rows) applyTo(r *Replica, h *wire.Header) {
	if old := r.format1Of(op.collection, h); old != nil {
		for _, row := range op.rows {
			old.rows.Put(row)
		}
		old.setCursors(op.cursors, op.whole)
	}
}
