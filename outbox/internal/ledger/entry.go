package ledger

import (
	"cmp"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
)

// What a Ledger holds.
type (
	Entry  = entry.Entry
	Flight = entry.Flight
	Result = entry.Result
)

func ByOrder(a, b *Entry) int { return cmp.Compare(a.Order, b.Order) }
