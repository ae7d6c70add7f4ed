package listing_test

import (
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/listing"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A watcher keeps what a Listing has published.
type watcher struct {
	*listing.Listing
	views map[wire.ID]listing.EntryView
}

func newListing(l *ledger.Ledger) *listing.Listing {
	li := &listing.Listing{Ledger: l, Version: 1, CanSend: func(e *ledger.Entry) bool { return e.Writes[0].Collection == "todos" }}
	li.Watch(true)
	return li
}

func newWatcher() *watcher {
	w := &watcher{newListing(ledger.New(fake.Values{}, 1)), map[wire.ID]listing.EntryView{}}
	w.apply(&ledger.Lead{})
	return w
}

func (w *watcher) apply(op ledger.Operation) {
	for _, ev := range w.Ledger.Apply(op, &wire.Header{Format: wire.Format, Version: 1, Term: 1, Seq: 1}) {
		w.Observe(&ev)
	}
}

func (w *watcher) catchUp() {
	views, removed, _ := w.TakeSlice()
	for _, view := range views {
		w.views[view.ID] = view
	}
	for _, id := range removed {
		delete(w.views, id)
	}
}

func enqueue(id wire.ID, op fold.Op, collection, key string, value fake.Row) ledger.Operation {
	draft := fake.Draft(op, model.RowID{Collection: collection, Key: fake.Key(key)}, value)
	return &ledger.Enqueue{Entries: []*ledger.Entry{entry.New(draft, id, 0)}}
}

func TestWhatIsPublishedAddsUpToAFreshListing(t *testing.T) {
	parent, child, note, flight := wire.ID{1}, wire.ID{2}, wire.ID{3}, wire.ID{100}
	settle := func(result ledger.Result) ledger.Operation {
		result.Flight = flight
		return &ledger.Settle{Results: []ledger.Result{result}}
	}
	launch := func() ledger.Operation {
		return &ledger.Launch{Seals: []ledger.Seal{{ID: flight, Members: []wire.ID{parent}}}}
	}
	w := newWatcher()
	for step, c := range []struct {
		op   ledger.Operation
		want string // the Reasons, in order
	}{
		{enqueue(parent, fold.Insert, "todos", "temp_a", fake.Row{}), "queued"},
		{enqueue(child, fold.Insert, "todos", "b", fake.Row{"parent": fake.Key("temp_a")}), "queued,order"},
		{enqueue(note, fold.Delete, "notes", "c", nil), "queued,order,no-handler"},
		{launch(), ",order,no-handler"},
		{settle(ledger.Result{Outcome: model.OutcomeHeld, NextTryAt: 5}), "back-off,order,no-handler"},
		{settle(ledger.Result{Outcome: model.OutcomeRefused, Failure: &model.Failure{}}), ",,no-handler"},
		{&ledger.Retry{IDs: []wire.ID{parent}}, "no-handler,queued,order"},
		{&ledger.Discard{IDs: []wire.ID{note}}, "queued,order"},
		{launch(), ",order"},
		{settle(ledger.Result{Stored: model.StoredRow{Key: "7", Row: fake.Row{}}}), "queued"},
	} {
		w.apply(c.op)
		w.catchUp()
		fresh, _, _ := newListing(w.Ledger).TakeSlice()
		var reasons []string
		for _, view := range fresh {
			reasons = append(reasons, string(view.Reason))
			if !reflect.DeepEqual(w.views[view.ID], view) {
				t.Errorf("step %d: published %+v, want %+v", step, w.views[view.ID], view)
			}
		}
		if got := strings.Join(reasons, ","); got != c.want || len(w.views) != len(fresh) {
			t.Errorf("step %d: %d Entries with Reasons %q, want %q", step, len(w.views), got, c.want)
		}
	}
}

func TestANewSituationChangesTheReasonAndTheSameOneNothing(t *testing.T) {
	w, offline := newWatcher(), listing.Situation{Blocked: model.BlockedOffline}
	w.apply(enqueue(wire.ID{1}, fold.Delete, "todos", "a", nil))
	w.catchUp()
	w.Follow(offline)
	w.catchUp()
	w.Follow(offline)
	if got := w.views[wire.ID{1}].Reason; got != "offline" || w.HasMore() {
		t.Errorf("the Reason is %q, and HasMore is %v", got, w.HasMore())
	}
}

func TestALongListComesInSlicesAndCatchesUpOnce(t *testing.T) {
	w := newWatcher()
	for n := range 501 {
		w.apply(enqueue(wire.ID{byte(n >> 8), byte(n)}, fold.Delete, "todos", strconv.Itoa(n), nil))
	}
	for i, want := range []int{500, 1, 0} {
		if views, _, caughtUp := w.TakeSlice(); len(views) != want || caughtUp != (i == 1) {
			t.Errorf("slice %d has %d Entries, and caughtUp is %v", i, len(views), caughtUp)
		}
	}
}
