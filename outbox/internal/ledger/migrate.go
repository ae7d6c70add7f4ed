package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Upgrade raises the store's data version to its writer's, and deposes the leader.
type Upgrade struct{}

func (*Upgrade) Code(*wire.Codec) {}

func (*Upgrade) apply(l *Ledger, h *wire.Header) {
	if h.Version <= l.Version {
		return
	}
	if l.Version != 0 {
		l.Term++
		l.Leader = wire.ID{}
		l.groundAll()
	}
	l.Version = h.Version
	l.emit(Event{Kind: EventUpgraded})
}

// A Rewrite is one Entry's migration.
type Rewrite struct {
	ID      wire.ID
	Draft   model.Draft
	Failure *model.Failure
}

// Migrate brings Entries to its writer's data version, or fails them.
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

func (op *Migrate) apply(l *Ledger, h *wire.Header) {
	var casualties []casualty
	for _, r := range op.Rewrites {
		e := l.Entries[r.ID]
		switch {
		case e == nil || !e.Queued || e.Version >= h.Version:
		case r.Failure != nil:
			casualties = append(casualties, casualty{entry: e, failure: r.Failure})
		case SameShape(&r.Draft, &e.Draft):
			l.reindex(e, func() {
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
	l.fail(h, casualties...)
}

func SameShape(a, b *model.Draft) bool {
	return a.Action == b.Action && slices.EqualFunc(a.Writes, b.Writes, func(a, b model.Write) bool { return a.Op == b.Op })
}
