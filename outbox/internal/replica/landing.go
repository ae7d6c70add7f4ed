package replica

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Delivered lands a Flight in the Replica, in the commit that removes its Entries.
func (r *Replica) Delivered(f *ledger.Flight, reply model.StoredRow, h *wire.Header) {
	head := f.Head()
	for _, member := range f.Members {
		if len(member.Shown) != len(member.Writes) {
			r.StaleSourcesOf(head.Writes) // another data version's: only the source can tell
			return
		}
	}
	usable := h.Version == r.Version && (!reply.Volatile || h.Own)
	switch {
	case head.IsAction():
		for _, effect := range head.Shown {
			r.landUnconfirmed(effect, f, h)
		}
	case reply.Row == nil || reply.Partial || !usable:
		write := ledger.FoldWrites(f.Members, r.Values, func(e *ledger.Entry) []model.Write { return e.Shown })
		if reply.Row != nil && reply.Key != write.Key {
			write.Key, write.Value = reply.Key, r.Values.Rekey(write.Value, []model.Alias{{Old: write.Key, New: reply.Key}})
		}
		if reply.Partial && usable && !reply.Volatile {
			write.Value = r.Values.Merge([]wire.Value{write.Value, reply.Row})
		}
		r.landUnconfirmed(write, f, h)
	default:
		tb := r.tables.table(head.Writes[0].Collection)
		switch known := tb.rows[reply.Key]; {
		case known == nil:
		case compareVersions(reply.Version, known.Version) < 0:
			return
		case reply.Key != head.Writes[0].Key && known.landedAt > f.LaunchedAt:
			// A list showed the new key early, and a write to it has overtaken this reply.
			r.staleSource(tb.name)
			return
		}
		r.land(tb, reply, h)
	}
}

// landUnconfirmed lands a write for which the server returned no row, or only a part of one.
func (r *Replica) landUnconfirmed(write model.Write, f *ledger.Flight, h *wire.Header) {
	r.StaleSourcesOf([]model.Write{write})
	tb := r.tables.table(write.Collection)
	known := tb.rows[write.Key]
	if known == nil {
		known = &confirmed{}
	}
	// A source change since the launch most likely shows this very write, and
	// one that cannot refetch will not say it again.
	launch := f.LaunchedAt * ticksPerMilli
	action := f.Head().IsAction()
	placeholder := action && write.Op == fold.Insert && model.IsTemp(write.Key)
	if known.ingestedAt >= launch && (action && write.Pushed || write.Op == fold.Insert && known.Row != nil) {
		// No list that was asked for before that change may undo it.
		known.landedSeq, known.landedAt = h.Seq, max(known.landedAt, known.ingestedAt/ticksPerMilli)
		return
	}
	if placeholder && tb.addedAt >= launch {
		return
	}
	made := &recipe{*known, write.Value}
	stored := model.StoredRow{Key: write.Key, Row: write.Value, Version: known.Version}
	if write.Op == fold.Update {
		if known.Row == nil {
			return
		}
		stored.Row, stored.Volatile = r.Values.Merge([]wire.Value{known.Row, write.Value}), known.Volatile
		if earlier := known.madeFrom; earlier != nil {
			made.under, made.changes = earlier.under, r.Values.Merge([]wire.Value{earlier.changes, write.Value})
		}
	}
	if placeholder {
		tb.placeholders = append(tb.placeholders, write.Key)
	}
	row := r.land(tb, stored, h)
	row.unconfirmed, made.under.madeFrom = true, nil
	if stored.Row != nil {
		row.madeFrom = made
	}
}

func (r *Replica) land(tb *table, stored model.StoredRow, h *wire.Header) *confirmed {
	row := tb.put(stored)
	row.unconfirmed, row.madeFrom, row.landedSeq, row.landedAt, row.ingestedAt = false, nil, h.Seq, h.Time, 0
	r.confirmedChanged(model.RowID{Collection: tb.name, Key: stored.Key})
	r.tellSource(tb, stored.Key)
	return row
}

// rebase makes an unconfirmed row again, from a read that was requested before the delivery. The fields
// that were not written then come through, although a source with a cursor says them only once.
func (r *Replica) rebase(tb *table, row *confirmed, change model.StoredRow, ingestedAt int64) {
	under := &row.madeFrom.under
	under.StoredRow, under.ingestedAt, under.unconfirmed = change, ingestedAt, false
	row.StoredRow = change
	row.Row = r.Values.Merge([]wire.Value{change.Row, row.madeFrom.changes})
	r.confirmedChanged(model.RowID{Collection: tb.name, Key: change.Key})
}
