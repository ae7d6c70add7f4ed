package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// NoteOriginal gives a new edit its original, unless its Draft had one. Under an earlier edit, the confirmed
// row may have changed where the user cannot see it. So the edit takes that one's original, if there is one.
func (l *Ledger) NoteOriginal(e *Entry, confirmed wire.Value) {
	o := &e.Edited
	if o.Row != nil {
		return
	}
	o.Row, o.Shared = confirmed, true
	if previous := l.rowWriteBefore(e.Writes[0].RowID, l.lastOrder+1); previous != nil {
		o.Row = previous.Edited.Row
	}
}

// PrepareOriginals runs just before new Entries are stored.
func (l *Ledger) PrepareOriginals(entries []*Entry) {
	earlier := map[model.RowID]bool{}
	for _, e := range entries {
		if !e.IsEdit() {
			continue
		}
		row := e.Writes[0].RowID
		e.Edited.Shared = e.Edited.Shared && (earlier[row] || l.rowWriteBefore(row, l.lastOrder+1) != nil)
		earlier[row] = true
		l.recent.CatchUp(e, l.values)
	}
}

// isMadeApart tells whether a new edit has an original of its own, although its row has a queued write.
func (l *Ledger) isMadeApart(e *Entry) bool {
	return e.IsEdit() && e.Edited.Row != nil && !e.Edited.Shared && l.rowWriteBefore(e.Writes[0].RowID, l.lastOrder+1) != nil
}

func (l *Ledger) rowWriteBefore(row model.RowID, order uint64) *Entry {
	s := slot.Row(row)
	e := l.index.Before(s, order)
	for e != nil && e.IsAction() {
		e = l.index.Before(s, e.Order)
	}
	return e
}

// editAfter returns a row's next write that is no action, if that is an edit.
func (l *Ledger) editAfter(row model.RowID, order uint64) (next *Entry) {
	l.index.After(slot.Row(row), order, func(p spot) bool {
		if p.Entry.IsEdit() {
			next = p.Entry
		}
		return p.Entry.IsAction()
	})
	return next
}

// inheritOriginal completes the original of an Entry that has joined its queues.
func (l *Ledger) inheritOriginal(e *Entry) {
	if !e.IsEdit() {
		return
	}
	o := &e.Edited
	previous := l.rowWriteBefore(e.Writes[0].RowID, e.Order)
	o.Shared = previous != nil && (o.Shared || o.Row == nil)
	if previous == nil && o.Row == nil {
		previous = l.editFailedAfter(e.Writes[0].RowID, o.SeenAt) // the one that it was stored to share with
	}
	if previous != nil && (o.Shared || o.Row == nil) {
		o.Row, o.MovedAt = previous.Edited.Row, previous.Edited.MovedAt
	}
	l.recent.CatchUp(e, l.values)
}

func (l *Ledger) editFailedAfter(row model.RowID, seq uint64) *Entry {
	if e := l.index.Before(slot.FailedEdit(row), l.lastOrder+1); e != nil && e.FailedAt > seq {
		return e
	}
	return nil
}

// handOriginalOn gives the row's next edit the deliveries that a leaving Entry has taken in.
func (l *Ledger) handOriginalOn(e *Entry) {
	if e.IsAction() {
		return
	}
	wasShared := e.Edited.Shared
	e.Edited.Shared = false
	next := l.editAfter(e.Writes[0].RowID, e.Order)
	if next == nil || wasShared && next.Edited.Shared { // then it goes on sharing with the edit before both
		return
	}
	if next.Edited.Shared || next.Edited.Predates(e.Edited.MovedAt) && !next.Apart {
		next.Edited.Row, next.Edited.MovedAt = e.Edited.Row, e.Edited.MovedAt
		l.emit(Event{Kind: EventAltered, Entry: next})
	}
	next.Edited.Shared = false
}

// AgeDeliveries forgets the recent deliveries that came before its last call.
func (l *Ledger) AgeDeliveries() { l.recent.Age() }

// moveOriginalsOn lays a delivered Flight, and the server's reply, over the originals of its rows' other edits.
func (l *Ledger) moveOriginalsOn(f *Flight, reply model.StoredRow, seq uint64) {
	head := f.Head()
	for _, write := range head.Writes {
		if write.Op == fold.Delete || f.Op() == fold.Delete {
			continue
		}
		d := entry.Delivery{Seq: seq, Layers: []wire.Value{write.Value}, Whole: write.Op == fold.Insert, Original: head.Edited.Row}
		for _, member := range f.Members[1:] {
			d.Layers = append(d.Layers, member.Writes[0].Value)
		}
		row := write.RowID
		if reply.Row != nil {
			d.Reply, row.Key = reply.Row, reply.Key
		}
		if f.Made != nil { // the reply has another's changes, which the next edit must not pass over
			d = entry.Delivery{Seq: seq, Layers: []wire.Value{f.Made}, Original: head.Edited.Row}
		}
		l.recent.Add(row, d)
		apart := append(l.index.All(slot.FailedEdit(write.RowID)), l.index.All(slot.Apart(write.RowID))...)
		for _, e := range append(apart, l.editAfter(write.RowID, 0)) {
			if e != nil && e.Edited.MoveOn(d, l.values) {
				l.emit(Event{Kind: EventAltered, Entry: e})
			}
		}
	}
}
