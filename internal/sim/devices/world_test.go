package devices

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var (
	seeds   = flag.Uint64("seeds", 20, "how many seeds to run")
	oneSeed = flag.Uint64("seed", 0, "run only this seed, and print its trace")

	keys   = []string{"1", "2", "3"}
	fields = []string{"x", "y", "z"}
)

// A world is one seed's run. The devices share a Browser only for its clock and its chance.
type world struct {
	*fake.Browser
	server  *server
	devices []*device
	step    int

	policy                          outbox.Policy
	batchSize                       int
	checksVersions, faulty          bool
	atomicBatches, solo, keepFailed bool

	counts    map[string]int
	trace     []string
	violation string
}

func newWorld(seed uint64, counts map[string]int) *world {
	w := &world{Browser: fake.NewBrowser(seed), counts: counts, policy: outbox.PolicyMerge, checksVersions: true, faulty: true}
	w.Latency = func() time.Duration { return time.Duration(1+w.Rand.IntN(4)) * time.Millisecond }
	w.atomicBatches, w.solo, w.keepFailed = w.chance(2), w.chance(3), w.chance(3)
	if w.chance(2) {
		w.policy = outbox.PolicyAsk
	}
	if w.chance(3) {
		w.batchSize = 3
	}
	w.server = &server{world: w, history: map[string][]fake.Row{}, answers: map[outbox.ID]answered{}, applied: map[string]bool{}}
	for _, key := range keys {
		w.server.history[key] = []fake.Row{{"x": "x" + key, "y": "y" + key, "z": "z" + key, "invalid": "no", "version": "0"}}
	}
	return w
}

func (w *world) chance(oneIn int) bool { return w.Rand.IntN(oneIn) == 0 }

func (w *world) logf(format string, args ...any) {
	if *oneSeed != 0 {
		w.trace = append(w.trace, fmt.Sprint(w.Elapsed(), " ", fmt.Sprintf(format, args...)))
	}
}

func (w *world) violate(format string, args ...any) {
	w.logf(format, args...)
	if w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
	}
}

func (w *world) run() {
	for _, name := range []string{"ann", "bob", "cem"} {
		d := &device{world: w, name: name, known: map[string]int{}, wrote: map[string]int{}, saw: map[string]int{}, chose: map[string]bool{}}
		d.open(0)
		d.open(1)
		w.devices = append(w.devices, d)
	}
	pauses := []time.Duration{time.Millisecond, 5 * time.Millisecond, 30 * time.Millisecond, 300 * time.Millisecond, 3 * time.Second}
	for ; w.step < 150 && w.violation == ""; w.step++ {
		w.Advance(pauses[w.Rand.IntN(len(pauses))])
		w.act(w.devices[w.Rand.IntN(len(w.devices))], w.Rand.IntN(2))
	}
	w.faulty = false
	for _, d := range w.devices {
		d.setOffline(false)
	}
	w.Advance(2 * time.Minute)
	for _, d := range w.devices {
		if status := d.tabs[0].Status; status.Pending+status.InFlight > 0 {
			w.violate("%s still has writes to send: %+v", d.name, d.tabs[0].Entries)
		}
	}
}

func (w *world) act(d *device, at int) {
	p := d.tabs[at]
	switch roll := w.Rand.IntN(20); {
	case !p.Status.Ready:
	case roll == 0:
		w.logf("a tab of %s crashes", d.name)
		p.Crash()
		d.open(at)
	case roll < 3:
		d.setOffline(!d.offline)
	case roll < 7:
		d.mend(p)
	default:
		d.edit(p, keys[w.Rand.IntN(len(keys))])
	}
}

func TestNoFieldIsLostUnseen(t *testing.T) {
	first, last := uint64(1), *seeds
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	counts, failures := map[string]int{}, 0
	for seed := first; seed <= last && failures < 5; seed++ {
		w := newWorld(seed, counts)
		w.run()
		if w.violation != "" {
			failures++
			t.Errorf("%s\nseed %d: %s", strings.Join(w.trace, "\n"), seed, w.violation)
		}
	}
	t.Log(counts)
	if *oneSeed == 0 && len(counts) < 3 {
		t.Errorf("some kinds of event never came: %v", counts)
	}
}

func TestWithNoOnConflictTheSimulationSeesFieldsLost(t *testing.T) {
	w := newWorld(1, map[string]int{})
	w.policy, w.checksVersions = "", false
	w.run()
	if !strings.Contains(w.violation, "had not seen") {
		t.Fatalf("got %q, want a lost field", w.violation)
	}
}
