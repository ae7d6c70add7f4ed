package ledger

import (
	"encoding/binary"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

var damageFailure = &model.Failure{Code: model.CodeStorage, Message: "A stored record was damaged, and any writes in it are gone. Check your latest changes, then discard this Entry."}

// Damage reports a record that could not be read.
type Damage struct{ At wire.Address }

func (op *Damage) Code(c *wire.Codec) {
	c.Uint(&op.At.Seq)
	c.Int(&op.At.Page)
}

func (op *Damage) ApplyTo(l *Ledger, h *wire.Header) {
	var id wire.ID
	binary.BigEndian.PutUint64(id[:], op.At.Seq)
	binary.BigEndian.PutUint64(id[8:], uint64(op.At.Page))
	if l.Entries[id] != nil || l.Receipts.Of(id) != nil {
		return
	}
	l.lastOrder++
	l.UnknownAt = h.Seq
	e := &Entry{ID: id, CreatedAt: h.Time, Order: l.lastOrder, Failure: damageFailure, FailedAt: h.Seq, Group: id}
	l.add(e)
	l.markFailed(e)
	l.emit(Event{Kind: EventDamaged, Entry: e})
}
