package outbox

import (
	"errors"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

var quotaFailure = &Failure{Code: CodeQuota, Message: "This site's storage is full, so this was not saved. Free some space, then try again."}

// compactIfDue has the leader replace the log with a snapshot, when that is worth it.
func (t *Tab) compactIfDue() {
	if !t.dispatcher.Leads() || t.replica.HasUnstored() {
		return
	}
	t.journal.AddGarbage(t.replica.TakeFreed())
	// An older tab cannot write the Replica, so its snapshot would cost the newer ones their rows.
	current := t.config.Version == t.ledger.Version
	w := &t.writer
	switch {
	case !w.prepared && !t.journal.IsDueForCompaction(t.ledger.Size()+t.replica.Size(), !current):
	case !current || t.replica.InMemory:
		t.compactWithoutRows()
	case !w.prepared && t.commitReplica(t.replica.PrepareSnapshot()):
		w.prepared = true
	default:
		t.compact(t.replica.Snapshot())
	}
}

func (t *Tab) compactWithoutRows() {
	t.dropCopies(func() { t.compact(nil) })
}

func (t *Tab) compact(rows []wire.Operation) {
	t.writer.prepared = false
	s := &journal.Snapshot{Header: t.header(), Rows: rows}
	t.ledger.ShedKeyless(func(row RowID) bool { return !t.replica.InMemory && t.sources.MayShow(row) })
	s.Start, s.Entries = t.ledger.Snapshot()
	s.Entries = append(s.Entries, t.replica.Horizons()...)
	t.journal.Compact(s, func() bool { return t.phase.suspended }, func(err error) {
		if rows == nil {
			t.wiper.Stored(err)
		}
		if errors.Is(err, ErrQuota) && rows != nil {
			t.compactWithoutRows()
		}
	})
}

// A squeeze is the search for room after the store ran out: first the Replica
// goes, then the garbage, and then writes are tried in ever smaller groups.
type squeeze struct {
	wanted             bool
	dropped, compacted bool
	group              int
}

// outOfRoom decides the next step, after a commit that did not fit.
func (t *Tab) outOfRoom(c *commit) {
	s, d := &t.writer.squeeze, t.dispatcher.Drainer
	switch {
	case c.Cache:
		t.replica.GiveUp()
		t.journal.CompactSoon()
	case !s.compacted:
		s.wanted = true
	case c.transactions == 0 && d != nil && d.ShedRows():
	case c.transactions == 0:
		// What a Flight came to is kept, and stored when there is room.
		t.journal.CountFailure(true)
		t.refuseCommands(quotaFailure)
		*s = squeeze{}
	case c.transactions == 1 && s.group > 0:
		t.waiters.RefuseFirst(quotaFailure)
		if len(t.waiters.Unsaved) == 0 {
			*s = squeeze{}
		}
	default:
		s.group = max(c.writes/2, 1)
	}
}

// makeRoom takes the next step of a squeeze, if one is wanted.
func (t *Tab) makeRoom() bool {
	s := &t.writer.squeeze
	if !s.wanted {
		return false
	}
	s.wanted = false
	if !s.dropped && (t.journal.HoldsCache() || t.replica.HasCopies()) {
		s.dropped = true
		t.journal.CompactSoon()
		t.dropCopies(t.journal.DropCache)
		return true
	}
	s.dropped, s.compacted = true, true
	if !t.journal.HasGarbage() {
		return false
	}
	t.compactWithoutRows()
	return true
}
