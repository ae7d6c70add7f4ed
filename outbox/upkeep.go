package outbox

import (
	"errors"
	"time"
)

const (
	// quietTime is how long the log must rest before it is compacted, so that
	// other tabs have read to its end and need not start again from the snapshot.
	quietTime = 2 * time.Second
	// Garbage is counted in records and small rows. A compaction rewrites what
	// is live, so it waits until the garbage is in proportion to that.
	leastGarbage     = 32
	leastBusyGarbage = 50_000
)

var quotaFailure = &Failure{Code: CodeQuota, Message: "This site's storage is full, so this was not saved. Free some space, then try again."}

// upkeep is what a tab knows of the room that the log takes.
type upkeep struct {
	garbage   int
	overdue   bool      // compact at the next quiet time, however little garbage there is
	cached    []Address // the records that hold only Replica
	wordsLost bool      // some of this tab's words never reached the store
	quiet     alarm
	restedAt  uint64 // the position at which the log was last found quiet
}

func (u *upkeep) count(at Address, cache bool) {
	if at.Page == 0 {
		u.garbage++
	}
	if cache {
		u.cached = append(u.cached, at)
	}
}

// weigh asks for a compaction after a record that would freeze every later start. Pages load in slices.
func (u *upkeep) weigh(record Record) {
	u.overdue = u.overdue || record.Page == 0 && len(record.Head) > 3*loadSlice
}

// tidy has the leader replace the log with a snapshot, when that is worth it.
func (t *Tab) tidy() {
	u := &t.upkeep
	if t.drainer == nil || !t.drainer.confirmed || !t.words.empty() {
		return
	}
	live := t.ledger.weight + t.replica.size() + len(t.ledger.receipts) + len(t.ledger.aliases.order)
	// An older tab cannot write the Replica, so its snapshot would cost the newer ones their rows.
	current := t.config.Version == t.ledger.version
	worthIt := current && (u.overdue || u.garbage >= max(leastGarbage, live/4))
	switch {
	case u.garbage >= max(leastBusyGarbage, 4*live) || worthIt && u.restedAt == t.position:
		t.compact(current && !t.rowsStayInMemory())
	case worthIt && !u.quiet.isSet():
		position := t.position
		t.set(&u.quiet, quietTime, func() { u.restedAt = position })
	}
}

func (t *Tab) compact(withReplica bool) {
	pages, ledgerPages := t.snapshot(withReplica)
	// A compaction that fails is not tried again until there is new garbage.
	t.upkeep.garbage, t.upkeep.overdue = 0, false
	t.packPages(pages, nil, func(packed []Record) { t.storeSnapshot(packed, ledgerPages, withReplica) })
}

func (t *Tab) storeSnapshot(pages []Record, ledgerPages int, withReplica bool) {
	u, life, through := &t.upkeep, t.life, t.position
	t.callStore(func() (Tail, error) { return Tail{}, t.env.Store.Compact(life, through, pages) }, func(_ Tail, err error) {
		switch {
		case err == nil:
			u.cached, u.wordsLost = nil, u.wordsLost && !withReplica
			for page := ledgerPages + 1; page <= len(pages); page++ {
				u.cached = append(u.cached, Address{through, page})
			}
		case errors.Is(err, ErrQuota) && len(pages) > ledgerPages:
			t.compact(false)
		case errors.Is(err, ErrStale):
			t.mustRead = true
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

func (t *Tab) outOfRoom(c *commit) {
	s := &t.squeeze
	switch {
	case c.cache:
		t.loseWords()
	case !s.compacted:
		s.wanted = true
	case c.writes == nil && t.drainer != nil && t.drainer.shedRows():
	case c.writes == nil:
		// What a Flight came to is kept, and stored when there is room.
		t.failures = max(t.failures+1, storePatience)
		t.refuseCommands(quotaFailure)
		t.slowDown()
		t.squeeze = squeeze{}
	case len(c.writes) == 1 && s.group > 0:
		if t.refuseFirst(quotaFailure); len(t.unsaved) == 0 {
			t.squeeze = squeeze{}
		}
	default:
		entries := 0
		for _, write := range c.writes {
			entries += len(write.entries)
		}
		s.group = max(entries/2, 1)
	}
}

// shedRows leaves the server's rows out of the ends that wait to be stored, unless
// they bring a new key. They are only Replica, and storing the ends is what frees room.
func (d *drainer) shedRows() (shed bool) {
	for _, waiting := range d.backlog {
		op, isSettle := waiting.op.(*settle)
		for i := 0; isSettle && i < len(op.results); i++ {
			r := &op.results[i]
			if f := d.tab.ledger.flights[r.flight]; f != nil && r.stored.Row != nil && r.stored.Key == f.head().Writes[0].Key {
				r.stored, shed = StoredRow{}, true
			}
		}
	}
	return shed
}

// makeRoom takes the next step of a squeeze, if one is wanted.
func (t *Tab) makeRoom() bool {
	s, u := &t.squeeze, &t.upkeep
	if !s.wanted {
		return false
	}
	s.wanted = false
	if !s.dropped && len(u.cached) > 0 {
		life, cached := t.life, u.cached
		s.dropped, u.cached = true, nil
		t.loseWords()
		t.commands = append(t.commands, command{op: &evict{}})
		t.callStore(func() (Tail, error) { return Tail{}, t.env.Store.Drop(life, cached) }, func(_ Tail, err error) {
			if err != nil {
				u.cached = cached // dropping only later ones would leave a cursor with a gap before it
			}
		})
		return true
	}
	if s.dropped, s.compacted = true, true; u.garbage == 0 {
		return false
	}
	t.compact(false)
	return true
}

// loseWords gives up storing what the sources said. It stays on screen, and
// goes into the next snapshot that has room for it.
func (t *Tab) loseWords() {
	t.words = wordQueue{}
	t.upkeep.wordsLost, t.upkeep.overdue = true, true
}
