package outbox

import (
	"math"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

var (
	dependencyFailure = &Failure{Code: CodeDependency, Message: "This write needs a row whose insert failed or was discarded. Retry that insert, or discard this write."}
	discardedFailure  = &Failure{Code: CodeDiscarded, Message: "This write was discarded before it was sent. Make it again if it is still wanted."}
)

// A casualty is an Entry that is about to fail.
type casualty struct {
	entry   *entry
	failure *Failure
	cause   ID
}

// fail takes Entries out of their queues, with the rest of their Flights and
// whatever depends on them. Each keeps its payload.
func (l *ledger) fail(h *header, casualties ...casualty) {
	for i := 0; i < len(casualties); i++ {
		next := casualties[i]
		if !next.entry.queued {
			continue
		}
		members := []*entry{next.entry}
		if f := next.entry.flight; f != nil {
			members = f.members
			l.setFlying(f, false)
			l.dissolve(f.batch)
		}
		for n, member := range members {
			if !member.queued {
				continue
			}
			casualties = l.appendDependents(casualties, member)
			l.unlink(member)
			member.failure, member.failedAt, member.cause = next.failure, h.seq, next.cause
			if n > 0 {
				member.cause = members[0].id
			}
			l.markFailed(member)
			l.observer.settled(member, next.failure)
		}
	}
}

// appendDependents adds what cannot go without the rows that e inserts.
func (l *ledger) appendDependents(casualties []casualty, e *entry) []casualty {
	take := func(p place) bool {
		casualties = append(casualties, casualty{p.entry, dependencyFailure, e.id})
		return true
	}
	for _, write := range e.Writes {
		if write.Op != fold.Insert {
			continue
		}
		l.index.after(rowSlot(write.RowID), e.order, func(p place) bool {
			return p.entry.Writes[p.write].Op != fold.Insert && take(p)
		})
		if isTemp(write.Key) {
			l.indexMentions()
			l.index.after(mentionSlot(MentionOf(write.Key)), e.order, take)
		}
	}
	return casualties
}

// failedInsertBehind returns a failed insert that a new Entry needs: of a temp
// id that it mentions, or of its own row if its writer could not know.
func (l *ledger) failedInsertBehind(e *entry, basis uint64) *entry {
	if l.failed == 0 {
		return nil
	}
	unless := func(key Mention, insert *entry) *entry {
		if l.index.before(insertSlot(key), e.order+1) != nil {
			return nil // it has been inserted anew, perhaps by e itself
		}
		return insert
	}
	for _, write := range e.Writes {
		insert := l.index.before(failedSlot(rowSlot(write.RowID)), math.MaxUint64)
		if write.Op != fold.Insert && insert != nil && (insert.failedAt > basis || isTemp(write.Key)) && unless(MentionOf(write.Key), insert) != nil {
			return insert
		}
	}
	for _, mention := range e.Mentions {
		if insert := unless(mention, l.index.first(failedSlot(insertSlot(mention)))); insert != nil {
			return insert
		}
	}
	return nil
}

// failedSlots visits the queues that a failed Entry is in.
func failedSlots(e *entry, visit func(slot, *entry, int)) {
	if e.cause != (ID{}) {
		visit(causeSlot(e.cause), e, 0)
	}
	for i, write := range e.Writes {
		if write.Op == fold.Insert {
			visit(failedSlot(rowSlot(write.RowID)), e, i)
			if isTemp(write.Key) {
				visit(failedSlot(insertSlot(MentionOf(write.Key))), e, i)
			}
		}
	}
}

func (l *ledger) markFailed(e *entry) {
	l.failed++
	failedSlots(e, l.index.join)
	l.observer.altered(e)
}

func (l *ledger) clearFailure(e *entry) {
	l.failed--
	failedSlots(e, l.index.leave)
}

// failedTogether returns a failed Entry with all that share its root cause, in
// the order in which to queue them again.
func (l *ledger) failedTogether(e *entry) (group []*entry) {
	seen := map[*entry]bool{e: true}
	found := []*entry{e}
	find := func(others ...*entry) {
		for _, other := range others {
			if other != nil && !other.queued && !seen[other] {
				seen[other] = true
				found = append(found, other)
			}
		}
	}
	for i := 0; i < len(found); i++ {
		find(l.entries[found[i].cause])
		find(l.index.all(causeSlot(found[i].id))...)
	}
	slices.SortFunc(found, byOrder)
	for _, next := range found {
		switch {
		case next.flight == nil:
			group = append(group, next)
		case next.flight.head() == next:
			// Nothing may come between a Flight's members, or it could wait for itself.
			group = append(group, next.flight.members...)
		}
	}
	return group
}

// retry puts a failed Entry back at the tail.
type retry struct {
	id ID
	answer
}

// An answer is what applying an operation tells the call that made it.
type answer struct{ refusal *Failure }

func (a *answer) refused() *Failure { return a.refusal }

func (op *retry) code(c *codec) { c.id(&op.id) }

func (op *retry) apply(t *Tab, h *header) {
	l := t.ledger
	e := l.entries[op.id]
	if e == nil || e.queued {
		return
	}
	if e.isDamage() {
		op.refusal = &Failure{Code: CodeInvalid, Message: "This Entry stands for a damaged record, so there is nothing to retry. Discard it."}
		return
	}
	group := l.failedTogether(e)
	for _, member := range group {
		l.clearFailure(member)
		member.failure, member.failedAt, member.cause, member.attempts = nil, 0, ID{}, 0
		l.aliases.follow(member, h.values)
		l.lastOrder++
		member.order = l.lastOrder
		l.link(member)
	}
	for _, member := range group {
		if insert := l.failedInsertBehind(member, h.seq); insert != nil {
			l.fail(h, casualty{member, dependencyFailure, insert.id})
		}
	}
}

// discard drops an Entry and leaves a Receipt.
type discard struct {
	id ID
	answer
}

func (op *discard) code(c *codec) { c.id(&op.id) }

func (op *discard) apply(t *Tab, h *header) {
	l := t.ledger
	e := l.entries[op.id]
	switch {
	case e == nil:
		return
	case e.queued && e.flight != nil:
		op.refusal = &Failure{Code: CodeInvalid, Message: "This Entry has been sent, so the server may have it. Wait until it is delivered or has failed."}
		return
	case e.queued:
		l.fail(h, casualty{entry: e, failure: discardedFailure})
	}
	members := []*entry{e}
	if e.flight != nil {
		members = e.flight.members // a part of a sealed Flight could not fly under its id
	}
	for _, member := range members {
		l.receipts[member.id] = member.failure
		l.remove(member)
	}
}
