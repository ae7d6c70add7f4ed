//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// putsPerTask keeps the cloning of a large snapshot from freezing the page.
const putsPerTask = 5

// A compaction puts its pages a few at a time, in one transaction.
type compaction struct {
	store   *session
	log     js.Value
	through uint64
	pages   []outbox.Record
	put     int
	goOn    js.Func
	// failing is the latest request that is to call goOn.
	failing js.Value
}

// putSome ends each run but the last with a request that must fail. Only the next
// run excuses that, so half a snapshot is never committed, even if the wasm dies.
func (c *compaction) putSome() {
	var key float64
	for end := min(c.put+putsPerTask, len(c.pages)); c.put < end; c.put++ {
		key = keyOf(outbox.Address{Seq: c.through, Page: c.put + 1})
		stored := c.store.pack(c.pages[c.put])
		stored.Set("at", key)
		c.log.Call("put", stored)
	}
	if c.put < len(c.pages) {
		duplicate := object.New()
		duplicate.Set("at", key)
		c.failing = c.log.Call("add", duplicate)
		c.failing.Set("onerror", c.goOn)
	}
}

// Compact implements [outbox.Store].
func (s *session) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	c := &compaction{store: s, through: through, pages: pages}
	c.goOn = js.FuncOf(func(_ js.Value, args []js.Value) any {
		if jscall.Try(c.putSome) == nil {
			args[0].Call("preventDefault")
		}
		return nil
	})
	defer func() {
		if c.failing.Truthy() {
			c.failing.Set("onerror", nil) // it can fail after its database has closed
		}
		c.goOn.Release()
		s.compacting = js.Undefined()
	}()
	return s.orStale(life, reconnecting(func() error {
		db, err := s.data.connect()
		if err != nil {
			return err
		}
		outcome, err := s.guarded(db, life, compacting, func(tx js.Value) {
			s.compacting, c.log, c.put = tx, log(tx), 0
			c.log.Call("delete", keyRange("upperBound", through, false))
			c.putSome()
		})
		if err != nil {
			return err
		}
		return <-outcome
	}))
}
