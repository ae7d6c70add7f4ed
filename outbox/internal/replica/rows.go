package replica

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Row is what a source said of a key, and the deliveries that it has yet to show. It never changes.
type Row struct {
	model.StoredRow
	Delivered delivered.Stack
}

// IsEmpty tells whether the Row only says that there is none.
func (r *Row) IsEmpty() bool { return r.Row == nil && len(r.Delivered) == 0 }

// weight is how many values the Row holds.
func (r *Row) weight() int {
	if r.Row == nil {
		return len(r.Delivered)
	}
	return 1 + len(r.Delivered)
}

// Gone returns an empty Row.
func Gone(key string) *Row { return &Row{StoredRow: model.StoredRow{Key: key}} }

// cursorPrefix starts no key, since keys are JSON text.
const cursorPrefix = "@"

// CursorRow holds a piece of a source's sync metadata, so that it is stored with the rows that it goes with.
func CursorRow(name string, value wire.Value) *Row {
	return &Row{StoredRow: model.StoredRow{Key: cursorPrefix + name, Row: value}}
}

// Cursor returns the name that [CursorRow] was given.
func (r *Row) Cursor() (name string, isCursor bool) { return strings.CutPrefix(r.Key, cursorPrefix) }

// Rows is a set of Rows that is walked in the same order each time. The zero value is ready to use.
type Rows struct {
	List []*Row
	// index has the first indexed of List. It catches up only when a key is looked for, which many copies never need.
	index   map[string]int
	indexed int
	weight  int
}

func (s *Rows) find(key string) (at int, known bool) {
	if s.index == nil && len(s.List) > 0 {
		s.index = make(map[string]int, len(s.List))
	}
	for ; s.indexed < len(s.List); s.indexed++ {
		s.index[s.List[s.indexed].Key] = s.indexed
	}
	at, known = s.index[key]
	return at, known
}

// Get returns nil for an unknown key.
func (s *Rows) Get(key string) *Row {
	if at, known := s.find(key); known {
		return s.List[at]
	}
	return nil
}

// getOrGone returns an empty Row for an unknown key.
func (s *Rows) getOrGone(key string) *Row {
	if row := s.Get(key); row != nil {
		return row
	}
	return Gone(key)
}

// Put replaces any Row with the same key.
func (s *Rows) Put(row *Row) {
	at, known := s.find(row.Key)
	if !known {
		s.add(row)
		return
	}
	s.weight += row.weight() - s.List[at].weight()
	s.List[at] = row
}

// add is Put for Rows whose keys are known to be new.
func (s *Rows) add(rows ...*Row) {
	for _, row := range rows {
		s.weight += row.weight()
	}
	s.List = append(s.List, rows...)
}

// withDeliveries returns the rows that some deliveries change in the copy of a query.
func (s *Rows) withDeliveries(deliveries []*delivered.Delivery, query string, values model.Values) (changed Rows) {
	// These are updates to rows that the copy lacks, whose insert may yet be answered late.
	aside := map[string]delivered.Stack{}
	for _, d := range deliveries {
		if d.Op == fold.Nothing {
			continue
		}
		row := *cmp.Or(changed.Get(d.Key), s.getOrGone(d.Key))
		if row.IsEmpty() {
			switch d.Op {
			case fold.Update:
				aside[d.Key] = append(aside[d.Key], d)
			case fold.Delete:
				delete(aside, d.Key)
			}
			if d.Op != fold.Insert || !model.ShowsIn(d.Query, query) {
				continue
			}
			row.Delivered = aside[d.Key].After(d.SealedAt, "")
		}
		row.Delivered = row.Delivered.Landed(d, row.Version, values)
		changed.Put(&row)
	}
	return changed
}

// A part replaces some rows of a copy, or lays deliveries over them.
type part struct {
	asOf       uint64 // with this part, the copy has each delivery up to here
	rows       []*Row // the cursors are last
	deliveries []*delivered.Delivery
}

func isCursor(row *Row) bool { return strings.HasPrefix(row.Key, cursorPrefix) }

func newPart(asOf uint64, rows []*Row) part {
	if slices.ContainsFunc(rows, isCursor) {
		cursors := slices.DeleteFunc(slices.Clone(rows), func(row *Row) bool { return !isCursor(row) })
		rows = append(slices.DeleteFunc(slices.Clone(rows), isCursor), cursors...)
	}
	return part{asOf: asOf, rows: rows}
}

// sourceRows is how many of the part's values, from the first on, are rows of the source.
func (p *part) sourceRows() (count int) {
	for _, row := range p.rows {
		if row.Row != nil && !isCursor(row) {
			count++
		}
	}
	return count
}

// size is what the part costs to read, in values.
func (p *part) size() int {
	size := len(p.deliveries)
	for _, row := range p.rows {
		size += max(row.weight(), 1)
	}
	return size
}

func (p *part) code(c *wire.Codec) {
	if !c.Reading {
		c.Expect(len(p.rows) / 2) // a row takes at most half of what an Entry does
	}
	c.Uint(&p.asOf)
	var read []Row
	for i := range wire.Sized(c, &p.rows) {
		if c.Reading && read == nil {
			read = make([]Row, len(p.rows))
		}
		if c.Reading {
			p.rows[i] = &read[i]
		}
		p.rows[i].Code(c)
	}
	for _, row := range p.rows {
		delivered.Code(c, (*[]*delivered.Delivery)(&row.Delivered))
	}
	delivered.Code(c, &p.deliveries)
}
