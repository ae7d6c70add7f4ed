package collector

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func start(t *testing.T) (*Collector, *fake.Browser, outbox.Store) {
	before := debug.SetGCPercent(100)
	t.Cleanup(func() { debug.SetGCPercent(before) })
	browser := fake.NewBrowser(1)
	c := Start(browser)
	return c, browser, c.Watch(new(memstore.Users).Open(""))
}

func heap() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return stats
}

func TestABurstEndsAtTheFirstStoreCallAfterItsTime(t *testing.T) {
	c, browser, store := start(t)
	wantGrowth := func(after time.Duration, want int) {
		t.Helper()
		browser.Advance(after)
		_, _ = store.Read(0)
		browser.Advance(time.Millisecond)
		got := debug.SetGCPercent(want)
		if got != want {
			t.Errorf("the heap may grow by %d%%, want %d%%", got, want)
		}
	}
	c.Writing(burstSize + 1)
	wantGrowth(time.Minute, burstGrowth)
	c.Ready()
	c.Writing(burstSize)
	wantGrowth(0, usualGrowth)
	c.Writing(burstSize + 1)
	wantGrowth(burstTime/2, burstGrowth)
	c.Writing(burstSize + 1) // a stream of them must not hold the collector off
	wantGrowth(burstTime/2, usualGrowth)
}

func TestOnlyTheFirstCycleIsRehearsedAndNeverInABurst(t *testing.T) {
	c, browser, store := start(t)
	runtime.GC()
	before := heap().NumForcedGC
	wantCycles := func(want uint32) {
		t.Helper()
		c.Rehearse()
		browser.Advance(time.Millisecond)
		if got := heap().NumForcedGC - before; got != want {
			t.Fatalf("there were %d cycles, want %d", got, want)
		}
	}
	c.Ready()
	browser.Advance(time.Millisecond)
	c.Writing(burstSize + 1)
	wantCycles(0)
	browser.Advance(burstTime)
	_, _ = store.Read(0)
	browser.Advance(time.Millisecond)
	wantCycles(1)
	wantCycles(1)
}

var garbage []byte

func TestCyclesRunInTasksOfTheirOwn(t *testing.T) {
	c, browser, store := start(t)
	c.Ready()
	browser.Advance(time.Millisecond)
	tail, _ := store.Read(0)
	runtime.GC()
	before := heap()
	for range 1000 {
		garbage = make([]byte, 100_000)
		_, _ = store.Append(tail.Life, 1<<40, outbox.Record{Head: make([]byte, checkEvery+1)})
		browser.Advance(time.Millisecond)
	}
	after := heap()
	if all, own := after.NumGC-before.NumGC, after.NumForcedGC-before.NumForcedGC; own == 0 || own != all {
		t.Errorf("%d of %d cycles had their own task", own, all)
	}
}

func TestManySmallCallsBringACycleOn(t *testing.T) {
	for name, call := range map[string]func(outbox.Store, outbox.Life){
		"commits": func(store outbox.Store, life outbox.Life) {
			_, _ = store.Append(life, 1<<40, outbox.Record{Head: make([]byte, checkEvery/10)})
		},
		"commits of Parts": func(store outbox.Store, life outbox.Life) {
			_, _ = store.Append(life, 1<<40, outbox.Record{Parts: []outbox.Part{{Head: make([]byte, checkEvery/10)}}})
		},
		"reads of Parts":          func(store outbox.Store, _ outbox.Life) { _, _ = store.ReadParts(nil) },
		"reads that find nothing": func(store outbox.Store, _ outbox.Life) { _, _ = store.Read(0) },
	} {
		t.Run(name, func(t *testing.T) {
			c, browser, store := start(t)
			c.Ready()
			tail, _ := store.Read(0)
			runtime.GC()
			before := heap().NumForcedGC
			for range callsPerCycle * 5 / 2 {
				call(store, tail.Life)
				browser.Advance(time.Millisecond)
			}
			if cycles := heap().NumForcedGC - before; cycles != 2 {
				t.Errorf("there were %d cycles, want 2", cycles)
			}
		})
	}
}
