//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Compact implements [outbox.Store].
func (s *session) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	snapshot := filler{store: s, count: len(pages), item: func(i int) (any, []byte, []outbox.Value) {
		return keyOf(outbox.Address{Seq: through, Page: i + 1}), pages[i].Head, pages[i].Values
	}}
	defer snapshot.release()
	return s.orStale(life, reconnecting(func() error {
		db, err := s.data.connect()
		if err != nil {
			return err
		}
		outcome, err := s.guarded(db, life, compacting, func(tx js.Value) {
			log(tx).Call("delete", keyRanges.Call("upperBound", through))
			snapshot.start(tx)
		})
		if err != nil {
			return err
		}
		return <-outcome
	}))
}
