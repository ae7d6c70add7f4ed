package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
)

// The methods in this file change nothing.

// LaneHead returns the first Entry in e's Lane, or nil.
func (l *Ledger) LaneHead(e *Entry) *Entry { return l.index.First(slot.Lane(e)) }

// HeadsAfter visits the Entries that may have come to the front when e left. It may visit nil.
func (l *Ledger) HeadsAfter(e *Entry, visit func(*Entry)) {
	if !e.HasRowLane() {
		visit(l.LaneHead(e))
	}
	for i := range e.Writes {
		visit(l.index.First(slot.Row(e.Writes[i].RowID)))
	}
}

// BehindInLane visits the Entries behind e in its Lane, until visit returns false.
func (l *Ledger) BehindInLane(e *Entry, visit func(*Entry) bool) {
	l.index.After(slot.Lane(e), e.Order, func(p spot) bool { return visit(p.Entry) })
}

// NextInLane returns the Entry behind e in its Lane, or nil.
func (l *Ledger) NextInLane(e *Entry) *Entry { return l.index.Next(slot.Lane(e), e.Order) }

// NextNumbered returns the temp-id insert behind one, or nil.
func (l *Ledger) NextNumbered(e *Entry) *Entry {
	return l.index.Next(slot.Numbered(e.Writes[0].Collection), e.Order)
}

// ShownWrites visits a row's queued and kept Writes after an order, as this tab shows them. It returns the last Entry's order.
func (l *Ledger) ShownWrites(row model.RowID, order uint64, visit func(*model.Write)) (last uint64) {
	last = order
	show := func(p spot) bool {
		if p.Write < len(p.Entry.Shown) {
			visit(&p.Entry.Shown[p.Write])
		}
		last = p.Order
		return true
	}
	l.index.After(slot.Row(row), order, func(p spot) bool {
		if l.Failed > 0 {
			l.index.After(slot.Kept(row), last, func(kept spot) bool { return kept.Order < p.Order && show(kept) })
		}
		return show(p)
	})
	if l.Failed > 0 {
		l.index.After(slot.Kept(row), last, show)
	}
	return last
}

// First returns the first Entry in a queue, or nil.
func (l *Ledger) First(s queues.Slot) *Entry { return l.index.First(s) }

// LastOrder is that of the latest Entry so far.
func (l *Ledger) LastOrder() uint64 { return l.lastOrder }
