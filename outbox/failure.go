package outbox

import (
	"math"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

var dependencyFailure = &Failure{Code: CodeDependency, Message: "This write needs a row whose insert failed or was discarded. Retry that insert, or discard this write."}

// A casualty is an Entry that is about to fail.
type casualty struct {
	entry   *entry
	failure *Failure
	cause   *entry // the failed insert that it needs, if any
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
			f.failing, f.nextTryAt = false, 0
		}
		cause, group := ID{}, members[0].id
		if next.cause != nil {
			cause, group = next.cause.id, next.cause.group
		}
		for _, member := range members {
			if !member.queued {
				continue
			}
			casualties = l.appendDependents(casualties, member)
			l.unlink(member)
			member.failure, member.failedAt = next.failure, h.seq
			member.cause, member.group = cause, group
			cause = members[0].id
			l.markFailed(member)
			l.observer.settled(member, next.failure)
		}
	}
}

// appendDependents adds what cannot go without the rows that e inserts.
func (l *ledger) appendDependents(casualties []casualty, e *entry) []casualty {
	take := func(p place) bool {
		casualties = append(casualties, casualty{p.entry, dependencyFailure, e})
		return true
	}
	for _, write := range e.Writes {
		if write.Op != fold.Insert {
			continue
		}
		insertedAgainAt := uint64(math.MaxUint64)
		l.index.after(rowSlot(write.RowID), e.order, func(p place) bool {
			if p.entry.Writes[p.write].Op == fold.Insert {
				insertedAgainAt = p.order
				return false
			}
			return take(p)
		})
		if l.bindsMentions(write.Key) {
			l.indexMentions()
			l.index.after(mentionSlot(MentionOf(write.Key)), e.order, func(p place) bool {
				return (p.order < insertedAgainAt || isTemp(write.Key)) && take(p)
			})
		}
	}
	return casualties
}

// bindsMentions tells whether the writes that mention a key fail with its insert.
func (l *ledger) bindsMentions(key string) bool {
	return isTemp(key) || isDistinct(key) && !l.isFormat1()
}

// failedInsertBehind returns a failed insert that a new Entry needs: of a temp id,
// or of any key if the insert failed after basis, so that the writer could not know.
func (l *ledger) failedInsertBehind(e *entry, basis uint64) *entry {
	if l.failed == 0 {
		return nil
	}
	needed := func(s slot, binds func(key string) bool) *entry {
		q := l.index[failedSlot(s)]
		if q == nil {
			return nil
		}
		latest := q.places[len(q.places)-1]
		key := latest.entry.Writes[latest.write].Key
		insertedAnew := l.index.before(insertSlot(MentionOf(key)), e.order+1) != nil // perhaps by e itself
		if insertedAnew || !binds(key) || latest.entry.failedAt <= basis && !isTemp(key) {
			return nil
		}
		return latest.entry
	}
	for _, write := range e.Writes {
		if insert := needed(rowSlot(write.RowID), func(string) bool { return write.Op != fold.Insert }); insert != nil {
			return insert
		}
	}
	for _, mention := range e.Mentions {
		if insert := needed(insertSlot(mention), l.bindsMentions); insert != nil {
			return insert
		}
	}
	return nil
}

// failedSlots visits the queues that a failed Entry is in.
func failedSlots(e *entry, visit func(slot, *entry, int)) {
	visit(groupSlot(e.group), e, 0)
	for i, write := range e.Writes {
		if write.Op == fold.Insert {
			visit(failedSlot(rowSlot(write.RowID)), e, i)
			visit(failedSlot(insertSlot(MentionOf(write.Key))), e, i)
		} else if !e.isAction() {
			visit(failedEditSlot(write.RowID), e, i)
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
