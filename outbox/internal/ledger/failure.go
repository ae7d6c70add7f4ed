package ledger

import (
	"math"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

var DependencyFailure = &model.Failure{Code: model.CodeDependency, Message: "This write needs a row whose insert failed or was discarded. Retry that insert, or discard this write."}

// A Casualty is an Entry that is about to fail.
type Casualty struct {
	Entry   *Entry
	Failure *model.Failure
	cause   *Entry // the failed insert that it needs, if any
}

// Fail takes Entries out of their queues, with the rest of their Flights and
// whatever depends on them. Each keeps its payload.
func (l *Ledger) Fail(h *wire.Header, casualties ...Casualty) {
	for i := 0; i < len(casualties); i++ {
		next := casualties[i]
		if !next.Entry.Queued {
			continue
		}
		members := []*Entry{next.Entry}
		if f := next.Entry.Flight; f != nil {
			members = f.Members
			l.setFlying(f, false)
			l.dissolve(f.Batch)
			f.Failing, f.NextTryAt = false, 0
		}
		cause, group := wire.ID{}, members[0].ID
		if next.cause != nil {
			cause, group = next.cause.ID, next.cause.Group
		}
		for _, member := range members {
			if !member.Queued {
				continue
			}
			casualties = l.appendDependents(casualties, member)
			l.unlink(member)
			member.Failure, member.FailedAt = next.Failure, h.Seq
			member.Cause, member.Group = cause, group
			cause = members[0].ID
			l.markFailed(member)
			l.emit(Event{Kind: EventSettled, Entry: member, Failure: next.Failure})
		}
	}
}

// appendDependents adds what cannot go without the rows that e inserts.
func (l *Ledger) appendDependents(casualties []Casualty, e *Entry) []Casualty {
	take := func(p spot) bool {
		casualties = append(casualties, Casualty{p.Entry, DependencyFailure, e})
		return true
	}
	for _, write := range e.Writes {
		if write.Op != fold.Insert {
			continue
		}
		insertedAgainAt := uint64(math.MaxUint64)
		l.index.After(slot.Row(write.RowID), e.Order, func(p spot) bool {
			if p.Entry.Writes[p.Write].Op == fold.Insert {
				insertedAgainAt = p.Order
				return false
			}
			return take(p)
		})
		if l.bindsMentions(write.Key) {
			l.IndexMentions()
			l.index.After(slot.Mention(model.MentionOf(write.Key)), e.Order, func(p spot) bool {
				return (p.Order < insertedAgainAt || model.IsTemp(write.Key)) && take(p)
			})
		}
	}
	return casualties
}

// bindsMentions tells whether the writes that mention a key fail with its insert.
func (l *Ledger) bindsMentions(key string) bool {
	return model.IsTemp(key) || model.IsDistinct(key) && !l.isFormat1()
}

// failedInsertBehind returns a failed insert that a new Entry needs: of a temp id,
// or of any key if the insert failed after basis, so that the writer could not know.
func (l *Ledger) failedInsertBehind(e *Entry, basis uint64) *Entry {
	if l.Failed == 0 {
		return nil
	}
	needed := func(s queues.Slot, binds func(key string) bool) *Entry {
		latest := l.index.Last(slot.FailedInsert(s))
		if latest.Entry == nil {
			return nil
		}
		key := latest.Entry.Writes[latest.Write].Key
		insertedAnew := l.index.Before(slot.Insert(model.MentionOf(key)), e.Order+1) != nil // perhaps by e itself
		if insertedAnew || !binds(key) || latest.Entry.FailedAt <= basis && !model.IsTemp(key) {
			return nil
		}
		return latest.Entry
	}
	for _, write := range e.Writes {
		if insert := needed(slot.Row(write.RowID), func(string) bool { return write.Op != fold.Insert }); insert != nil {
			return insert
		}
	}
	for _, mention := range e.Mentions {
		if insert := needed(slot.Insert(mention), l.bindsMentions); insert != nil {
			return insert
		}
	}
	return nil
}

// failedSlots visits the queues that a failed Entry is in.
func failedSlots(e *Entry, visit func(queues.Slot, *Entry, int)) {
	visit(slot.Group(e.Group), e, 0)
	for i, write := range e.Writes {
		visit(slot.Failed(write.RowID), e, i)
		if e.KeepFailed {
			visit(slot.Kept(write.RowID), e, i)
		}
		if write.Op == fold.Insert {
			visit(slot.FailedInsert(slot.Row(write.RowID)), e, i)
			visit(slot.FailedInsert(slot.Insert(model.MentionOf(write.Key))), e, i)
		} else if !e.IsAction() {
			visit(slot.FailedEdit(write.RowID), e, i)
		}
	}
}

func (l *Ledger) markFailed(e *Entry) {
	l.Failed++
	failedSlots(e, l.join)
	l.show(e)
	l.emit(Event{Kind: EventAltered, Entry: e})
}

func (l *Ledger) clearFailure(e *Entry) {
	l.Failed--
	failedSlots(e, l.leave)
	if e.KeepFailed {
		l.emit(Event{Kind: EventMoved, Entry: e, Before: e.Shown})
	}
}
