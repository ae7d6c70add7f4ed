package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
)

// A fault is something that a seed may let go wrong.
type fault int

const (
	crashes fault = iota
	hangs
	slowHops
	lostMessages
	lostRequests
	refusals
	handlerBugs
	storeErrors
	quotaErrors
	unsureCommits
	resets
	clearedData
	userSwitches
	upgrades
	missingHandlers
	outages
	otherDevices
	poisonedWrites
	hungHandlers
	stalledStores
	clockSteps
	lateWasm
	workers
	faultCount
)

// usualOdds is how often each fault strikes when it has the chance.
var usualOdds = [faultCount]float64{
	crashes: 0.004, hangs: 0.008, slowHops: 0.03, lostMessages: 0.5, lostRequests: 0.15, refusals: 0.12,
	handlerBugs: 0.06, storeErrors: 0.06, quotaErrors: 0.08, unsureCommits: 0.06, resets: 0.4, clearedData: 0.15,
	userSwitches: 0.5, upgrades: 0.3, missingHandlers: 0.3, outages: 0.5, otherDevices: 0.1,
	poisonedWrites: 0.05, hungHandlers: 0.02, stalledStores: 0.004, clockSteps: 0.05, lateWasm: 0.2, workers: 0.05,
}

// A world is one seed's run.
type world struct {
	*fake.Browser
	odds     [faultCount]float64
	accounts []*account
	tabs     []*tab
	opened   int
	writes   int

	version    uint64
	batchSizes map[string]int
	kinds      map[string]sourceKind
	current    *account // whose claim is the latest, if any
	switches   int
	switchedAt time.Duration

	leavesPreviews bool

	// seen counts what the run came across, to show that the seeds reach it.
	seen  map[string]int
	trace func(string)
}

func newWorld(seed uint64, trace func(string)) *world {
	w := &world{Browser: fake.NewBrowser(seed), version: 1, batchSizes: map[string]int{}, kinds: map[string]sourceKind{}, seen: map[string]int{}, trace: trace}
	for _, collection := range collections {
		w.batchSizes[collection] = pick(w, []int{0, 0, 2, 5})
		w.kinds[collection] = pick(w, []sourceKind{listing, polling, pushing, onDemand})
	}
	for _, user := range []string{"ann", "bob"} {
		w.accounts = append(w.accounts, newAccount(w, user))
	}
	w.Latency = w.hop
	w.DropsMessage = func() bool { return w.strikes(lostMessages) }
	w.BeforeTask = w.interrupt
	return w
}

// chooseFaults leaves out about half, since one fault can hide what another would bring out.
func (w *world) chooseFaults() {
	for f, odds := range usualOdds {
		w.odds[f] = odds * pick(w, []float64{0, 0, 0, 1, 1, 3})
	}
}

func (w *world) strikes(f fault) bool { return w.odds[f] > 0 && w.Rand.Float64() < w.odds[f] }

// trueTime never steps back.
func (w *world) trueTime() time.Time { return w.Now().Add(-w.Skew) }

func (w *world) oneIn(n int) bool { return w.Rand.IntN(n) == 0 }

func pick[T any](w *world, choices []T) T { return choices[w.Rand.IntN(len(choices))] }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.Rand.Int64N(int64(limit)))
}

func (w *world) hop() time.Duration {
	if w.strikes(slowHops) {
		return w.upTo(pick(w, []time.Duration{50 * time.Millisecond, time.Second, 4 * time.Second}))
	}
	return w.upTo(3 * time.Millisecond)
}

// interrupt may crash or hang a page between any two of its steps.
func (w *world) interrupt(page *fake.Page) {
	crash, hang := w.strikes(crashes), w.strikes(hangs)
	if !crash && !hang {
		return
	}
	t := w.tabs[slices.IndexFunc(w.tabs, func(t *tab) bool { return t.Page == page })]
	if crash {
		t.crash()
	} else {
		t.hang()
	}
}

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		w.trace(fmt.Sprintf("%10.3fms ", float64(w.Elapsed())/1e6) + fmt.Sprintf(format, args...))
	}
}

// A violation is a broken invariant. It ends the run.
type violation struct{ invariant, detail string }

func (v violation) Error() string { return v.invariant + ": " + v.detail }

func violated(invariant, format string, args ...any) {
	panic(violation{invariant, fmt.Sprintf(format, args...)})
}
