package outbox

// pageSize bounds what one damaged record can take with it.
const pageSize = 1000

// snapshot lays the ledger and, if asked, the Replica out in pages that stand in
// for the log so far. Every page repeats the globals, so that any can be lost.
func (t *Tab) snapshot(withReplica bool) (pages []parcel, ledgerPages int) {
	l := t.ledger
	var ops []operation
	for _, e := range l.sorted() {
		ops = append(ops, &restoreEntry{e})
	}
	for _, id := range sortedKeys(l.receipts, compareIDs) {
		ops = append(ops, &restoreReceipt{*id, l.receipts[*id]})
	}
	for _, alias := range l.aliases.order {
		ops = append(ops, &restoreAlias{alias})
	}

	h := t.header()
	h.ledgerPages = len(ops)/pageSize + 1
	addPage := func(ops ...operation) {
		pages = append(pages, parcel{h, append([]operation{&restoreGlobals{l.globals}}, ops...)})
	}
	for page := range h.ledgerPages {
		addPage(ops[page*pageSize : min(len(ops), (page+1)*pageSize)]...)
	}
	if h.cache = true; withReplica {
		for _, tb := range t.replica.tables {
			for _, op := range tb.pages() {
				addPage(op)
			}
		}
	}
	return pages, h.ledgerPages
}

// pagesPerTask keeps the packing of a large snapshot from freezing the page.
const pagesPerTask = 4

// packPages holds the pump until it calls done, so the ledger stays as it is.
func (t *Tab) packPages(pages []parcel, packed []Record, done func([]Record)) {
	share := pagesPerTask
	if packed == nil && len(pages) > share {
		share = 1 // laying the pages out has taken this task's time
	}
	for range min(share, len(pages)-len(packed)) {
		packed = append(packed, pages[len(packed)].pack())
	}
	if t.busy = len(packed) < len(pages); t.busy {
		t.set(&t.slicing, 0, func() {
			if t.busy = false; t.suspended {
				t.upkeep.overdue = true
			} else {
				t.packPages(pages, packed, done)
			}
		})
	} else {
		done(packed)
	}
}

type restoreGlobals struct{ globals }

func (op *restoreGlobals) code(c *codec) {
	c.uint(&op.term)
	c.id(&op.leader)
	c.uint(&op.leaderVersion)
	c.uint(&op.version)
	c.uint(&op.lastOrder)
	c.uint(&op.damagedAt)
	number(c, &op.blocked, uint64(BlockedUnauthorized))
	if c.format > 1 {
		c.flags(&op.paused)
	}
}

func (op *restoreGlobals) apply(t *Tab, _ *header) { t.ledger.globals = op.globals }

// restoreEntry holds an Entry with its state. Each member of a Flight describes
// the Flight, so that no page needs another.
type restoreEntry struct{ entry *entry }

func (op *restoreEntry) code(c *codec) {
	if c.reading {
		op.entry = &entry{}
	}
	e := op.entry
	e.code(c)
	c.uint(&e.version)
	c.uint(&e.order)
	c.int(&e.attempts)
	c.failure(&e.failure)
	c.uint(&e.failedAt)
	switch {
	case e.failedAt == 0:
	case c.format == 1:
		c.id(&e.cause)
	default:
		c.id(&e.group)
	}
	if c.format > 1 {
		c.int(&e.tries)
		c.uint(&e.overtookAt)
		c.uint(&e.original.seenAt)
		c.uint(&e.original.movedAt)
	}
	if c.present(e.flight != nil) {
		if c.reading {
			e.flight = &flight{}
		}
		e.flight.code(c, e)
	}
	failed := e.failedAt != 0
	c.broken = c.broken || e.order == 0 || failed && e.failure == nil ||
		!e.wellFormed() && (!e.isDamage() || !failed || e.flight != nil)
}

func (f *flight) code(c *codec, member *entry) {
	c.id(&f.id)
	c.id(&f.batch)
	c.flags(&f.flying, &f.migrated, &f.unknown, &f.failing)
	c.time(&f.launchedAt)
	if c.present(!c.reading && f.head() == member) {
		c.value(&f.original)
	}
	if c.format > 1 {
		c.time(&f.nextTryAt)
		c.ints(&f.refused)
	}
}

func (op *restoreEntry) apply(t *Tab, h *header) {
	l, e := t.ledger, op.entry
	if l.entries[e.id] != nil {
		return
	}
	if h.format == 1 {
		l.completeFormat1(e)
	}
	l.add(e)
	l.lastOrder = max(l.lastOrder, e.order)
	if f := e.flight; f != nil {
		if known := l.flights[f.id]; known != nil {
			f, e.flight = known, known
		} else if l.flights[f.id] = f; f.batch != (ID{}) {
			l.batches[f.batch] = append(l.batches[f.batch], f)
		}
		f.members = append(f.members, e)
		if f.flying {
			l.flying++
		}
	}
	if e.failedAt != 0 {
		l.markFailed(e)
	} else {
		l.link(e)
	}
}

type restoreReceipt struct {
	id      ID
	failure *Failure
}

func (op *restoreReceipt) code(c *codec) {
	c.id(&op.id)
	c.failure(&op.failure)
	c.broken = c.broken || op.failure == nil
}

func (op *restoreReceipt) apply(t *Tab, _ *header) { t.ledger.receipts[op.id] = op.failure }

type restoreAlias struct{ Alias }

func (op *restoreAlias) code(c *codec) {
	c.string(&op.Old)
	c.string(&op.New)
}

func (op *restoreAlias) apply(t *Tab, _ *header) { t.ledger.aliases.add(op.Alias) }

// restoreRows is a page of one table. The last carries its cursors.
type restoreRows struct {
	collection string
	rows       []confirmed
	forgotten  confirmed
	cursors    []Cursor
	whole      bool
}

func (tb *table) pages() (pages []*restoreRows) {
	page := &restoreRows{collection: tb.name}
	whole := tb.whole
	for _, row := range tb.order {
		if row.Volatile {
			whole = false
			continue
		}
		if len(page.rows) == pageSize {
			pages, page = append(pages, page), &restoreRows{collection: tb.name}
		}
		page.rows = append(page.rows, *row)
	}
	if page.forgotten = tb.forgotten; whole {
		page.whole, page.cursors = true, tb.cursorList()
	}
	return append(pages, page)
}

func (row *confirmed) code(c *codec) {
	row.StoredRow.code(c)
	c.time(&row.heard)
	if c.uint(&row.landedSeq); row.landedSeq != 0 {
		c.time(&row.landedAt)
		c.flags(&row.guessed)
	}
}

func (op *restoreRows) code(c *codec) {
	c.string(&op.collection)
	for i := range sized(c, &op.rows) {
		op.rows[i].code(c)
	}
	op.forgotten.code(c)
	c.cursors(&op.cursors)
	c.flags(&op.whole)
}

func (op *restoreRows) apply(t *Tab, h *header) {
	if h.version != t.config.Version || t.rowsStayInMemory() {
		return
	}
	tb := t.replica.table(op.collection)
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
	tb.clock = max(tb.clock, row.heard)
}
