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
const (
	// heapGrowth makes for fewer collections of a heap that is small beside the rows.
	heapGrowth = 250
	// longestStart bounds the pause, should the Outbox never get ready.
	longestStart = 10 * time.Second
	// longLog is how many bytes of records take enough memory for a cycle to follow the start.
	longLog = 300_000
)

// pauseCollector spares a start its collections: nearly all that it allocates stays in use.
func pauseCollector() (resume func()) {
	debug.SetGCPercent(-1)
	collect := func() { debug.SetGCPercent(heapGrowth) }
	stop := page.Clock{}.After(longestStart, collect)
	return func() {
		stop()
		page.Clock{}.After(0, collect)
	}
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
	if after == 0 && size > longLog {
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
