package listing_test

import (
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func TestAnEntryIsListedAgainWhenItsReasonChanges(t *testing.T) {
	a, b, f := wire.ID{1}, wire.ID{2}, wire.ID{9}
	settle := func(r ledger.Result) ledger.Operation {
		r.Flight = f
		return &ledger.Settle{Results: []ledger.Result{r}}
	}
	for name, ops := range map[string][]ledger.Operation{
		"sealed ahead": {
			enqueue(a, fold.Insert, "todos", "a", fake.Row{}),
			enqueue(b, fold.Update, "todos", "a", fake.Row{}),
			&ledger.Launch{Ahead: true, Seals: []ledger.Seal{{ID: f, Members: []wire.ID{a, b}}}},
		},
		"reopened": {
			enqueue(a, fold.Insert, "todos", "temp_a", fake.Row{}),
			enqueue(b, fold.Insert, "todos", "temp_b", fake.Row{}),
			&ledger.Launch{Seals: []ledger.Seal{{ID: f, Members: []wire.ID{a}}}},
			settle(ledger.Result{Outcome: model.OutcomeHeld, Failing: true}),
			settle(ledger.Result{Outcome: model.OutcomeOvertook, Failure: &model.Failure{}}),
		},
	} {
		w := newWatcher()
		for _, op := range ops {
			w.apply(op)
			w.catchUp()
		}
		fresh, _, _ := newListing(w.Ledger).TakeSlice()
		if got, want := w.views[b].Reason, fresh[1].Reason; got != want {
			t.Errorf("%s: published %q, fresh %q", name, got, want)
		}
	}
}
