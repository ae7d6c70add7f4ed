package ledger

import (
	"bytes"
	"cmp"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// What a Ledger holds.
type (
	Entry  = entry.Entry
	Flight = entry.Flight
	Result = entry.Result
)

// NewEntry returns a Draft as an Entry that is yet to be stored. position is how far the tab has read.
func NewEntry(draft model.Draft, id wire.ID, position uint64) *Entry {
	e := &Entry{Draft: draft, ID: id, Shown: draft.Writes, Edited: entry.Original{Row: draft.Original, SeenAt: position}}
	e.Original = nil
	return e
}

// FoldWrites is [entry.FoldWrites].
func FoldWrites(members []*Entry, values model.Values, writesOf func(*Entry) []model.Write) model.Write {
	return entry.FoldWrites(members, values, writesOf)
}

func ByOrder(a, b *Entry) int { return cmp.Compare(a.Order, b.Order) }

func CompareIDs(a, b wire.ID) int { return bytes.Compare(a[:], b[:]) }
