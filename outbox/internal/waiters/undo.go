package waiters

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

var undoneFailure = &model.Failure{Code: model.CodeDiscarded, Message: "This write was undone before it was saved."}

// Withdraw refuses a submission if it is in no commit yet, and returns the number of its Entries.
func (w *Waiters) Withdraw(ticket Ticket) int {
	at := slices.IndexFunc(w.Unsaved, func(s *submission) bool { return s.ticket == ticket })
	if at < 0 {
		return 0
	}
	size := w.Unsaved[at].size
	w.refuseWithDependents(at, undoneFailure)
	return size
}

// EntriesOf returns the ids of a submission that is stored or being stored, or nil if any of its Entries has ended.
func (w *Waiters) EntriesOf(ticket Ticket) (ids []wire.ID) {
	for _, s := range w.Sending {
		if s.ticket == ticket {
			for _, e := range s.entries {
				ids = append(ids, e.ID)
			}
		}
	}
	for id, s := range w.waiting {
		if s.ticket == ticket && s.left == s.size {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, wire.ID.Compare)
	return ids
}
