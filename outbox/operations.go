package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/adoption"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/conflict"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wipe"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func newOperation(kind int) wire.Operation {
	if op := ledger.NewOperation(kind); op != nil {
		return op
	}
	if op := mend.NewOperation(kind); op != nil {
		return op
	}
	if op := adoption.NewOperation(kind); op != nil {
		return op
	}
	switch kind {
	case wire.KindWipe:
		return &wipe.Mark{}
	case wire.KindResolve:
		return &conflict.Resolve{}
	}
	return replica.NewOperation(kind)
}

// answerAdded follows the storing of a command whose operation is not the ledger's own.
func (t *Tab) answerAdded(c command) {
	switch op := c.op.(type) {
	case *adoption.Adopt:
		t.visits.waiting = append(t.visits.waiting, visit{op: op.Next()})
		t.waiters.Finish(c.ticket, nil)
	case *mend.Correct:
		t.waiters.Finish(c.ticket, op.Refusal)
	case *mend.Undo:
		done := Done{Ticket: c.ticket}
		if op.Undone {
			done.Dropped = len(op.IDs)
		}
		t.waiters.Done = append(t.waiters.Done, done)
	case *wipe.Mark:
		t.signOut.tickets = append(t.signOut.tickets, c.ticket)
	default:
		t.waiters.Finish(c.ticket, nil)
	}
}
