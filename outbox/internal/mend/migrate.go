package mend

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Rewrite is one Entry's migration.
type Rewrite struct {
	ID      wire.ID
	Draft   model.Draft
	Failure *model.Failure
}

// Migrate brings Entries to its writer's data version, or fails or drops them.
type Migrate struct{ Rewrites []Rewrite }

func (op *Migrate) Code(c *wire.Codec) {
	for i := range wire.Sized(c, &op.Rewrites) {
		r := &op.Rewrites[i]
		c.ID(&r.ID)
		model.CodeFailure(c, &r.Failure)
		if r.Failure == nil {
			r.Draft.Code(c)
			c.Broken = c.Broken || !r.Draft.WellFormed()
		}
	}
}

func (op *Migrate) ApplyTo(l *ledger.Ledger, h *wire.Header) {
	var failed, dropped []ledger.Casualty
	for i := range op.Rewrites {
		r := &op.Rewrites[i]
		e := l.Entries[r.ID]
		switch {
		case e == nil || !e.Queued || e.Version >= h.Version:
		case r.Failure != nil && r.Failure.Code == model.CodeDiscarded:
			dropped = append(dropped, ledger.Casualty{Entry: e, Failure: r.Failure})
		case r.Failure != nil:
			failed = append(failed, ledger.Casualty{Entry: e, Failure: r.Failure})
		case sameShape(&r.Draft, &e.Draft):
			l.Reindex(e, func() {
				// Keys may have moved since the writer read the Entry.
				e.Payload, e.Version = r.Draft.Payload, h.Version
				e.Mentions, e.InPayload = r.Draft.Mentions, r.Draft.InPayload
				current := e.Writes
				e.Writes = r.Draft.Writes
				l.Follow(e)
				for i := range current {
					e.Writes[i].RowID = current[i].RowID
				}
			})
			if e.Flight != nil {
				e.Flight.Migrated = true
			}
		}
	}
	// The last goes first, so that each is told that it was dropped, and not that it lost its parent.
	for _, casualty := range slices.Backward(dropped) {
		l.Fail(h, casualty)
		if f := casualty.Entry.Flight; f != nil {
			l.Unseal(f) // its other members stay, as failed
		}
		l.Drop(casualty.Entry, h.Seq)
	}
	l.Fail(h, failed...)
}

func sameShape(a, b *model.Draft) bool {
	return a.Action == b.Action && slices.EqualFunc(a.Writes, b.Writes, func(a, b model.Write) bool { return a.Op == b.Op })
}
