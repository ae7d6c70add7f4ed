package replica

import "github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"

// restoreRows is a page of one table. The last carries its cursors.
type restoreRows struct {
	collection string
	rows       []confirmed
	forgotten  confirmed
	cursors    []Cursor
	whole      bool
}

// Snapshot returns the operations that restore the Replica, one for each page.
func (r *Replica) Snapshot() (ops []wire.Operation) {
	for _, tb := range r.tables {
		for _, page := range tb.pages() {
			ops = append(ops, page)
		}
	}
	return ops
}

func (tb *table) pages() (pages []*restoreRows) {
	page := &restoreRows{collection: tb.name}
	whole := tb.whole
	for _, row := range tb.order {
		if row.Volatile {
			whole = false
			continue
		}
		if len(page.rows) == wire.PageSize {
			pages, page = append(pages, page), &restoreRows{collection: tb.name}
		}
		page.rows = append(page.rows, *row)
	}
	page.forgotten = tb.forgotten
	if whole {
		page.whole, page.cursors = true, tb.cursorList()
	}
	return append(pages, page)
}

func (row *confirmed) Code(c *wire.Codec) {
	row.StoredRow.Code(c)
	c.Time(&row.ingestedAt)
	c.Uint(&row.landedSeq)
	if row.landedSeq != 0 {
		c.Time(&row.landedAt)
		c.Flags(&row.unconfirmed)
	}
}

func (op *restoreRows) Code(c *wire.Codec) {
	c.String(&op.collection)
	for i := range wire.Sized(c, &op.rows) {
		op.rows[i].Code(c)
	}
	op.forgotten.Code(c)
	codeCursors(c, &op.cursors)
	c.Flags(&op.whole)
}

func (op *restoreRows) applyTo(r *Replica, h *wire.Header) {
	if h.Version != r.Version || r.InMemory {
		return
	}
	tb := r.tables.table(op.collection)
	for _, stored := range op.rows {
		tb.restore(stored)
	}
	tb.forgotten, tb.whole = op.forgotten, op.whole
	tb.setCursors(op.cursors)
}

func (tb *table) restore(stored confirmed) {
	row := tb.put(stored.StoredRow)
	stored.at = row.at
	*row = stored
	tb.clock = max(tb.clock, row.ingestedAt)
}
