package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
)

// enqueue appends new Entries.
type enqueue struct{ entries []*entry }

func (e *entry) code(c *codec) {
	c.id(&e.id)
	c.time(&e.createdAt)
	e.Draft.code(c)
	e.original.code(c)
}

func (op *enqueue) code(c *codec) {
	c.expect(len(op.entries))
	for i := range sized(c, &op.entries) {
		if c.reading {
			op.entries[i] = &entry{}
		}
		op.entries[i].code(c)
		if c.reading && !op.entries[i].wellFormed() {
			c.broken = true
			return
		}
	}
}

func (op *enqueue) apply(t *Tab, h *header) {
	// A tab's own writes are on its screen already.
	t.view.onScreen = h.own
	coming := len(op.entries) + t.unstored
	reserve(&t.ledger.entries, coming)
	reserve((*map[slot]*queue)(&t.ledger.index), coming)
	for _, e := range op.entries {
		if t.ledger.entries[e.id] == nil {
			e.version, e.original.seenAt = h.version, h.basis
			if h.own {
				t.followUnsaved(e) // this very commit may have stored an alias
			}
			t.ledger.add(e)
			t.ledger.admit(e, h.basis, h)
		}
	}
	t.view.onScreen = false
}

// lead starts the term in its header. From here on an earlier leader's
// operations are skipped.
type lead struct{}

func (*lead) code(*codec) {}

func (*lead) apply(t *Tab, h *header) {
	if l := t.ledger; h.term > l.term {
		l.term, l.leader, l.leaderVersion = h.term, h.writer, h.version
		l.groundAll()
	}
}

// A seal names a Flight. members is empty if it was sealed before.
type seal struct {
	id       ID
	members  []ID
	original Value
	// order is where a Flight that was sealed before stood when it was chosen. It is not stored.
	order uint64
}

func (f *flight) seal() seal { return seal{id: f.id, order: f.head().order} }

// launch seals Flights and, from the leader, marks them as in the air.
type launch struct {
	seals []seal
	batch ID
	// ahead only seals, which any tab may do, so that the leader can fly with no commit.
	ahead    bool
	accepted bool
}

func (op *launch) code(c *codec) {
	for i := range sized(c, &op.seals) {
		s := &op.seals[i]
		c.id(&s.id)
		c.ids(&s.members)
		c.value(&s.original)
	}
	if c.present(op.batch != ID{}) {
		c.id(&op.batch)
	}
	c.flags(&op.ahead)
}

func (op *launch) apply(t *Tab, h *header) {
	l := t.ledger
	if !op.ahead && !l.ledBy(h) {
		return
	}
	flights := op.check(l, h)
	if op.accepted = flights != nil; !op.accepted {
		return
	}
	for _, f := range flights {
		l.flights[f.id] = f
		for _, member := range f.members {
			member.flight = f
		}
		if f.batch != op.batch {
			l.dissolve(f.batch)
		}
	}
	for _, f := range flights {
		f.batch = op.batch
		if !op.ahead {
			f.launchedAt, f.nextTryAt = h.time, 0
			f.countTries(1)
			l.setFlying(f, true)
		}
	}
	if op.batch != (ID{}) {
		l.batches[op.batch] = flights
	}
}

func (f *flight) countTries(tries int) {
	for _, member := range f.members {
		member.tries = max(member.tries+tries, 0)
	}
}

// check returns the Flights if all of them can go, and changes nothing.
func (op *launch) check(l *ledger, h *header) (flights []*flight) {
	var group caravan
	for _, s := range op.seals {
		f := l.flights[s.id]
		if f == nil {
			members, _ := l.checkFold(s.members, h.version, &group)
			if members == nil {
				return nil
			}
			f = &flight{id: s.id, members: members, original: s.original}
		} else if len(s.members) > 0 || op.ahead || !f.head().queued || f.head().version != h.version {
			return nil
		}
		group.add(f.members...)
		flights = append(flights, f)
	}
	return flights
}

// A caravan is Entries that need not wait for each other, such as those of one request.
// It marks them, which costs far less than a set, so only one can be in use at a time.
type caravan struct {
	_ byte // empty values may share an address
}

func (c *caravan) add(entries ...*entry) {
	for _, e := range entries {
		e.caravan = c
	}
}

func (*caravan) remove(e *entry) { e.caravan = nil }

func (c *caravan) has(e *entry) bool { return e.caravan == c }

// checkFold returns the Entries, and what they fold to, if none has flown or has to wait.
func (l *ledger) checkFold(ids []ID, version uint64, group *caravan) (members []*entry, op fold.Op) {
	for i, id := range ids {
		e := l.entries[id]
		if e == nil || !e.queued || e.flight != nil || e.version != version || group.has(e) || l.blocker(e, group.has) != nil {
			return nil, op
		}
		folds := true
		if i > 0 {
			op, folds = foldOnto(members[0], op, e)
		} else if !e.isAction() {
			op = e.Writes[0].Op
		}
		if !folds {
			return nil, op
		}
		group.add(e)
		members = append(members, e)
	}
	return members, op
}

// foldOnto folds next onto a run that starts with head and has come to op.
func foldOnto(head *entry, op fold.Op, next *entry) (fold.Op, bool) {
	if !head.foldable() || !next.foldable() || next.Writes[0].RowID != head.Writes[0].RowID {
		return op, false
	}
	return op.Then(next.Writes[0].Op)
}

// cancel settles an insert and its delete, neither of which has flown.
type cancel struct{ members []ID }

func (op *cancel) code(c *codec) { c.ids(&op.members) }

func (op *cancel) apply(t *Tab, h *header) {
	l := t.ledger
	if !l.ledBy(h) {
		return
	}
	members, folded := l.checkFold(op.members, h.version, new(caravan))
	if len(members) > 1 && folded == fold.Nothing {
		l.deliver(members)
	}
}

func (l *ledger) deliver(members []*entry) {
	for _, member := range members {
		l.remove(member)
		l.observer.settled(member, nil)
	}
}

// flush asks the leader to try now. It is in the log because a Doorbell may be lost.
type flush struct{ answer }

func (*flush) code(*codec) {}

func (*flush) apply(t *Tab, _ *header) {
	t.checkConnection()
	if t.drainer != nil {
		t.drainer.hurry()
	}
}
