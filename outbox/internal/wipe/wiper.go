package wipe

import (
	"errors"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
)

// A Wiper is one tab's part in following a Mark. Each tab wipes the store, since it may have been storing rows just then.
type Wiper struct {
	Ledger  *ledger.Ledger
	Journal *journal.Journal
	Waiters *waiters.Waiters
	// Forget drops the rows in memory. Compact stores a snapshot with no rows, and [Wiper.Stored] must follow it.
	Forget, Compact func()

	last    uint64 // the Mark that it has followed
	begun   bool
	due     bool // the store may still hold rows from before that
	tickets []waiters.Ticket
}

// Follow notices each Mark once the log has been read. One in the first snapshot has been dealt with.
func (w *Wiper) Follow(opened bool) {
	if !opened {
		return
	}
	mark := latest(w.Ledger)
	if mark.At != 0 && mark.At != w.last && (w.begun || mark.InLog) {
		w.due = true
		w.Forget()
	}
	w.last, w.begun = mark.At, true
}

// Await has a call wait until the store holds no rows.
func (w *Wiper) Await(ticket waiters.Ticket) { w.due, w.tickets = true, append(w.tickets, ticket) }

func (w *Wiper) IsDue() bool { return w.due }

// Store begins to delete the copies and rewrite the log, and reports whether it has.
func (w *Wiper) Store() bool {
	if w.Journal.Position == 0 {
		w.Stored(nil) // the whole store has gone since
	}
	if !w.due {
		return false
	}
	w.Journal.DropParts(nil, func(err error) {
		if err == nil {
			w.Compact()
		} else {
			w.Stored(err)
		}
	})
	return true
}

// Stored follows each compaction that leaves no rows.
func (w *Wiper) Stored(err error) {
	if !w.due || errors.Is(err, journal.ErrStale) {
		return
	}
	var failure *model.Failure
	if err != nil {
		failure = &model.Failure{Code: model.CodeStorage, Message: "The stored rows could not be wiped (" + err.Error() + "). Try again, or reset without keepUnsent."}
	}
	w.End(failure)
}

// End answers the calls that wait, and stops wiping.
func (w *Wiper) End(failure *model.Failure) {
	for _, ticket := range w.tickets {
		w.Waiters.Finish(ticket, failure)
	}
	w.due, w.tickets = false, nil
}
