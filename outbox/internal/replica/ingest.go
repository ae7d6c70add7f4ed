package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Cursor is a piece of a source's sync metadata. No Value deletes it.
type Cursor struct {
	Key   string
	Value wire.Value
}

// A SourceChange is what a source says of one row.
type SourceChange struct{ model.StoredRow }

// A Report is one commit of a source. It has at most one SourceChange for a key.
type Report struct {
	Collection string
	Changes    []SourceChange
	Cursors    []Cursor
	// Full says that the server has no other rows.
	Full bool
	// Fresh says that the source started with no cursor, and this is its first Report.
	Fresh bool
	// Cached says that the rows come from the source's own cache, and are of unknown age.
	Cached bool
	// Pushed says that the source cannot refetch.
	Pushed bool
	// AsOf is the Update.Position known when the rows were asked for. AskedAt,
	// if known, settles the deliveries that the tab had not yet read of.
	AsOf    uint64
	AskedAt time.Time
}

// A sourceCommit is the part of a Report that changed the Replica.
type sourceCommit struct {
	collection string
	rows       []model.StoredRow
	cursors    []Cursor
	whole      bool // the table is whole from here on
	broken     bool // rows were left out, so it is not
	asOf       uint64
	askedAt    int64
	ingestedAt int64
}

func codeCursors(c *wire.Codec, cursors *[]Cursor) {
	for i := range wire.Sized(c, cursors) {
		c.String(&(*cursors)[i].Key)
		c.Value(&(*cursors)[i].Value)
	}
}

func (op *sourceCommit) Code(c *wire.Codec) {
	c.String(&op.collection)
	for i := range wire.Sized(c, &op.rows) {
		op.rows[i].Code(c)
	}
	codeCursors(c, &op.cursors)
	c.Flags(&op.whole, &op.broken)
	c.Uint(&op.asOf)
	c.Time(&op.askedAt)
	c.Time(&op.ingestedAt)
}

func (op *sourceCommit) applyTo(r *Replica, h *wire.Header) {
	if h.Version != r.Ledger.Version || h.Version != r.Version || r.InMemory {
		return
	}
	if !h.Own {
		r.correctFromList(op)
		tb := r.tables.table(op.collection)
		// The writer never saw rows that the store dropped for room, and its cursors say nothing of them.
		r.takeChanges(op)
		if op.whole && slices.ContainsFunc(tb.order, op.overlooks) {
			tb.whole, tb.cursors = false, nil
		}
		return
	}
	r.takeChangesAgain(op)
}

// overlooks tells whether the commit, once taken, has left an older row as it was.
func (op *sourceCommit) overlooks(row *confirmed) bool {
	return row.Row != nil && row.ingestedAt < op.ingestedAt && !op.isStaleFor(row)
}

// takeChangesAgain is for a tab's own source commit. The tab took it in as it came,
// but may since have read of an earlier delivery.
func (r *Replica) takeChangesAgain(op *sourceCommit) {
	tb := r.tables.table(op.collection)
	again := sourceCommit{collection: op.collection, asOf: op.asOf, askedAt: op.askedAt, ingestedAt: op.ingestedAt}
	for _, change := range op.rows {
		if row := tb.rows[change.Key]; row != nil && row.ingestedAt < op.ingestedAt {
			again.rows = append(again.rows, change)
		}
	}
	r.takeChanges(&again)
}

// correctFromList deletes the rows that another tab's older commit adds, if this
// tab has since ingested a full list without them.
func (r *Replica) correctFromList(older *sourceCommit) {
	tb := r.tables.table(older.collection)
	if tb.lastList == nil || older.ingestedAt >= tb.lastList.ingestedAt {
		return
	}
	op := *tb.lastList
	for _, change := range older.rows {
		if change.Row != nil && tb.rows[change.Key] == nil {
			op.rows = append(op.rows, model.StoredRow{Key: change.Key})
		}
	}
	// Which of the two is right is not known, so no cursor may skip those rows.
	op.broken = true
	if op.rows != nil {
		r.takeChanges(&op)
		r.queueForStore(&op, tb)
	}
}

// isStaleFor tells whether a write to the row was delivered after this read was requested.
func (op *sourceCommit) isStaleFor(row *confirmed) bool {
	return row.landedSeq > op.asOf && row.landedAt >= op.askedAt
}

// supersedes tells whether a source change replaces what the Replica has.
func (op *sourceCommit) supersedes(change model.StoredRow, row *confirmed) bool {
	if row == nil {
		return true
	}
	age := compareVersions(change.Version, row.Version)
	return age > 0 && !row.unconfirmed || age >= 0 && !op.isStaleFor(row) && op.ingestedAt >= row.ingestedAt
}

// rebases tells whether a stale read is still newer than the row that an unconfirmed one was made from.
func (op *sourceCommit) rebases(change model.StoredRow, row *confirmed) bool {
	return row.madeFrom != nil && change.Row != nil && op.isStaleFor(row) && op.supersedes(change, &row.madeFrom.under)
}

