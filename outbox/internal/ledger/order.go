package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
)

// The rules of order. An Entry only ever waits for earlier ones, so there is no deadlock.

// A spot is an Entry's place in a queue.
type spot = queues.Place[Entry]

func (l *Ledger) join(s queues.Slot, e *Entry, write int) { l.index.Join(s, e, e.Order, write) }
func (l *Ledger) leave(s queues.Slot, e *Entry, _ int)    { l.index.Leave(s, e, e.Order) }

// slots visits the queues that a queued Entry is in.
func (l *Ledger) slots(e *Entry, visit func(queues.Slot, *Entry, int)) {
	if !e.HasRowLane() {
		visit(slot.Lane(e), e, 0)
	}
	for i := range e.Writes {
		write := &e.Writes[i]
		visit(slot.Row(write.RowID), e, i)
		if write.Op == fold.Insert {
			visit(slot.Insert(model.MentionOf(write.Key)), e, i)
		}
	}
	if e.Apart && e.IsEdit() {
		visit(slot.Apart(e.Writes[0].RowID), e, 0)
	}
	if e.IsNumbered() && !e.IsFailing() {
		visit(slot.Numbered(e.Writes[0].Collection), e, 0)
	}
	if e.IsBarrier() {
		reach(e, e.InPayload, func(s queues.Slot) { visit(slot.Barrier(s), e, 0) })
	}
	if l.MentionsIndexed {
		reach(e, len(e.Mentions), func(s queues.Slot) { visit(s, e, 0) })
	}
}

// reach visits the queues of the collections that the Entry writes to, and of its first Mentions.
func reach(e *Entry, mentions int, visit func(queues.Slot)) {
	for i := range e.Writes {
		visit(slot.Collection(e.Writes[i].Collection))
	}
	for _, mention := range e.Mentions[:mentions] {
		visit(slot.Mention(mention))
	}
}

func (l *Ledger) IndexMentions() {
	if l.MentionsIndexed {
		return
	}
	l.MentionsIndexed = true
	for _, e := range l.Sorted() {
		if e.Queued {
			reach(e, len(e.Mentions), func(s queues.Slot) { l.join(s, e, 0) })
		}
	}
}

// markFailing lets the inserts behind a Flight pass it.
func (l *Ledger) markFailing(f *Flight) {
	if f.Failing {
		return
	}
	f.Failing = true
	if head := f.Head(); head.IsNumbered() {
		l.leave(slot.Numbered(head.Writes[0].Collection), head, 0)
		l.emit(Event{Kind: EventSteppedAside, Entry: head})
	}
}

// Blockers visits the nearest earlier Entry in each queue that e waits on,
// leaving out those that go along with it.
func (l *Ledger) Blockers(e *Entry, along func(*Entry) bool, visit func(*Entry)) {
	// Whatever goes along in a Lane was checked itself, so only the nearest counts.
	inLane := func(s queues.Slot) {
		if ahead := l.index.Before(s, e.Order); ahead != nil && !along(ahead) {
			visit(ahead)
		}
	}
	related := func(s queues.Slot) {
		ahead := l.index.Before(s, e.Order)
		for ahead != nil && along(ahead) {
			ahead = l.index.Before(s, ahead.Order)
		}
		if ahead != nil {
			visit(ahead)
		}
	}
	if !e.HasRowLane() {
		inLane(slot.Lane(e))
	}
	for i := range e.Writes {
		write := &e.Writes[i]
		inLane(slot.Row(write.RowID))
		if write.Op == fold.Delete {
			l.IndexMentions()
			related(slot.Mention(model.MentionOf(write.Key)))
		}
	}
	for _, mention := range e.Mentions {
		related(slot.Insert(mention))
	}
	if l.isFormat1() {
		return
	}
	if e.IsNumbered() {
		inLane(slot.Numbered(e.Writes[0].Collection))
	}
	if l.barriers > 0 {
		reach(e, len(e.Mentions), func(s queues.Slot) { related(slot.Barrier(s)) })
	}
	if e.IsBarrier() {
		l.IndexMentions()
		reach(e, e.InPayload, related)
	}
}

// Blocker returns the latest Entry that e waits for, which is likely to go last.
func (l *Ledger) Blocker(e *Entry, along func(*Entry) bool) (latest *Entry) {
	l.Blockers(e, along, func(ahead *Entry) {
		if latest == nil || ahead.Order > latest.Order {
			latest = ahead
		}
	})
	return latest
}

// FlightBlocker returns what a sealed Flight waits for, as it may once Retry has put it at the tail.
func (l *Ledger) FlightBlocker(f *Flight, along func(*Entry) bool) *Entry {
	for _, member := range f.Members {
		blocker := l.Blocker(member, func(e *Entry) bool { return e.Flight == f || along(e) })
		if blocker != nil && blocker.Order < f.Head().Order {
			return blocker
		}
	}
	return nil
}

func NothingAlong(*Entry) bool { return false }

// AwaitsKey tells whether an Entry mentions another row whose key the server has yet to give.
func (l *Ledger) AwaitsKey(e *Entry) bool {
	for _, mention := range e.Mentions {
		insert := l.index.Before(slot.Insert(mention), e.Order)
		if insert != nil && !insert.IsAction() && model.IsTemp(insert.Writes[0].Key) && insert.Writes[0].RowID != e.Writes[0].RowID {
			return true
		}
	}
	return false
}
