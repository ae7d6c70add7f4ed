package outbox

import (
	"errors"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wipe"
)

// signOut is a Tab's part in wiping the rows and keeping the Entries.
type signOut struct {
	marks   wipe.Follower
	due     bool // the store may still hold rows from before the last
	tickets []Ticket
}

// ResetRows wipes the user's rows and cursors, in every tab. Entries stay.
func (t *Tab) ResetRows(ticket Ticket) { t.commandFor(nil, ticket, &wipe.Mark{}) }

// followSignOut forgets the rows in memory, when the log has a new Mark.
func (t *Tab) followSignOut() {
	s := &t.signOut
	isNew := t.phase.opened && s.marks.HasNews(t.ledger)
	if isNew {
		t.forgetRows()
	}
	s.due = s.due || isNew || len(s.tickets) > 0
}

func (t *Tab) forgetRows() {
	t.publisher.out.Wiped = true
	t.sources.Reload(true)
	t.dropUnstoredRows()
	t.replica.ForgetAll()
	// Another tab may have saved a copy since, whose Parts are about to go.
	t.writer.commands = append(t.writer.commands, command{op: &replica.Evict{}})
}

// storeSignOut begins to delete the copies and rewrite the log, if that is due. Each tab does, since it may have been storing some.
func (t *Tab) storeSignOut() bool {
	s := &t.signOut
	if s.due && t.journal.Position == 0 {
		t.signOutStored(nil) // the whole store has gone since
	} else if s.due {
		t.journal.DropParts(nil, func(err error) {
			if err == nil {
				t.compact(nil)
			} else {
				t.signOutStored(err)
			}
		})
	}
	return s.due
}

// signOutStored follows each compaction that leaves no rows.
func (t *Tab) signOutStored(err error) {
	s := &t.signOut
	if !s.due || errors.Is(err, ErrStale) {
		return
	}
	var failure *Failure
	if err != nil {
		failure = &Failure{Code: CodeStorage, Message: "The stored rows could not be wiped (" + err.Error() + "). Try again, or reset without keepUnsent."}
	}
	for _, ticket := range s.tickets {
		t.waiters.Finish(ticket, failure)
	}
	s.due, s.tickets = false, nil
}
