package sim

import (
	"maps"
	"slices"
	"strconv"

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

func (t *tab) screen() table {
	rows := table{}
	for id, row := range t.Rows {
		rows[id] = fake.RowOf(row.Row)
	}
	return rows
}

// certainRows leaves out those where an answer and a list may cross, so that tabs differ until the next list.
func (t *tab) certainRows() table {
	rows := t.screen()
	maps.DeleteFunc(rows, func(id outbox.RowID, _ fake.Row) bool { return t.account.server.doubtful[id] })
	return rows
}

// checkAgreement compares the tabs that have caught up with the model, and with each other.
func (w *world) checkAgreement() {
	for _, a := range w.accounts {
		var first *tab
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
			if first == nil {
				first = t
			} else if !a.lostRows {
				w.seen["screens compared"]++
				wantSameRows("tabs agree", first, first.certainRows(), t, t.certainRows())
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

// checkNoFlicker wants a write, once shown, to stay on screen on its way to confirmed.
func (t *tab) checkNoFlicker(update outbox.CollectionUpdate) {
	a := t.account
	for _, shown := range update.Rows {
		id := outbox.RowID{Collection: update.Collection, Key: shown.Key}
		before := t.lastShown[id]
		t.lastShown[id] = fake.RowOf(shown.Row)
		// These may cost a tab its Replica.
		if a.resetAsked || a.cleared || a.lostRows || t.world.switches > 1 || t.world.version > 1 || before == nil {
			continue
		}
		inserts, upset := 0, false
		for _, x := range a.writes {
			if serverID(x.row) == serverID(id) {
				// A write whose commit got no answer is rolled back in the Update that reports it as lost.
				mayBeLost := x.state == unsaved && t.unsure
				upset = upset || x.op == fold.Delete || x.hasFailed || x.state == rolledBack || mayBeLost
				if x.op == fold.Insert {
					inserts++
				}
			}
		}
		// Until the reply is in, only lists speak of the server's key, and the last to arrive wins.
		if upset || inserts > 1 || a.isUnannounced(id.Key) || a.server.doubtful[serverID(id)] {
			continue
		}
		after := fake.RowOf(shown.Row)
		if after == nil && isTemp(id.Key) {
			after = fake.RowOf(t.Rows[serverID(id)].Row)
		}
		for field := range before {
			if _, stays := after[field]; !stays && isMark(field) && !t.isYetToRead(field) {
				violated("no flicker", "%v showed %v, and then %v", t, before, after)
			}
		}
	}
}

// isYetToRead tells whether a tab knows of a write only from a list, which ran ahead of its reading of the log.
func (t *tab) isYetToRead(mark string) bool {
	return t.account.has(func(x *write) bool {
		return "w"+strconv.Itoa(x.number) == mark && x.storedAt > t.last.commits && !t.awaits(x)
	})
}

func (t *tab) checkFinalScreen() {
	w, a := t.world, t.account
	got, want := t.screen(), maps.Clone(a.server.rows)
	for _, rows := range []table{got, want} {
		// Only a full list corrects a stale answer, or a guess at what a tab of another version sent.
		for id, row := range rows {
			if id.Collection == w.incremental && w.version > 1 {
				rows[id] = row.With(fake.Row{"shape": ""})
			}
		}
		maps.DeleteFunc(rows, func(id outbox.RowID, _ fake.Row) bool {
			return id.Collection == w.incremental && !isTemp(id.Key) && (a.server.doubtful[id] || t.Config.Version < w.version)
		})
	}
	wantSameRows("screens end as the server", t, got, "the server", want)
}
