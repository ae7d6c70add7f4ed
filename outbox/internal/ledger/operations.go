package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Enqueue appends new Entries.
type Enqueue struct{ Entries []*Entry }

func (op *Enqueue) Code(c *wire.Codec) {
	c.Expect(len(op.Entries))
	for i := range wire.Sized(c, &op.Entries) {
		if c.Reading {
			op.Entries[i] = &Entry{}
		}
		op.Entries[i].Code(c)
		if c.Reading && !op.Entries[i].WellFormed() {
			c.Broken = true
			return
		}
	}
}

func (op *Enqueue) ApplyTo(l *Ledger, h *wire.Header) {
	l.Expect(len(op.Entries))
	for _, e := range op.Entries {
		if l.Entries[e.ID] == nil {
			e.Version, e.Edited.SeenAt = h.Version, h.Basis
			l.add(e)
			l.admit(e, h.Basis, h)
		}
	}
}

// Expect makes room for so many Entries in an empty ledger.
func (l *Ledger) Expect(entries int) {
	model.Reserve(&l.Entries, entries)
	model.Reserve(&l.index, entries)
}

// Lead starts the term in its header. From here on an earlier leader's
// operations are skipped.
type Lead struct{}

func (*Lead) Code(*wire.Codec) {}

func (*Lead) ApplyTo(l *Ledger, h *wire.Header) {
	if h.Term > l.Term {
		l.Term, l.Leader, l.LeaderVersion = h.Term, h.Writer, h.Version
		l.groundAll()
	}
}

// A Seal names a Flight. Members is empty if it was sealed before.
type Seal struct {
	ID       wire.ID
	Members  []wire.ID
	Original wire.Value
	// Order is where a Flight that was sealed before stood when it was chosen. It is not stored.
	Order uint64
}

// SealOf names a Flight that was sealed before.
func SealOf(f *Flight) Seal { return Seal{ID: f.ID, Order: f.Head().Order} }

// Launch seals Flights and, from the leader, marks them as in the air.
type Launch struct {
	Seals []Seal
	Batch wire.ID
	// Ahead only seals, which any tab may do, so that the leader can fly with no commit.
	Ahead    bool
	Accepted bool // set by applying it
}

func (op *Launch) Code(c *wire.Codec) {
	for i := range wire.Sized(c, &op.Seals) {
		s := &op.Seals[i]
		c.ID(&s.ID)
		c.IDs(&s.Members)
		c.Value(&s.Original)
	}
	if c.Present(op.Batch != wire.ID{}) {
		c.ID(&op.Batch)
	}
	c.Flags(&op.Ahead)
}

func (op *Launch) ApplyTo(l *Ledger, h *wire.Header) {
	if !op.Ahead && !l.LedBy(h) {
		return
	}
	flights := op.check(l, h)
	op.Accepted = flights != nil
	if !op.Accepted {
		return
	}
	for _, f := range flights {
		l.Flights[f.ID] = f
		for _, member := range f.Members {
			member.Flight = f
		}
		if f.Batch != op.Batch {
			l.dissolve(f.Batch)
		}
	}
	for _, f := range flights {
		f.Batch = op.Batch
		if !op.Ahead {
			f.LaunchedAt, f.NextTryAt = h.Time, 0
			f.CountTries(1)
			l.setFlying(f, true)
			continue
		}
		l.emitAltered(f.Members[1:]) // they no longer wait for the first
	}
	if op.Batch != (wire.ID{}) {
		l.Batches[op.Batch] = flights
	}
}

// check returns the Flights if all of them can go, and changes nothing.
func (op *Launch) check(l *Ledger, h *wire.Header) (flights []*Flight) {
	var group entry.Set
	for _, s := range op.Seals {
		f := l.Flights[s.ID]
		switch {
		case f == nil:
			members, _ := l.checkFold(s.Members, h.Version, &group)
			if members == nil || members[0].AwaitsSecondTry() && !l.LedBy(h) { // only the leader knows when that is due
				return nil
			}
			f = &Flight{ID: s.ID, Members: members, Original: s.Original, SealedAt: h.Seq}
		case len(s.Members) > 0 || op.Ahead || !f.Head().Queued || f.Head().Version != h.Version:
			return nil
		case f.Batch == (wire.ID{}) && op.Batch != f.Batch && !l.isFormat1() && l.FlightBlocker(f, group.Has) != nil:
			return nil // a new batch would take it along out of turn
		}
		group.Add(f.Members...)
		flights = append(flights, f)
	}
	return flights
}

// checkFold returns the Entries, and what they fold to, if none has flown or has to wait.
func (l *Ledger) checkFold(ids []wire.ID, version uint64, group *entry.Set) (members []*Entry, op fold.Op) {
	for i, id := range ids {
		e := l.Entries[id]
		if e == nil || !e.Queued || e.Flight != nil || e.Version != version || group.Has(e) || l.Blocker(e, group.Has) != nil {
			return nil, op
		}
		if l.KeylessFor(e) != nil {
			return nil, op
		}
		folds := true
		if i > 0 {
			op, folds = entry.FoldOnto(members[0], op, e)
		} else if !e.IsAction() {
			op = e.Writes[0].Op
		}
		if !folds {
			return nil, op
		}
		group.Add(e)
		members = append(members, e)
	}
	return members, op
}

// Cancel settles an insert and its delete, neither of which has flown.
type Cancel struct{ Members []wire.ID }

func (op *Cancel) Code(c *wire.Codec) { c.IDs(&op.Members) }

func (op *Cancel) ApplyTo(l *Ledger, h *wire.Header) {
	if !l.LedBy(h) {
		return
	}
	members, folded := l.checkFold(op.Members, h.Version, new(entry.Set))
	if len(members) > 1 && folded == fold.Nothing {
		l.deliver(members)
	}
}

func (l *Ledger) deliver(members []*Entry) {
	for _, member := range members {
		l.Remove(member)
		l.emit(Event{Kind: EventSettled, Entry: member})
	}
}

// Flush asks the leader to try now. It is in the log because a Doorbell may be lost.
type Flush struct{}

func (*Flush) Code(*wire.Codec) {}

func (*Flush) ApplyTo(l *Ledger, _ *wire.Header) { l.emit(Event{Kind: EventFlushed}) }

func (op *Launch) IDs() []wire.ID {
	ids := make([]wire.ID, len(op.Seals))
	for i, s := range op.Seals {
		ids[i] = s.ID
	}
	return ids
}
