package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Export takes every Entry out, and packs them for another user's ledger. Their waiters are told failure.
func (l *Ledger) Export(h *wire.Header, failure *model.Failure) wire.Record {
	l.groundAll()
	_, ops := l.Snapshot()
	record := (&wire.DecodedRecord{Ops: ops[:len(ops)-len(l.Notes)]}).Pack()
	for _, e := range slices.Backward(l.Sorted()) {
		l.Remove(e)
		l.keepReceipt(model.Receipt{ID: e.ID, Failure: failure, At: h.Seq})
		l.emit(Event{Kind: EventSettled, Entry: e, Failure: failure})
	}
	return record
}

// Import puts exported Entries at the tail, each with its Flight and its failure.
func (l *Ledger) Import(record wire.Record, h *wire.Header) {
	exported, err := wire.Unpack(record, NewOperation)
	if err != nil {
		return
	}
	tail := l.lastOrder
	for _, op := range exported.Ops {
		switch op := op.(type) {
		case *restoreEntry:
			op.entry.MoveToLog(tail, h.Seq)
			op.ApplyTo(l, h)
		case *restoreAlias, *restoreKeyless:
			op.(Operation).ApplyTo(l, h)
		}
	}
}
