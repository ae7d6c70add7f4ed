package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
)

// foldWrites returns the one Write that a Flight's members come to.
func foldWrites(members []*entry, values Values, writesOf func(*entry) []Write) Write {
	write := writesOf(members[0])[0]
	if len(members) > 1 {
		writes := make([]fold.Write[Value], len(members))
		for i, member := range members {
			writes[i] = fold.Write[Value]{Op: writesOf(member)[0].Op, Value: writesOf(member)[0].Value}
		}
		folded, _ := fold.Fold(writes, values.Merge)
		write.Op, write.Value = folded.Op, folded.Value
	}
	return write
}

// delivered lands a Flight in the Replica, in the commit that removes its Entries.
func (t *Tab) delivered(f *flight, r *result, h *header) {
	head := f.head()
	for _, member := range f.members {
		if len(member.shown) != len(member.Writes) {
			t.staleSourcesOf(head.Writes) // another data version's: only the source can tell
			return
		}
	}
	switch {
	case head.isAction():
		for _, effect := range head.shown {
			t.landGuess(effect, f, h)
		}
	case r.stored.Row == nil || h.version != t.config.Version || r.stored.Volatile && !h.own:
		write := foldWrites(f.members, h.values, func(e *entry) []Write { return e.shown })
		if r.stored.Row != nil && r.stored.Key != write.Key {
			write.Key, write.Value = r.stored.Key, h.values.Rekey(write.Value, []Alias{{write.Key, r.stored.Key}})
		}
		t.landGuess(write, f, h)
	default:
		tb := t.replica.table(head.Writes[0].Collection)
		switch known := tb.rows[r.stored.Key]; {
		case known == nil:
		case compareVersions(r.stored.Version, known.Version) < 0:
			return
		case r.stored.Key != head.Writes[0].Key && known.landedAt > f.launchedAt:
			// A list showed the new key early, and a write to it has overtaken this reply.
			t.staleSource(tb.name)
			return
		}
		t.land(tb, r.stored, h)
	}
}

// landGuess lands a write for which the server returned no row.
func (t *Tab) landGuess(write Write, f *flight, h *header) {
	t.staleSourcesOf([]Write{write})
	tb := t.replica.table(write.Collection)
	known := tb.rows[write.Key]
	if known == nil {
		known = &confirmed{}
	}
	// The source's word since the launch most likely shows this very write, and
	// one that cannot refetch will not say it again.
	launch := f.launchedAt * ticksPerMilli
	action := f.head().isAction()
	straw := action && write.Op == fold.Insert && isTemp(write.Key)
	if known.heard >= launch && (action && write.Pushed || write.Op == fold.Insert && known.Row != nil) {
		// No list that was asked for before that word may undo it.
		known.landedSeq, known.landedAt = h.seq, max(known.landedAt, known.heard/ticksPerMilli)
		return
	}
	if straw && tb.addedAt >= launch {
		return
	}
	made := &guess{*known, write.Value}
	stored := StoredRow{Key: write.Key, Row: write.Value, Version: known.Version}
	if write.Op == fold.Update {
		if known.Row == nil {
			return
		}
		stored.Row, stored.Volatile = h.values.Merge([]Value{known.Row, write.Value}), known.Volatile
		if earlier := known.guess; earlier != nil {
			made.under, made.changes = earlier.under, h.values.Merge([]Value{earlier.changes, write.Value})
		}
	}
	if straw {
		tb.strawRows = append(tb.strawRows, write.Key)
	}
	row := t.land(tb, stored, h)
	if row.guessed, made.under.guess = true, nil; stored.Row != nil {
		row.guess = made
	}
}

func (t *Tab) land(tb *table, stored StoredRow, h *header) *confirmed {
	t.upkeep.overdue = t.upkeep.overdue || t.rowsStayInMemory() // the reply is in the log
	row := tb.put(stored)
	row.guessed, row.guess, row.landedSeq, row.landedAt, row.heard = false, nil, h.seq, h.time, 0
	t.confirmedChanged(RowID{tb.name, stored.Key})
	t.tellSource(tb, stored.Key)
	return row
}

// rebase guesses again, on a word that was asked for before the delivery. The fields
// that were not written then come through, although a source with a cursor says them only once.
func (t *Tab) rebase(tb *table, row *confirmed, word StoredRow, heard int64) {
	under := &row.guess.under
	under.StoredRow, under.heard, under.guessed = word, heard, false
	row.StoredRow, row.edited = word, false
	row.Row = t.env.Values.Merge([]Value{word.Row, row.guess.changes})
	t.confirmedChanged(RowID{tb.name, word.Key})
}
