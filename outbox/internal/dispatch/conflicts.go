package dispatch

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/conflict"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func (d *Drainer) newGate() *conflict.Gate {
	handlerOf := func(e *ledger.Entry) call.Handler {
		handler, _ := call.HandlerFor(d.Handlers, e)
		return handler
	}
	sealOf := func(head *ledger.Entry) ledger.Seal {
		seal, _, _ := d.sealRun(head, handlerOf(head), new(entry.Set))
		return seal
	}
	store := func(op *conflict.Resolve, blamed wire.ID) {
		failing := []Failed{{blamed, d.Ledger.Entries[op.Seal.Members[0]]}}
		d.backlog = append(d.backlog, backlogged{op: op, work: 1, failing: failing})
	}
	return conflict.NewGate(conflict.Env{
		Ledger: d.Ledger, Timers: d.Timers, NewID: d.NewID, Out: &d.out.Conflicts,
		HandlerOf: handlerOf, SealOf: sealOf, Store: store, Release: d.consider,
		MayRead: func() bool { return d.IsOnline() && d.MayStart() },
		HasLed:  func() bool { return d.Confirmed },
	})
}

// awaitsRead tells whether an edit waits to be compared with the server's row. It is then considered again when that ends.
func (d *Drainer) awaitsRead(e *ledger.Entry) bool { return d.Gate.Holds(e, d.breaker.IsOpen()) }

// keepConflicts changes the judgements of the Flights that may have met a conflict, and reports whether there are any.
func (d *Drainer) keepConflicts(r *request, judgements []judge.Judgement) bool {
	tries := make([]conflict.Try, len(r.flights))
	for i, id := range r.flights {
		tries[i] = conflict.Try{Flight: d.pendingFlight(id), Problem: r.resultFor(i).Problem, Judgement: &judgements[i]}
	}
	return d.Gate.Tried(tries, r.reply.Problem != nil)
}

// ReadFailed takes the answer to a Read that found out nothing. No write is tried meanwhile, so it stands in for one.
func (d *Drainer) ReadFailed(id wire.ID, problem *model.Problem) {
	if !d.Gate.ReadFailed(id) {
		return
	}
	op := d.newSettle()
	op.Blocked = max(judge.BlockedBy(problem), model.BlockedUnreachable)
	if op.Blocked != d.Ledger.Blocked {
		d.backlog = append(d.backlog, backlogged{op: op})
	}
	if op.Blocked == model.BlockedUnauthorized {
		d.unauthorized(d.requests + 1)
	}
}