func (r *Replica) takeChanges(op *sourceCommit) {
	tb := r.tables.table(op.collection)
	tb.clock = max(tb.clock, op.ingestedAt)
	model.Reserve(&tb.rows, len(op.rows))
	for _, change := range op.rows {
		known := tb.rows[change.Key]
		if !op.supersedes(change, known) {
			if op.rebases(change, known) {
				r.rebase(tb, known, change, op.ingestedAt)
			}
			continue
		}
		if known != nil {
			r.replaced++
		}
		if change.Row != nil && (known == nil || known.Row == nil) {
			tb.addedAt = op.ingestedAt
		}
		row := tb.replace(known, change)
		row.ingestedAt, row.unconfirmed, row.madeFrom = op.ingestedAt, false, nil
		r.confirmedChanged(model.RowID{Collection: tb.name, Key: change.Key})
	}
	tb.whole = (tb.whole || op.whole) && !op.broken
	if tb.whole {
		tb.setCursors(op.cursors)
	} else {
		tb.cursors = nil
	}
}

// ingest shows a Report at once, and queues what is new in it for the store.
func (r *Replica) ingest(report Report) {
	tb := r.tables.table(report.Collection)
	if report.Cached && (tb.whole || tb.live > 0) {
		r.staleSource(tb.name)
		return
	}
	op := &sourceCommit{
		collection: tb.name,
		whole:      (report.Fresh || report.Full) && !tb.whole,
		asOf:       report.AsOf,
		askedAt:    max(report.AskedAt.UnixMilli(), 0),
		// The tab's id keeps two tabs from choosing the same tick.
		ingestedAt: max(r.Timers.Now()*ticksPerMilli+int64(r.TickOffset), tb.clock+1),
	}
	if report.Full {
		tb.lastList = &sourceCommit{collection: tb.name, asOf: op.asOf, askedAt: op.askedAt, ingestedAt: op.ingestedAt}
	}
	adds := false
	for _, change := range r.news(tb, report, op) {
		known := tb.rows[change.Key]
		stale := known != nil && op.isStaleFor(known) || known == nil && report.Full && op.isStaleFor(&tb.forgotten)
		if known == nil && !stale || known != nil && op.supersedes(change, known) {
			op.rows = append(op.rows, change)
			adds = adds || change.Row != nil && tb.row(change.Key) == nil
			continue
		}
		r.confirmedChanged(model.RowID{Collection: tb.name, Key: change.Key})
		if known != nil && op.rebases(change, known) {
			op.rows = append(op.rows, change)
		}
		if stale {
			r.tellSource(tb, change.Key)
			r.staleSource(tb.name)
			if s := r.source(tb.name); s != nil && report.Pushed && report.Full {
				s.relist = true
			}
		}
	}
	if adds {
		for _, key := range tb.placeholders {
			if row := tb.rows[key]; row != nil && row.unconfirmed && !op.isStaleFor(row) {
				op.rows = append(op.rows, model.StoredRow{Key: key})
			}
		}
		tb.placeholders = nil
	}
	// Rows go with their cursors even if those are no news: another tab may have stored later ones.
	op.cursors = report.Cursors
	if op.rows == nil {
		op.cursors = r.newCursors(tb, report.Cursors)
	}
	if len(op.rows)+len(op.cursors) > 0 || op.whole {
		r.takeChanges(op)
		r.queueForStore(op, tb)
	}
}

// news returns the whole rows that differ from the Replica's, and those that a full list lacks.
func (r *Replica) news(tb *table, report Report, op *sourceCommit) (news []model.StoredRow) {
	var rivals []model.StoredRow
	var ours, theirs []wire.Value
	var listed []bool
	if report.Full {
		listed = make([]bool, len(tb.order))
	}
	for _, change := range report.Changes {
		known := tb.rows[change.Key]
		if known != nil && report.Full {
			listed[known.at] = true
		}
		switch {
		case known == nil || known.Row == nil:
			change.Partial = false // there is nothing to lay it over
			// The delete of an unknown row is kept too: an older change to it may be in the log.
			if change.Row != nil || known == nil {
				news = append(news, change.StoredRow)
			}
		case change.Row == nil:
			news = append(news, change.StoredRow)
		default:
			if change.Partial {
				change.Row = r.Values.Merge([]wire.Value{known.Row, change.Row})
				change.Partial = false
				change.Volatile, change.Version = change.Volatile || known.Volatile, cmp.Or(change.Version, known.Version)
			}
			rivals, ours, theirs = append(rivals, change.StoredRow), append(ours, known.Row), append(theirs, change.Row)
		}
	}
	if rivals != nil {
		for i, same := range r.Values.Same(ours, theirs) {
			// An unconfirmed row that proves right is news too: another tab may have made it differently.
			if known := tb.rows[rivals[i].Key]; !same || known.unconfirmed && !op.isStaleFor(known) {
				news = append(news, rivals[i])
			}
		}
	}
	if report.Full {
		for i, row := range tb.order {
			if !listed[i] && row.Row != nil {
				news = append(news, model.StoredRow{Key: row.Key})
			}
		}
	}
	return news
}

func (r *Replica) newCursors(tb *table, cursors []Cursor) (changed []Cursor) {
	if len(cursors) == 0 {
		return nil
	}
	ours, theirs := make([]wire.Value, len(cursors)), make([]wire.Value, len(cursors))
	for i, cursor := range cursors {
		ours[i], theirs[i] = tb.cursors[cursor.Key], cursor.Value
	}
	for i, same := range r.Values.Same(ours, theirs) {
		if !same {
			changed = append(changed, cursors[i])
		}
	}
	return changed
}
