package replica

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// queueForStore queues a source commit for the store. A cursor is stored only with every row before it.
func (r *Replica) queueForStore(op *sourceCommit, tb *table) {
	if slices.ContainsFunc(op.rows, func(row model.StoredRow) bool { return row.Volatile }) {
		op.rows = slices.DeleteFunc(op.rows, func(row model.StoredRow) bool { return row.Volatile })
		op.broken, tb.whole, tb.cursors = true, false, nil
	}
	if r.Version >= r.Ledger.Version && !r.InMemory {
		// The changes are news only to this tab's memory, and the store may have dropped the rest for room.
		op.broken = op.broken || r.ChangesLost
		if op.whole && !op.broken && len(op.rows) < len(tb.order) {
			op.rows = make([]model.StoredRow, len(tb.order))
			for i, row := range tb.order {
				op.rows[i] = row.StoredRow
			}
			r.queue.dropRepeatedBy(op) // a source often gives its rows first, and says after that they are all
			r.queueForStore(op, tb)
			return
		}
		r.queue.unchecked = append(r.queue.unchecked, op)
	}
}

// correctStale replaces the changes that a delivery has made stale since they were queued.
// Another tab would take them, if it had no row to land that delivery on or has dropped it for room.
func (r *Replica) correctStale(op *sourceCommit) {
	tb := r.tables.table(op.collection)
	for i, change := range op.rows {
		row := tb.rows[change.Key]
		if row == nil || !op.isStaleFor(row) || row.Volatile {
			continue
		}
		// A later change is not yet known to be this user's, and comes by itself once it is.
		if row.ingestedAt <= op.ingestedAt && (row.madeFrom == nil || row.madeFrom.under.ingestedAt <= op.ingestedAt) {
			op.rows[i] = row.StoredRow
		}
	}
}

// A commitQueue holds source commits on their way to the store. They wait for a read that
// began after they were ingested: had another user signed in, they could be that user's.
type commitQueue struct {
	unchecked, checking, checked []*sourceCommit
	sending                      []*sourceCommit // in the commit that is on its way
}

func (q *commitQueue) all() []*sourceCommit { return slices.Concat(q.checked, q.checking, q.unchecked) }

// dropRepeatedBy drops the commits whose rows a whole table holds again. It may have forgotten a delete.
func (q *commitQueue) dropRepeatedBy(whole *sourceCommit) {
	for _, ops := range []*[]*sourceCommit{&q.unchecked, &q.checking, &q.checked} {
		*ops = slices.DeleteFunc(*ops, func(op *sourceCommit) bool {
			return op.collection == whole.collection && op.asOf <= whole.asOf && op.askedAt <= whole.askedAt &&
				!slices.ContainsFunc(op.rows, func(change model.StoredRow) bool { return change.Row == nil })
		})
	}
}

// HasUnstored tells whether source changes wait for a commit.
func (r *Replica) HasUnstored() bool {
	q := &r.queue
	return len(q.unchecked)+len(q.checking)+len(q.checked) > 0
}

// WantsRead tells whether source changes wait for a read to begin.
func (r *Replica) WantsRead() bool { return len(r.queue.unchecked) > 0 }

// ReadBegan and ReadEnded frame each read of the log.
func (r *Replica) ReadBegan() {
	q := &r.queue
	q.checking, q.unchecked = append(q.checking, q.unchecked...), nil
}

func (r *Replica) ReadEnded(otherUser bool) {
	q := &r.queue
	if otherUser {
		q.unchecked = nil
	} else {
		q.checked = append(q.checked, q.checking...)
	}
	q.checking = nil
}

// Take returns the operations of the next commit, if there are any. It is followed by Stored or PutBack.
func (r *Replica) Take() (ops []wire.Operation) {
	q := &r.queue
	q.sending, q.checked = q.checked, nil
	for _, op := range q.sending {
		op.broken = op.broken || r.ChangesLost
		r.correctStale(op)
		ops = append(ops, op)
	}
	return ops
}

func (r *Replica) Stored() { r.queue.sending = nil }

func (r *Replica) PutBack() {
	q := &r.queue
	q.checked, q.sending = append(q.sending, q.checked...), nil
}

// DropUnstored forgets the source changes that wait for a commit.
func (r *Replica) DropUnstored() { r.queue = commitQueue{} }

// TakeReplaced returns how many stored rows have become garbage since its last call.
func (r *Replica) TakeReplaced() (rows int) {
	rows, r.replaced = r.replaced, 0
	return rows
}
