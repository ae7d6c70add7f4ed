//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Tally is for [outbox.Env.Tally]; js/inbox/log.ts reads it.
func (s *Store) Tally(tally outbox.Tally) {
	s.leave(tally.Life, metaStore, func(tx js.Value) {
		meta(tx).Call("put", map[string]any{
			"format": outbox.Format, "resets": tally.Life.Resets, "at": tally.Position, "queued": tally.Queued, "failed": tally.Failed,
		}, "tally")
	})
}

// leave stores something for a page that has no wasm. It does no harm if that is lost, so it waits for no disk.
func (s *Store) leave(life outbox.Life, stores js.Value, issue func(tx js.Value)) {
	s.data.mu.Lock()
	db := s.data.db
	s.data.mu.Unlock()
	if !db.Truthy() || !db.Equal(s.idOf) || s.id != life.ID {
		return
	}
	var tx js.Value
	err := jscall.Try(func() {
		tx = db.Call("transaction", stores, readWrite.name, map[string]any{"durability": "relaxed"})
		issue(tx)
		tx.Call("commit")
	})
	if err != nil {
		_ = jscall.Try(func() { tx.Call("abort") })
	}
}
