package sim

import (
	"maps"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// caughtUp tells whether a tab has read the whole log, and has nothing more to store.
func (t *tab) caughtUp() bool {
	return t.Status.Ready && !t.Busy && !t.Hung && !t.closing && !t.suspended && t.last.ok && t.last.commits == t.account.commits &&
		!t.account.has(func(x *write) bool { return x.state == unsaved && t.awaits(x) })
}

func (t *tab) awaits(x *write) bool {
	for _, waiter := range t.waiters {
		if slices.Contains(waiter.writes, x) {
			return true
		}
	}
	return false
}

// checkAgreement compares the tabs that have caught up with the model, and with their sources.
func (w *world) checkAgreement() {
	for _, a := range w.accounts {
		for _, t := range w.tabs {
			if t.account != a || !t.caughtUp() {
				continue
			}
			if t.checkEntries(); !a.mixedUp && w.current == a {
				t.checkOwnRows()
			}
			if t.Config.Version != w.version || t.last.otherUser || t.fetchedAsOther {
				continue
			}
			t.checkUnsentRows()
			if !a.mixedUp {
				t.checkSourceRows()
				t.checkDeliveredRows()
				t.checkNoTwins()
			}
		}
	}
}

func (t *tab) checkEntries() {
	a := t.account
	var want outbox.Status
	for _, x := range a.writes {
		switch {
		case x.state == failed:
			want.Failed++
		case x.flying && !t.last.otherUser:
			want.InFlight++
		case x.state == queued:
			want.Pending++
		}
		view, listed := t.Entries[x.id]
		if listed != x.isStored() || listed && (view.Failed != (x.state == failed) || view.Order != x.order || view.Key != a.auditor.entries[x.id].Key) {
			violated("tabs agree", "%v lists %v as %+v", t, x, view)
		}
	}
	if got := t.Status; got.Pending != want.Pending || got.InFlight != want.InFlight || got.Failed != want.Failed {
		violated("tabs agree", "%v counts %+v, not %+v", t, got, want)
	}
}

// checkUnsentRows wants each unsent write on screen, and no other row marked as pending.
func (t *tab) checkUnsentRows() {
	a := t.account
	unsent := map[outbox.RowID][]*write{}
	for _, x := range a.inState(queued) {
		row := x.row
		if a.resetAsked || a.cleared || x.version != t.Config.Version && t.refusedWrites {
			return // the model keeps neither which temp ids a new store knows, nor which migrations are stored
		}
		if a.aliasAt(row.Key) != 0 {
			row = serverID(row)
		}
		unsent[row] = append(unsent[row], x)
	}
	for id, shown := range t.Rows {
		if shown.Pending != (unsent[id] != nil) {
			violated("unsent writes are shown", "%v shows %v with %v unsent", t, shown, unsent[id])
		}
	}
	for id, writes := range unsent {
		shown := withServerKeys(fake.RowOf(t.Rows[id].Row))
		want := shown
		for _, x := range writes {
			switch {
			case x.op != fold.Update:
				want = withServerKeys(x.value)
			case want != nil:
				want = want.With(withServerKeys(x.value))
			}
		}
		if want != nil && shown != nil {
			want["shape"] = shown["shape"]
		}
		if !maps.Equal(shown, want) {
			violated("unsent writes are shown", "%v shows %v with %v unsent", t, shown, writes)
		}
	}
}

func (t *tab) checkNoWaiters() {
	for _, ticket := range slices.Sorted(maps.Keys(t.waiters)) {
		violated("no waiter hangs", "%v still waits for %s #%d %v", t, t.waiters[ticket].call, ticket, t.waiters[ticket].writes)
	}
}
