package outbox

import "github.com/wasm-outbox/wasm-outbox/fold"

// The rules of order. An Entry only ever waits for earlier ones, so there is no deadlock.

// isNumbered tells whether the Entry is an insert that keeps its place because the server gives its key.
func (e *entry) isNumbered() bool {
	return e.hasRowLane() && !e.Unordered && e.Writes[0].Op == fold.Insert && isTemp(e.Writes[0].Key)
}

// isBarrier tells whether the Entry is an action that may touch more rows than it shows.
func (e *entry) isBarrier() bool { return e.isAction() && e.Lane == "" }

// slots visits the queues that a pending Entry is in.
func (l *ledger) slots(e *entry, visit func(slot, *entry, int)) {
	if !e.hasRowLane() {
		visit(e.lane(), e, 0)
	}
	for i := range e.Writes {
		write := &e.Writes[i]
		visit(rowSlot(write.RowID), e, i)
		if write.Op == fold.Insert {
			visit(insertSlot(MentionOf(write.Key)), e, i)
		}
	}
	if e.isNumbered() && !e.isFailing() {
		visit(numberedSlot(e.Writes[0].Collection), e, 0)
	}
	if e.isBarrier() {
		e.reach(e.InPayload, func(s slot) { visit(barrierSlot(s), e, 0) })
	}
	if l.mentionsIndexed {
		e.reach(len(e.Mentions), func(s slot) { visit(s, e, 0) })
	}
}

// reach visits the queues of the collections that the Entry writes to, and of its first Mentions.
func (e *entry) reach(mentions int, visit func(slot)) {
	for i := range e.Writes {
		visit(collectionSlot(e.Writes[i].Collection))
	}
	for _, mention := range e.Mentions[:mentions] {
		visit(mentionSlot(mention))
	}
}

func (l *ledger) indexMentions() {
	if l.mentionsIndexed {
		return
	}
	l.mentionsIndexed = true
	for _, e := range l.sorted() {
		if e.queued {
			e.reach(len(e.Mentions), func(s slot) { l.index.join(s, e, 0) })
		}
	}
}

// markFailing lets the inserts behind a Flight pass it.
func (l *ledger) markFailing(f *flight) {
	if f.failing {
		return
	}
	f.failing = true
	if head := f.head(); head.isNumbered() {
		l.index.leave(numberedSlot(head.Writes[0].Collection), head, 0)
		l.observer.steppedAside(head)
	}
}

// blockers visits the nearest earlier Entry in each queue that e waits on,
// leaving out those that go along with it.
func (l *ledger) blockers(e *entry, along func(*entry) bool, visit func(*entry)) {
	// Whatever goes along in a Lane was checked itself, so only the nearest counts.
	inLane := func(s slot) {
		if ahead := l.index.before(s, e.order); ahead != nil && !along(ahead) {
			visit(ahead)
		}
	}
	related := func(s slot) {
		ahead := l.index.before(s, e.order)
		for ahead != nil && along(ahead) {
			ahead = l.index.before(s, ahead.order)
		}
		if ahead != nil {
			visit(ahead)
		}
	}
	if !e.hasRowLane() {
		inLane(e.lane())
	}
	for i := range e.Writes {
		write := &e.Writes[i]
		inLane(rowSlot(write.RowID))
		if write.Op == fold.Delete {
			l.indexMentions()
			related(mentionSlot(MentionOf(write.Key)))
		}
	}
	for _, mention := range e.Mentions {
		related(insertSlot(mention))
	}
	if l.isFormat1() {
		return
	}
	if e.isNumbered() {
		inLane(numberedSlot(e.Writes[0].Collection))
	}
	if l.barriers > 0 {
		e.reach(len(e.Mentions), func(s slot) { related(barrierSlot(s)) })
	}
	if e.isBarrier() {
		l.indexMentions()
		e.reach(e.InPayload, related)
	}
}

// blocker returns the latest Entry that e waits for, which is likely to go last.
func (l *ledger) blocker(e *entry, along func(*entry) bool) (latest *entry) {
	l.blockers(e, along, func(ahead *entry) {
		if latest == nil || ahead.order > latest.order {
			latest = ahead
		}
	})
	return latest
}

func nothingAlong(*entry) bool { return false }

// awaitsKey tells whether an Entry mentions another row whose key the server has yet to give.
func (l *ledger) awaitsKey(e *entry) bool {
	for _, mention := range e.Mentions {
		insert := l.index.before(insertSlot(mention), e.order)
		if insert != nil && !insert.isAction() && isTemp(insert.Writes[0].Key) && insert.Writes[0].RowID != e.Writes[0].RowID {
			return true
		}
	}
	return false
}
