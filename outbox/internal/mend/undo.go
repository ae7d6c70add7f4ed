package mend

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Undo discards a transaction's Entries, unless any of them may have left.
type Undo struct {
	IDs []wire.ID
	// Dropped is set by applying it, for the call that made it.
	Dropped int
}

func (op *Undo) Code(c *wire.Codec) { c.IDs(&op.IDs) }

func (op *Undo) ApplyTo(l *ledger.Ledger, h *wire.Header) {
	mayHaveLeft := slices.ContainsFunc(op.IDs, func(id wire.ID) bool {
		e := l.Entries[id]
		return e == nil || e.Flight != nil || e.Tries > 0 || e.Lent
	})
	if !mayHaveLeft {
		op.Dropped = len(op.IDs)
		discard := ledger.Discard{IDs: op.IDs}
		discard.ApplyTo(l, h)
	}
}
