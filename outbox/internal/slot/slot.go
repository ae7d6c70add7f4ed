// Package slot names the ledger's queues of Entries. Slots are hashes, and a collision costs only a needless wait.
package slot

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func Row(row model.RowID) queues.Slot {
	return queues.Slot(model.Hash(model.Hash(model.Hash(model.HashSeed, row.Collection), "\x00row"), row.Key))
}

func Mention(key model.Mention) queues.Slot { return queues.Slot(key) }
func Insert(key model.Mention) queues.Slot  { return queues.Slot(key) ^ 0x9e3779b97f4a7c15 }
func Group(group wire.ID) queues.Slot {
	return queues.Slot(model.Hash(model.HashSeed^1, string(group[:])))
}

// Collection holds every Entry that writes to a collection.
func Collection(collection string) queues.Slot {
	return queues.Slot(model.Hash(model.HashSeed^4, collection))
}

// Numbered holds the inserts to which the server gives keys in their order of arrival.
func Numbered(collection string) queues.Slot {
	return queues.Slot(model.Hash(model.HashSeed^5, collection))
}

// Barrier holds the actions that keep their place among the Entries of s.
func Barrier(s queues.Slot) queues.Slot { return s ^ 0x165667b19e3779f9 }

// FailedEdit holds a row's failed updates and deletes.
func FailedEdit(row model.RowID) queues.Slot { return Row(row) ^ 0x27d4eb2f165667c5 }

// Apart holds a row's queued edits whose originals owe nothing to the writes ahead.
func Apart(row model.RowID) queues.Slot { return Row(row) ^ 0xbf58476d1ce4e5b9 }

// Failed holds every failed Entry that writes to a row.
func Failed(row model.RowID) queues.Slot { return Row(row) ^ 0xd6e8feb86659fd93 }

// Kept holds a row's failed writes that stay on screen.
func Kept(row model.RowID) queues.Slot { return Row(row) ^ 0x85ebca77c2b2ae63 }

// FailedInsert holds the failed inserts that s would hold, were they queued.
func FailedInsert(s queues.Slot) queues.Slot { return s ^ 0xc2b2ae3d27d4eb4f }

// Lane is the Entry's own Lane. It also waits its turn on each row that it writes.
func Lane(e *entry.Entry) queues.Slot {
	switch {
	case e.Lane != "":
		return queues.Slot(model.Hash(model.HashSeed^2, e.Lane))
	case e.IsAction():
		return queues.Slot(model.Hash(model.HashSeed^3, e.Action))
	}
	return Row(e.Writes[0].RowID)
}
