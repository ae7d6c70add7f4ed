package ledger

import (
	"math"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
)

// What the row layers ask of the queue. These methods change nothing.

// IsAliased tells whether the server has given another key for a temp id.
func (l *Ledger) IsAliased(key string) bool {
	_, found := l.aliases.Of(key)
	return found
}

// IsWritten tells whether a queued Entry writes to a row.
func (l *Ledger) IsWritten(row model.RowID) bool { return l.index.First(slot.Row(row)) != nil }

// FirstSeal returns the Seq before which the server can have had none of the queued writes.
func (l *Ledger) FirstSeal() uint64 {
	first := uint64(math.MaxUint64)
	for _, f := range l.Flights {
		if f.Head().Queued {
			first = min(first, f.SealedAt)
		}
	}
	return first
}

// SealedHeads returns the first member of each queued Flight, in order.
func (l *Ledger) SealedHeads() (heads []*Entry) {
	for _, f := range l.Flights {
		if f.Head().Queued {
			heads = append(heads, f.Head())
		}
	}
	slices.SortFunc(heads, ByOrder)
	return heads
}
