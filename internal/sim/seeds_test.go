package sim

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const defaultSeeds = 400

var (
	seedCount = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")
	firstSeed = flag.Uint64("from", 1, "the first seed")
	replay    = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	patience  = flag.Int64("failures", 1, "stop after this many seeds have failed")
)

func run(w *world, scenario func(*world)) (err error) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case violation:
			err = problem
		default:
			err = fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
		}
	}()
	scenario(w)
	return nil
}

func traceOf(seed uint64, scenario func(*world)) (lines []string, err error) {
	err = run(newWorld(seed, func(line string) { lines = append(lines, line) }), scenario)
	return lines, err
}

// runSeeds spreads seeds over the cores, and returns what they came across.
func runSeeds(t *testing.T, count uint64, scenario func(*world)) map[string]int {
	if *replay != 0 {
		lines, err := traceOf(*replay, scenario)
		if fmt.Println(strings.Join(lines, "\n")); err != nil {
			t.Errorf("seed %d: %v", *replay, err)
		}
		return nil
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // the heap is tiny, and turns over fast

	var next atomic.Uint64
	var failures atomic.Int64
	var mu sync.Mutex
	var workers sync.WaitGroup
	seen := map[string]int{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1); n <= count && failures.Load() < *patience; n = next.Add(1) {
				seed := *firstSeed + n - 1
				w := newWorld(seed, nil)
				if err := run(w, scenario); err != nil {
					failures.Add(1)
					t.Errorf("seed %d: %v\nreplay: go test ./internal/sim -run '^%s$' -seed %[1]d", seed, err, t.Name())
				}
				mu.Lock()
				seen["seeds"]++
				for event, times := range w.seen {
					seen[event] += times
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	t.Log(seen)
	return seen
}

// wantSeen guards against a simulation that passes because nothing happens in it.
func wantSeen(t *testing.T, seen map[string]int, events ...string) {
	for _, event := range events {
		if seen[event] == 0 && seen["seeds"] > 0 && *seedCount >= defaultSeeds && !t.Failed() {
			t.Errorf("no seed came across %q", event)
		}
	}
}
