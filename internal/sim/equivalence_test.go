package sim

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// writeRelatedRows makes only writes that a server with foreign keys and unique names would accept
// one by one. However they are folded, batched and run in parallel, and whatever
// replies are lost, it must refuse none and end with the same rows.
func writeRelatedRows(w *world) {
	a, oneByOne := w.accounts[0], table{}
	claims, lastFreed := map[string]*write{}, ""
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
		if x.row.Collection == items && x.op != fold.Delete && lastFreed != "" {
			x.value["name"] = lastFreed
		}
		if !a.mayTake(x, claims) || oneByOne.holderOf(x.value["name"]) != "" {
			x.value["name"] = "own" + strconv.Itoa(x.number)
		}
		name := oneByOne[x.row]["name"]
		if !early && oneByOne.apply(x.op, serverID(x.row), withServerKeys(x.value)) == 0 {
			if x.value["name"] != "" {
				claims[x.value["name"]] = x
			}
			if name != "" && oneByOne.holderOf(name) == "" {
				x.freesName, lastFreed = true, name
			}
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
		if !x.wentThrough() || x.threw && x.refusedWith != statusNameTaken {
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

// mayTake tells whether a write may take the name that it asks for. One that another row has had needs the
// write that frees it to go first, which no value shows. A second try sees to that, but there is none after
// a lost reply, and it can mend neither being overtaken nor a Fold that both frees a name and takes one.
func (a *account) mayTake(x *write, claims map[string]*write) bool {
	earlier := claims[x.value["name"]]
	foldFrees := a.has(func(y *write) bool { return y.row == x.row && y.freesName && !y.wentThrough() })
	return earlier == nil || a.world.odds[lostRequests] == 0 && earlier.wentThrough() && !foldFrees
}

func (a *account) isUnannounced(key string) bool {
	return a.has(func(x *write) bool { return isTemp(x.row.Key) && serverKey(x.row.Key) == key }) && a.aliasAt(key) == 0
}

func TestRelatedWritesEndAsIfSentOneByOne(t *testing.T) {
	wantSeen(t, runSeeds(t, *seedCount/4, writeRelatedRows), "folded", "cancelled", "batch", "flown again", "answered 400")
}
