package ledger

import (
	"bytes"
	"cmp"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// What a Ledger holds.
type (
	Entry  = entry.Entry
	Flight = entry.Flight
	Result = entry.Result
)

func ByOrder(a, b *Entry) int { return cmp.Compare(a.Order, b.Order) }

func CompareIDs(a, b wire.ID) int { return bytes.Compare(a[:], b[:]) }
