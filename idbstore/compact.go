//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Compact implements [outbox.Store].
func (s *session) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	c := &cargo{store: s}
	defer c.release()
	for i, page := range pages {
		if err := c.add(keyOf(outbox.Address{Seq: through, Page: i + 1}), page.Head, page.Values); err != nil {
			return err
		}
	}
	if err := c.fitFiles(); err != nil {
		return err
	}
	snapshot := filler{store: s, items: c.items}
	defer snapshot.release()
	return c.explain(s.orStale(life, reconnecting(func() error {
		db, err := s.data.connect()
		if err != nil {
			return err
		}
		outcome, err := s.guarded(db, life, compacting, func(tx js.Value) {
			c.storeFiles(tx, func() {
				log(tx).Call("delete", keyRanges.Call("upperBound", through))
				dropPreviewsBefore(log(tx), through)
				snapshot.start(tx)
				c.sweep(tx, through)
			})
		})
		if err != nil {
			return err
		}
		return <-outcome
	})))
}
