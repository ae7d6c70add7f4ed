package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Each slot names a queue of Entries. Slots are hashes, and a collision costs only a needless wait.

// A spot is an Entry's place in a queue.
type spot = queues.Place[Entry]

func (l *Ledger) join(s queues.Slot, e *Entry, write int) { l.index.Join(s, e, e.Order, write) }
func (l *Ledger) leave(s queues.Slot, e *Entry, _ int)    { l.index.Leave(s, e, e.Order) }

func rowSlot(row model.RowID) queues.Slot {
	return queues.Slot(model.Hash(model.Hash(model.Hash(model.HashSeed, row.Collection), "\x00row"), row.Key))
}

func mentionSlot(key model.Mention) queues.Slot { return queues.Slot(key) }
func insertSlot(key model.Mention) queues.Slot  { return queues.Slot(key) ^ 0x9e3779b97f4a7c15 }
func groupSlot(group wire.ID) queues.Slot {
	return queues.Slot(model.Hash(model.HashSeed^1, string(group[:])))
}

// collectionSlot holds every Entry that writes to a collection.
func collectionSlot(collection string) queues.Slot {
	return queues.Slot(model.Hash(model.HashSeed^4, collection))
}

// numberedSlot holds the inserts to which the server gives keys in their order of arrival.
func numberedSlot(collection string) queues.Slot {
	return queues.Slot(model.Hash(model.HashSeed^5, collection))
}

// barrierSlot holds the actions that keep their place among the Entries of s.
func barrierSlot(s queues.Slot) queues.Slot { return s ^ 0x165667b19e3779f9 }

// failedEditSlot holds a row's failed updates and deletes.
func failedEditSlot(row model.RowID) queues.Slot { return rowSlot(row) ^ 0x27d4eb2f165667c5 }

// failedSlot holds the failed inserts that s would hold, were they queued.
func failedSlot(s queues.Slot) queues.Slot { return s ^ 0xc2b2ae3d27d4eb4f }

// lane is the Entry's own Lane. It also waits its turn on each row that it writes.
func lane(e *Entry) queues.Slot {
	switch {
	case e.Lane != "":
		return queues.Slot(model.Hash(model.HashSeed^2, e.Lane))
	case e.IsAction():
		return queues.Slot(model.Hash(model.HashSeed^3, e.Action))
	}
	return rowSlot(e.Writes[0].RowID)
}
