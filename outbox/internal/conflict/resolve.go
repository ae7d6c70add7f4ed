package conflict

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Resolve seals a row's edits anew, over the server's row, or else fails or drops them.
type Resolve struct {
	// Was is the Flight that held them when their row was read, or zero. If the Seal has its id, it stays sealed.
	Was  wire.ID
	Seal ledger.Seal
	// Made is as in a Flight. Changes, if set, replace those of the edits.
	Made, Changes wire.Value
	// Failure, if set, ends them. With the code of a discard they leave only Receipts.
	Failure  *model.Failure
	Conflict *entry.Conflict
	// Applied is set by applying it.
	Applied bool
}

func (*Resolve) Kind() int { return wire.KindResolve }

func (op *Resolve) Code(c *wire.Codec) {
	c.ID(&op.Was)
	c.ID(&op.Seal.ID)
	c.IDs(&op.Seal.Members)
	c.Value(&op.Seal.Original)
	c.Value(&op.Made)
	c.Value(&op.Changes)
	model.CodeFailure(c, &op.Failure)
	entry.CodeConflict(c, &op.Conflict)
	c.Broken = c.Broken || len(op.Seal.Members) == 0
}

func (op *Resolve) ApplyTo(l *ledger.Ledger, h *wire.Header) {
	if !l.LedBy(h) || slices.ContainsFunc(op.Seal.Members, func(id wire.ID) bool { return !op.fits(l.Entries[id], h) }) {
		return
	}
	if !op.keepsFlight() {
		op.sealAnew(l, h)
	}
	f := l.Flights[op.Seal.ID]
	if f == nil {
		return
	}
	op.Applied, f.Made = true, op.Made
	if op.Failure != nil {
		op.end(l, f, h)
	} else {
		op.rewrite(l, f)
	}
}

func (op *Resolve) keepFlight()       { op.Seal.ID = op.Was }
func (op *Resolve) keepsFlight() bool { return op.Seal.ID == op.Was }

func (op *Resolve) sealAnew(l *ledger.Ledger, h *wire.Header) {
	if was := l.Flights[op.Was]; was != nil {
		l.Reopen(was)
	}
	launch := ledger.Launch{Seals: []ledger.Seal{op.Seal}, Ahead: true}
	launch.ApplyTo(l, h)
}

// fits tells whether an Entry is still as it was when the decision was made.
func (op *Resolve) fits(e *ledger.Entry, h *wire.Header) bool {
	if e == nil || !e.Queued || e.Version != h.Version || e.IsAction() {
		return false
	}
	if e.Flight == nil {
		return op.Was == wire.ID{}
	}
	return e.Flight.ID == op.Was && !e.Flight.Flying
}

func (op *Resolve) rewrite(l *ledger.Ledger, f *ledger.Flight) {
	if op.Changes == nil {
		return
	}
	for _, member := range f.Members {
		l.Reindex(member, func() {
			member.Replace(op.Changes)
			if k := op.Conflict; k != nil && k.Restores && member == f.Head() {
				member.Restore(k.Original, l.Values())
			}
		})
	}
}

func (op *Resolve) end(l *ledger.Ledger, f *ledger.Flight, h *wire.Header) {
	if op.keepsFlight() {
		f.Contested = true
	} else {
		f.Unmerge(l.Values(), l.Reindex)
	}
	l.Fail(h, ledger.Casualty{Entry: f.Head(), Failure: op.Failure})
	l.Outdate(f.Head())
	if op.Failure.Code == model.CodeDiscarded {
		l.Drop(f.Head(), h.Seq)
		return
	}
	if !op.keepsFlight() {
		l.Unseal(f)
	}
	for _, member := range f.Members {
		member.Conflict = op.Conflict
	}
	if k := op.Conflict; k != nil && k.Restores {
		// A retry inserts the row once, and the other members update it.
		others := *k
		others.Restores = false
		for _, member := range f.Members[1:] {
			member.Conflict = &others
		}
	}
}
