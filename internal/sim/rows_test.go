package sim

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// What a tab must show of the rows below its unsent writes.

func (t *tab) screen() table {
	rows := table{}
	for id, row := range t.Rows {
		rows[id] = fake.RowOf(row.Row)
	}
	return rows
}

// mark is the field that only this write sets.
func (x *write) mark() string { return "w" + strconv.Itoa(x.number) }

// writesTo returns the writes to a row, under either of its keys.
func (a *account) writesTo(id outbox.RowID) (writes []*write) {
	temp, server := tempID(id), serverID(id)
	for _, x := range a.writes {
		if x.row == temp || x.row == server {
			writes = append(writes, x)
		}
	}
	return writes
}

// mayLackRow tells whether a store that failed may have cost a row's stored copy, and no source has made up for that yet.
func (t *tab) mayLackRow(id outbox.RowID) bool {
	_, answered := t.sources[id.Collection].answeredAt(serverKey(id.Key))
	return !answered && t.account.storeHasFailed
}

// checkSourceRows wants each row as its source has it, unless a write is yet to be sent or was delivered after it asked.
func (t *tab) checkSourceRows() {
	screen := t.screen()
	for _, collection := range collections {
		s := t.sources[collection]
		if s == nil {
			continue
		}
		for _, key := range slices.Concat(keysOf(screen, collection), keysOf(s.rows, collection)) {
			id := s.id(key)
			askedAt, answered := s.answeredAt(serverKey(key))
			if s.kind == onDemand && s.rows[serverID(id)] == nil {
				// No list has the row, so the tab cannot know which subset it would be in.
				askedAt, answered = min(s.askedAt[subsets[0]], s.askedAt[subsets[1]]), len(s.askedAt) == len(subsets)
			}
			isOnTop := func(x *write) bool {
				return x.state == unsaved || x.state == queued || x.state == delivered && x.goneAt > askedAt
			}
			if !answered || slices.ContainsFunc(t.account.writesTo(id), isOnTop) {
				continue
			}
			t.world.seen["rows compared with their source"]++
			if !maps.Equal(screen[id], s.rows[id]) {
				violated("wrapping changes no read", "%v shows %v as %v, and its source has %v", t, id, screen[id], s.rows[id])
			}
		}
	}
}

// checkDeliveredRows wants each delivery that a tab has read on its screen, whatever lists and pushes have crossed it.
func (t *tab) checkDeliveredRows() {
	a := t.account
	for _, x := range a.writes {
		id := serverID(x.row)
		if x.state != delivered || x.goneAt > t.commitsRead || x.goneAt < a.wipedAt || x.version != t.Config.Version {
			continue
		}
		if t.mayLackRow(id) {
			continue
		}
		_, answered := t.sources[id.Collection].answeredAt(id.Key)
		shown := fake.RowOf(t.Rows[id].Row)
		replaces := func(y *write) bool {
			return y != x && y.op != fold.Update && (y.op == fold.Delete || x.op == fold.Delete || y.state != delivered)
		}
		_, hasMark := shown[x.mark()]
		switch {
		case slices.ContainsFunc(a.writesTo(id), replaces):
		case x.op == fold.Delete && shown != nil, x.op != fold.Delete && !hasMark && (shown != nil || answered):
			violated("delivered writes show", "%v shows %v after %v", t, shown, x)
		default:
			t.world.seen["deliveries found on screen"]++
		}
	}
}

// checkNoFlicker wants a write, once shown, to stay on screen on its way to confirmed.
func (t *tab) checkNoFlicker(update outbox.CollectionUpdate) {
	a := t.account
	for _, shown := range update.Rows {
		id := outbox.RowID{Collection: update.Source, Key: shown.Key}
		before := t.lastShown[id]
		t.lastShown[id] = fake.RowOf(shown.Row)
		// After these a tab starts again from the stored copy, which may be older or gone.
		if a.resetAsked || a.cleared || t.world.switches > 1 || t.world.version > 1 || before == nil {
			continue
		}
		if t.mayLackRow(id) {
			continue
		}
		writes := a.writesTo(id)
		inserts := 0
		upsets := func(x *write) bool {
			if x.op == fold.Insert {
				inserts++
			}
			// A write that is not known to be stored is rolled back in the Update that reports that.
			mayBeRefused := t.refusedWrites && (x.state == unsaved || x.storedAt > t.commitsRead)
			return inserts > 1 || x.op == fold.Delete || x.hasFailed || x.forced || x.state == rolledBack || mayBeRefused
		}
		if slices.ContainsFunc(writes, upsets) {
			continue
		}
		// A row may move between its temp id and the server's key.
		after := fake.RowOf(shown.Row)
		for _, other := range []outbox.RowID{serverID(id), tempID(id)} {
			if after == nil {
				after = fake.RowOf(t.Rows[other].Row)
			}
		}
		for _, x := range writes {
			_, was := before[x.mark()]
			_, stays := after[x.mark()]
			// A list may run ahead of the tab's reading of the log.
			isYetToRead := x.storedAt > t.commitsRead && !t.awaits(x)
			if was && !stays && !isYetToRead {
				violated("no flicker", "%v showed %v, and then %v", t, before, after)
			}
		}
	}
}

// checkNoTwins wants a row whose reply is awaited on screen once, unless it has changed since it was inserted.
func (t *tab) checkNoTwins() {
	for _, x := range t.account.inState(queued) {
		twin := fake.RowOf(t.Rows[serverID(x.row)].Row)
		if !x.isNumbered() || twin == nil || t.Rows[x.row].Row == nil || x.retried || t.world.version > 1 || len(x.mates) != 1 {
			continue
		}
		if twin["text"] == x.value["text"] && len(t.account.writesTo(x.row)) == 1 {
			violated("one row", "%v shows %v twice", t, x)
		}
	}
}

func (t *tab) checkFinalScreen() {
	wantSameRows("screens end as the server", t, t.screen(), "the server", t.account.server.rows)
}
