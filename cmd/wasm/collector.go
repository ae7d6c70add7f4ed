//go:build js && wasm

package main

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/page"
)

// In wasm a cycle of Go's collector runs to its end, on top of whichever task set it off.
// These are the percentages by which the heap may grow between cycles.
const (
	// usualGrowth makes for fewer collections of a heap that is small beside the rows.
	usualGrowth = 250
	// burstGrowth is for a start, or for many writes at once: the user waits, and little is garbage.
	burstGrowth = 1000
)

const (
	// burstSize is the bytes of records, or of one message, from which they may set off a cycle.
	burstSize = 100_000
	burstTime = time.Second
)

func beginBurst() { debug.SetGCPercent(burstGrowth) }

func endBurstIn(delay time.Duration) {
	page.Clock{}.After(delay, func() { debug.SetGCPercent(usualGrowth) })
}

// collecting runs the collector where a store call has left much behind.
type collecting struct{ outbox.Store }

// Read gives the first cycle a task of its own while the heap is small, since the browser has to compile it too.
func (c collecting) Read(after uint64) (outbox.Tail, error) {
	tail, err := c.Store.Read(after)
	size := 0
	for _, record := range tail.Records {
		size += len(record.Head)
	}
	if after == 0 && size > 3*burstSize {
		page.Yield()
		runtime.GC()
		page.Yield()
	}
	return tail, err
}

// Compact frees payloads. They are JavaScript's memory, so however large
// they are, they never prompt Go's collector to let them go.
func (c collecting) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	defer runtime.GC()
	return c.Store.Compact(life, through, pages)
}
