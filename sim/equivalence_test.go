package sim

import (
	"slices"
	"testing"
	"time"
)

// writeRelatedRows makes only writes that a server with foreign keys would accept
// one by one. However they are folded, batched and run in parallel, and whatever
// replies are lost, it must refuse none and end with the same rows.
func writeRelatedRows(w *world) {
	a, oneByOne := w.accounts[0], table{}
	for range 1 + w.Rand.IntN(3) {
		w.open(a, w.version)
	}
	w.odds[lostRequests] = pick(w, []float64{0, usualOdds[lostRequests]})
	w.odds[outages] = pick(w, []float64{0.3, 0.9})
	for range 60 {
		t := pick(w, w.tabs)
		if w.oneIn(6) {
			online := !w.strikes(outages)
			for _, t := range w.tabs {
				t.setOnline(online)
			}
		}
		// A user sees the earlier writes before making the next.
		w.Until(time.Minute, func() bool { return !slices.ContainsFunc(w.tabs, func(t *tab) bool { return !t.caughtUp() }) })
		x := t.invent()
		// A list can show a row under the server's key before the reply has said whose it is.
		early := slices.ContainsFunc(append(x.value.Keys(), x.row.Key), a.isUnannounced)
		if !early && oneByOne.apply(x.op, serverID(x.row), withServerKeys(x.value)) == 0 {
			t.submit(x)
		}
		w.Advance(w.upTo(pick(w, []time.Duration{time.Millisecond, 40 * time.Millisecond})))
	}

	w.odds = [faultCount]float64{}
	for _, t := range w.tabs {
		t.setOnline(true)
	}
	w.Until(time.Hour, func() bool { return !a.has(func(x *write) bool { return x.state == unsaved || x.state == queued }) })
	for _, x := range a.writes {
		if !x.wentThrough() || x.threw {
			violated("nothing is refused", "%v", x)
		}
	}
	wantSameRows("same rows as one by one", "the server", a.server.rows, "its twin", oneByOne)
	// Sources refetch only when the Tab asks them to.
	w.Advance(10 * time.Second)
	for _, t := range w.tabs {
		t.checkNoWaiters()
		wantSameRows("screens end as the server", t, t.screen(), "the server", oneByOne)
	}
}

func (a *account) isUnannounced(key string) bool {
	return a.has(func(x *write) bool { return isTemp(x.row.Key) && serverKey(x.row.Key) == key }) && a.aliasAt(key) == 0
}

func TestRelatedWritesEndAsIfSentOneByOne(t *testing.T) {
	wantSeen(t, runSeeds(t, *seedCount/4, writeRelatedRows), "folded", "cancelled", "batch", "flown again")
}
