package waiters_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func newWaiters() (*waiters.Waiters, *ledger.Ledger) {
	l, n := ledger.New(fake.Values{}, 1), 0
	newID := func() wire.ID {
		n++
		return wire.ID{byte(n >> 8), byte(n)}
	}
	return waiters.New(l, newID, func([]model.Write) {}), l
}

func write(op fold.Op, key string, value fake.Row) model.Draft {
	return fake.Draft(op, model.RowID{Collection: "todos", Key: fake.Key(key)}, value)
}

func submit(w *waiters.Waiters, ticket waiters.Ticket, drafts ...model.Draft) {
	w.Submit(&waiters.Transaction{Ticket: ticket, Drafts: drafts}, 0, func(*ledger.Entry) {})
}

func answers(w *waiters.Waiters) map[waiters.Ticket]model.Code {
	codes := map[waiters.Ticket]model.Code{}
	for _, done := range w.TakeDone(100) {
		codes[done.Ticket] = ""
		if done.Failure != nil {
			codes[done.Ticket] = done.Failure.Code
		}
	}
	return codes
}

func TestEachTicketIsAnsweredOnceWhateverBecomesOfItsCommit(t *testing.T) {
	shapes := []model.Draft{write(fold.Insert, "a", fake.Row{}), write(fold.Update, "a", fake.Row{}), write(fold.Delete, "b", nil), {}}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, _ := newWaiters()
		var taken []*ledger.Entry
		var made, answered []waiters.Ticket
		for step := range 200 {
			switch choice := random.IntN(9); {
			case choice < 3:
				made = append(made, waiters.Ticket(step+1))
				from := random.IntN(len(shapes))
				submit(w, made[len(made)-1], shapes[from:min(from+random.IntN(3), len(shapes))]...)
			case choice == 3 && taken != nil: // stored or not, and perhaps for the second time
				w.Resolve(taken[random.IntN(len(taken))].ID, nil)
			case w.Sending != nil && choice == 4:
				w.PutBack()
			case w.Sending != nil && choice == 5:
				w.RefuseSending(waiters.LostFailure)
			case w.Sending != nil:
				w.Saved(uint64(step))
			case len(w.Unsaved) == 0:
			case choice == 4:
				w.RefuseFirst(waiters.LostFailure)
			default:
				entries, _ := w.Take(3, 1)
				taken = append(taken, entries...)
			}
			var unsaved []wire.ID
			w.EachUnsaved(func(e *ledger.Entry) { unsaved = append(unsaved, e.ID) })
			if len(unsaved) != w.Unstored || !slices.IsSortedFunc(unsaved, wire.ID.Compare) {
				t.Fatalf("seed %d, step %d: Unstored is %d, for %v", seed, step, w.Unstored, unsaved)
			}
		}
		w.PutBack()
		w.RefuseUnsaved(waiters.ResetFailure)
		w.Release(waiters.ResetFailure)
		for _, done := range w.TakeDone(1000) {
			answered = append(answered, done.Ticket)
		}
		slices.Sort(answered)
		if !slices.Equal(answered, made) {
			t.Fatalf("seed %d: answered %v of %v", seed, answered, made)
		}
	}
}

func TestATransactionIsNotSplitAndEndsWithItsLastEntryAndFirstFailure(t *testing.T) {
	w, _ := newWaiters()
	draft := write(fold.Delete, "a", nil)
	submit(w, 1, draft, draft, draft)
	submit(w, 2, draft)
	entries, _ := w.Take(2, 1)
	w.Saved(1)
	if saved := w.TakeSaved(); len(entries) != 3 || !slices.Equal(saved, []waiters.Ticket{1}) {
		t.Fatalf("saved %d Entries, of %v", len(entries), saved)
	}
	w.Resolve(entries[2].ID, waiters.LostFailure)
	w.Resolve(entries[0].ID, waiters.ResetFailure)
	early := answers(w)
	w.Resolve(entries[1].ID, nil)
	if got := answers(w); len(early) > 0 || got[1] != model.CodeLost {
		t.Errorf("answered %v, and after the last Entry %v", early, got)
	}
}

func TestARefusedInsertTakesAlongWhatNeedsIt(t *testing.T) {
	w, _ := newWaiters()
	submit(w, 1, write(fold.Insert, "list", fake.Row{}))
	submit(w, 2, write(fold.Insert, "other", fake.Row{}))
	submit(w, 3, write(fold.Insert, "item", fake.Row{"in": fake.Key("list")}))
	submit(w, 4, write(fold.Update, "item", fake.Row{}))
	w.RefuseFirst(waiters.LostFailure)
	want := map[waiters.Ticket]model.Code{1: model.CodeLost, 3: model.CodeDependency, 4: model.CodeDependency}
	if got := answers(w); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAfterASnapshotTheLedgerTellsHowEachEntryEnded(t *testing.T) {
	for damaged, gone := range map[bool]model.Code{false: "", true: model.CodeLost} {
		w, l := newWaiters()
		for i, key := range []string{"queued", "discarded", "gone"} {
			submit(w, waiters.Ticket(i+1), write(fold.Delete, key, nil))
		}
		entries, _ := w.Take(3, 1)
		w.Saved(1)
		h := &wire.Header{Format: wire.Format, Version: 1, Seq: 1}
		l.Apply(&ledger.Enqueue{Entries: entries[:2]}, h)
		l.Apply(&ledger.Discard{IDs: []wire.ID{entries[1].ID}}, h)
		w.ResolveFromLedger(damaged)
		if got, want := answers(w), (map[waiters.Ticket]model.Code{2: model.CodeDiscarded, 3: gone}); !maps.Equal(got, want) {
			t.Errorf("with damage %v: got %v, want %v", damaged, got, want)
		}
	}
}
