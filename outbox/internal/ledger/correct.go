package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Correct lays changes over failed writes. With another body they lose the id under which they flew,
// unless that is all that keeps a part of them from being applied again.
func (l *Ledger) Correct(failed []*Entry, changes wire.Value, mentions []model.Mention) {
	for _, e := range failed {
		if e.Flight != nil && !e.Flight.Partial {
			e.Flight.Unmerge(l.values, l.Reindex)
			l.Unseal(e.Flight)
		}
		e.Correct(changes, l.values)
		e.Mention(mentions)
	}
}

// resendKept has a new write correct the failed ones that its row still shows, and puts those back ahead of it.
func (l *Ledger) resendKept(e *Entry, h *wire.Header) {
	if l.Failed == 0 || e.IsAction() {
		return
	}
	kept := l.index.All(slot.Kept(e.Writes[0].RowID))
	kept = slices.DeleteFunc(kept, func(failed *Entry) bool { return failed.Version != e.Version })
	if len(kept) == 0 {
		return
	}
	if changes := e.Writes[0].Value; changes != nil && e.IsEdit() {
		open := slices.DeleteFunc(slices.Clone(kept), (*Entry).RefusesEdits)
		l.Correct(open, changes, e.Mentions)
		e.Lent = len(open) > 0
	}
	for _, resent := range l.resend(kept, false, h) {
		l.emit(Event{Kind: EventMoved, Entry: resent}) // the writer has shown only its own Entry
	}
}

// takeCorrections lays the edits that were made while a refused Flight flew over it, if it is one to keep.
// It reports whether there were any that the Flight had not had. Its members then go again.
func (l *Ledger) takeCorrections(f *Flight) bool {
	head := f.Head()
	if !head.KeepFailed || !f.TakesEdits() {
		return false
	}
	row, before := head.Writes[0].RowID, head.CorrectedTo
	isOnRow := func(e *Entry) bool { return !e.IsAction() && e.Writes[0].RowID == row }
	l.index.After(slot.Row(row), max(f.Last().Order, before), func(p spot) bool {
		e := p.Entry
		// An edit that waits for another row must not leave early, as a part of this Flight.
		if !e.IsEdit() || e.Apart || e.Version != head.Version || l.Blocker(e, isOnRow) != nil || l.KeylessFor(e) != nil {
			return false
		}
		for _, member := range f.Members {
			l.Reindex(member, func() { member.Correct(e.Writes[0].Value, l.values) })
		}
		head.CorrectedTo, e.Lent = e.Order, true
		return true
	})
	switch {
	case head.CorrectedTo == before:
		return false
	case f.Partial:
		l.dissolve(f.Batch)
	default:
		l.Reopen(f)
	}
	return true
}

// FailedWith returns the Entries of a failed one's group, in order.
func (l *Ledger) FailedWith(e *Entry) []*Entry { return l.index.All(slot.Group(e.Group)) }
