package replica

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// StartRebuild empties the Replica before the log is read anew, and returns what it held.
func (r *Replica) StartRebuild() (old TableSet) {
	old, r.tables = r.tables, nil
	r.Rebuilding, r.replaced = true, 0
	return old
}

// KeepUnstoredRows carries over the rows that a snapshot could not hold.
func (r *Replica) KeepUnstoredRows(old TableSet, otherUser bool) {
	mixedUp := r.MixedUp
	r.MixedUp = false
	if otherUser || mixedUp {
		return
	}
	for _, before := range old {
		tb := r.tables.find(before.name)
		if tb == nil {
			r.keepTable(before)
		}
		if tb == nil || r.ChangesLost {
			r.staleSource(before.name)
			continue
		}
		for _, row := range before.order {
			if known := tb.rows[row.Key]; row.Volatile && (known == nil || known.landedSeq <= row.landedSeq) {
				tb.restore(*row)
			}
		}
	}
}

// keepTable carries over a table that a snapshot left out. It lacks the deliveries
// that the snapshot skipped, which only a full list can make up for.
func (r *Replica) keepTable(tb *table) {
	tb.whole, tb.cursors = false, nil
	r.tables = append(r.tables, tb)
	for _, op := range r.unstored() {
		op.broken = op.broken || op.collection == tb.name
	}
	if s := r.source(tb.name); s != nil && s.state == sourceRunning {
		s.relist = true
	}
}

func (r *Replica) unstored() []*sourceCommit { return slices.Concat(r.queue.sending, r.queue.all()) }

// RetakeUnstored lays this tab's unstored source changes over records that it has just read.
func (r *Replica) RetakeUnstored() {
	if !r.Rebuilding {
		for _, op := range r.queue.all() {
			r.takeChangesAgain(op)
		}
		return
	}
	for _, op := range r.unstored() {
		r.takeChanges(op)
	}
}

// EndRebuild tells the screen and the sources what differs from the rows that had been read up to position.
func (r *Replica) EndRebuild(old TableSet, position uint64) {
	r.Rebuilding = false
	for _, s := range r.sources {
		before, tb := old.table(s.name), r.tables.table(s.name)
		for _, row := range before.order {
			if tb.rows[row.Key] == nil {
				r.Changed(model.RowID{Collection: s.name, Key: row.Key})
			}
		}
		for _, row := range tb.order {
			was := before.rows[row.Key]
			if was == nil || was.unconfirmed || was.ingestedAt != row.ingestedAt || was.landedSeq != row.landedSeq || before == tb {
				r.Changed(model.RowID{Collection: s.name, Key: row.Key})
			}
			if row.landedSeq <= position {
				continue
			}
			r.tellSource(tb, row.Key)
			if row.unconfirmed {
				r.staleSource(s.name)
			}
		}
	}
}
