//go:build js && wasm

package main

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// In wasm a cycle of Go's collector runs to its end, within whichever task set it off.
const (
	// heapGrowth makes for fewer collections of a heap that is small beside the rows.
	heapGrowth = 250
	// longestStart bounds the pause, should the Outbox never get ready.
	longestStart = 10 * time.Second
)

// pauseCollector spares a start its collections: nearly all that it allocates stays in use.
func pauseCollector(clock outbox.Clock) (resume func()) {
	debug.SetGCPercent(-1)
	now := sync.OnceFunc(func() { debug.SetGCPercent(heapGrowth) })
	clock.After(longestStart, now)
	return func() { clock.After(0, now) }
}

// collecting frees payloads after a compaction. They are JavaScript's memory,
// so however large they are, they never prompt Go's collector to let them go.
type collecting struct{ outbox.Store }

func (c collecting) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	defer runtime.GC()
	return c.Store.Compact(life, through, pages)
}
