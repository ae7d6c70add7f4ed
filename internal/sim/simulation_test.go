package sim

import (
	"slices"
	"testing"
	"time"
)

// simulate lets faults loose on random use, then stops them and wants all to end well.
func simulate(w *world) {
	w.chooseFaults()
	pauses := []time.Duration{time.Millisecond, time.Millisecond, 10 * time.Millisecond, 10 * time.Millisecond, 50 * time.Millisecond, 500 * time.Millisecond, 4 * time.Second}
	for range 15 + w.Rand.IntN(50) {
		w.act()
		w.Advance(w.upTo(pick(w, pauses)))
		w.checkAgreement()
	}

	w.log("the faults stop")
	w.odds = [faultCount]float64{lostMessages: w.odds[lostMessages]} // all must complete without the Doorbell
	w.awaitCalm()
	for _, t := range w.tabs {
		t.loadWasm()
		t.resume()
		t.setOnline(true)
	}
	for _, a := range w.accounts {
		if len(a.writes) > 0 || slices.ContainsFunc(w.tabs, func(t *tab) bool { return t.account == a }) {
			w.drain(a)
		}
	}
}

func (w *world) awaitCalm() {
	w.Until(5*time.Minute, func() bool { return !slices.ContainsFunc(w.tabs, func(t *tab) bool { return t.Hung || t.Busy }) })
}

// drain brings a user back, in a new tab, and checks where everything ends up.
func (w *world) drain(a *account) {
	w.awaitCalm()
	if at := slices.IndexFunc(w.tabs, func(t *tab) bool { return t.Status.Leader }); at >= 0 && w.oneIn(4) {
		w.log("%v hangs for good", w.tabs[at])
		w.tabs[at].Hang()
		w.tabs = slices.Delete(w.tabs, at, at+1)
	}
	fresh := w.open(a, w.version)
	ours := func() []*tab {
		return slices.DeleteFunc(slices.Clone(w.tabs), func(t *tab) bool { return t.account != a })
	}
	commits := a.commits
	// Writes that can never be delivered must hold up no others. Then the user forces them out.
	passStuck := func() {
		healthyLeft := func() bool {
			if w.current != a {
				fresh.Claim(fresh.await("Claim", nil))
			}
			return a.healthy() != nil || !fresh.caughtUp()
		}
		for round := 0; round == 0 || a.has(func(x *write) bool { return x.state == queued }) && round < 100; round++ {
			for deadline := w.Elapsed() + 5*time.Minute; healthyLeft() && w.Elapsed() < deadline; {
				w.Advance(time.Second)
			}
			if left := a.healthy(); left != nil {
				violated("healthy writes go", "%v are left", left)
			}
			for _, x := range a.inState(queued) {
				if x.isStuck() && !x.behindStuck {
					w.seen["forced out"]++
					fresh.discard(x, true)
				}
			}
			w.Advance(time.Second)
		}
		commits = a.commits
	}
	settle := func() {
		hasStuck := func() bool {
			return a.has(func(x *write) bool { return (x.state == queued || x.state == unsaved) && x.isStuck() })
		}
		if hasStuck() {
			passStuck()
		}
		deadline, mayPass := w.Elapsed()+5*time.Minute, true
		for w.Elapsed() < deadline && (a.has(func(x *write) bool { return x.state == queued }) ||
			slices.ContainsFunc(ours(), func(t *tab) bool { return len(t.waiters) > 0 || t.Busy })) {
			if w.Advance(time.Second); w.current != a {
				fresh.Claim(fresh.await("Claim", nil)) // another user's tab was slow to start
			}
			if mayPass && hasStuck() { // a retry that was on its way to the store has brought one back
				passStuck()
				deadline, mayPass = w.Elapsed()+5*time.Minute, false
			}
			if a.commits-commits > 100+10*len(a.writes) {
				violated("no busy loop", "%d commits for %d writes", a.commits-commits, len(a.writes))
			}
		}
		if stuck := a.inState(queued); stuck != nil {
			for _, x := range stuck {
				w.log("%v is listed as %+v", x, fresh.Entries[x.id])
			}
			violated("the queue drains", "%v are left", stuck)
		}
		for _, t := range ours() {
			t.checkNoWaiters()
		}
	}
	settle()
	for _, x := range fresh.listed(true) {
		if w.oneIn(2) {
			fresh.retry(x)
		}
	}
	w.Advance(time.Second)
	settle()

	// Requests that were given up for lost may still arrive, so the sources have the last word.
	w.Advance(6 * time.Second)
	for _, t := range ours() {
		for _, collection := range collections {
			t.fetch(collection)
		}
	}
	w.Advance(6 * time.Second)
	w.checkAgreement()
	w.checkWorkersEnd(a)
	for _, t := range ours() {
		if !t.closing && !a.mixedUp {
			t.checkFinalScreen()
		}
	}
	commits = a.commits
	if w.Advance(6 * time.Second); a.commits > commits {
		violated("no busy loop", "%d commits with nothing to do", a.commits-commits)
	}
}

func TestSimulation(t *testing.T) {
	wantSeen(t, runSeeds(t, *seedCount, simulate),
		"delivered", "cancelled", "discarded", "folded", "batch", "flown again", "lost reply", "aborted request",
		"failed: rejected", "failed: dependency", "failed: version",
		"told: rejected", "told: dependency", "told: discarded", "told: reset", "told: closed", "told: lost", "told: storage",
		"Compact", "Drop", "Reset", "waiter slept through a compaction", "resumed from a cursor", "pushed",
		"rows compared with their source", "deliveries found on screen", "ReadParts", "DropParts",
		"answered 500", "hung handler", "stalled store", "forced out", "check",
		"saved with no wasm", "sent by a worker", "shift over",
	)
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(10) {
		first, _ := traceOf(seed, simulate)
		if second, _ := traceOf(seed, simulate); !slices.Equal(first, second) {
			t.Errorf("seed %d ran in two ways", seed)
		}
	}
}
