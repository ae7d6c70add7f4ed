package mend

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Rename stores the keys that a handler has named. It comes just before the Settle that
// delivers its Flights, so that their rows land under those keys.
type Rename struct {
	Delivered []wire.ID
	Aliases   []model.Alias
}

func (op *Rename) Code(c *wire.Codec) {
	c.IDs(&op.Delivered)
	for i := range wire.Sized(c, &op.Aliases) {
		c.String(&op.Aliases[i].Old)
		c.String(&op.Aliases[i].New)
	}
}

func (op *Rename) ApplyTo(l *ledger.Ledger, h *wire.Header) {
	if !l.LedBy(h) {
		return
	}
	isDelivered := func(e *ledger.Entry) bool { return e.Flight != nil && slices.Contains(op.Delivered, e.Flight.ID) }
	for _, alias := range op.Aliases {
		l.Alias(alias.Old, alias.New, isDelivered)
	}
}

// RenameBefore returns the operation to store before a Settle, or nil if there is none.
func RenameBefore(end *ledger.Settle, aliases []model.Alias) *Rename {
	if len(aliases) == 0 {
		return nil
	}
	op := &Rename{Aliases: aliases}
	for _, result := range end.Results {
		if result.Outcome == model.OutcomeDelivered {
			op.Delivered = append(op.Delivered, result.Flight)
		}
	}
	if op.Delivered == nil {
		return nil
	}
	return op
}
