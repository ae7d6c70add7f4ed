package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// An original is the confirmed row that the user edited. Only this device's own deliveries
// move it on, so that a version check built from it never passes over a change that the user did not see.
// Nothing else in the ledger depends on it.
type original struct {
	Row     wire.Value
	seenAt  uint64 // how far the writer had read
	movedAt uint64 // the Seq of the last delivery that Row has taken in
	// shared says that Row is that of the edit before, and so is not stored again. It may lag until that edit leaves.
	shared bool
}

func (o *original) Code(c *wire.Codec) {
	if o.shared {
		c.Present(false)
	} else {
		c.Value(&o.Row)
	}
}

func (o *original) predates(seq uint64) bool { return seq > max(o.seenAt, o.movedAt) }

// IsEdit tells whether the Entry updates or deletes a row.
func (e *Entry) IsEdit() bool { return !e.IsAction() && e.Writes[0].Op != fold.Insert }

// NewEntry returns a Draft as an Entry that is yet to be stored. position is how far the tab has read.
func NewEntry(draft model.Draft, id wire.ID, position uint64) *Entry {
	e := &Entry{Draft: draft, ID: id, Shown: draft.Writes, Edited: original{Row: draft.Original, seenAt: position}}
	e.Original = nil
	return e
}

// NoteOriginal gives a new edit its original, unless its Draft had one. Under an earlier edit, the confirmed
// row may have changed where the user cannot see it. So the edit takes that one's original, if there is one.
func (l *Ledger) NoteOriginal(e *Entry, confirmed wire.Value) {
	o := &e.Edited
	if o.Row != nil {
		return
	}
	o.Row, o.shared = confirmed, true
	if previous := l.rowWriteBefore(e.Writes[0].RowID, l.lastOrder+1); previous != nil {
		o.Row = previous.Edited.Row
	}
}

// LacksOriginal tells whether the Entry is an edit that neither has an original nor waits to inherit one.
func (e *Entry) LacksOriginal() bool {
	return e.IsEdit() && e.Edited.Row == nil && !e.Edited.shared
}

// PrepareOriginals runs just before new Entries are stored.
func (l *Ledger) PrepareOriginals(entries []*Entry) {
	earlier := map[model.RowID]bool{}
	for _, e := range entries {
		if !e.IsEdit() {
			continue
		}
		row := e.Writes[0].RowID
		e.Edited.shared = e.Edited.shared && (earlier[row] || l.rowWriteBefore(row, l.lastOrder+1) != nil)
		earlier[row] = true
		l.catchUp(e)
	}
}

func (l *Ledger) rowWriteBefore(row model.RowID, order uint64) *Entry {
	s := rowSlot(row)
	e := l.index.Before(s, order)
	for e != nil && e.IsAction() {
		e = l.index.Before(s, e.Order)
	}
	return e
}

// editAfter returns a row's next write that is no action, if that is an edit.
func (l *Ledger) editAfter(row model.RowID, order uint64) (next *Entry) {
	l.index.After(rowSlot(row), order, func(p spot) bool {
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
	o.shared = previous != nil && (o.shared || o.Row == nil)
	if previous == nil && o.Row == nil {
		previous = l.editFailedAfter(e.Writes[0].RowID, o.seenAt) // the one that it was stored to share with
	}
	if previous != nil && (o.shared || o.Row == nil) {
		o.Row, o.movedAt = previous.Edited.Row, previous.Edited.movedAt
	}
	l.catchUp(e)
}

func (l *Ledger) editFailedAfter(row model.RowID, seq uint64) *Entry {
	if e := l.index.Before(failedEditSlot(row), l.lastOrder+1); e != nil && e.failedAt > seq {
		return e
	}
	return nil
}

// handOriginalOn gives the row's next edit the deliveries that a leaving Entry has taken in.
func (l *Ledger) handOriginalOn(e *Entry) {
	if e.IsAction() {
		return
	}
	wasShared := e.Edited.shared
	e.Edited.shared = false
	next := l.editAfter(e.Writes[0].RowID, e.Order)
	if next == nil || wasShared && next.Edited.shared { // then it goes on sharing with the edit before both
		return
	}
	if next.Edited.shared || next.Edited.predates(e.Edited.movedAt) {
		next.Edited.Row, next.Edited.movedAt = e.Edited.Row, e.Edited.movedAt
		l.emit(Event{Kind: EventAltered, Entry: next})
	}
	next.Edited.shared = false
}

// A delivery is what a delivered Flight did to one row.
type delivery struct {
	seq    uint64
	layers []wire.Value
	whole  bool // the layers make a row by themselves
}

// recentDeliveries serves the edits that were made before a delivery, and stored after it.
type recentDeliveries struct{ newer, older map[model.RowID]delivery }

func (r *recentDeliveries) add(row model.RowID, d delivery) {
	if r.newer == nil {
		r.newer = map[model.RowID]delivery{}
	}
	r.newer[row] = d
}

// AgeDeliveries forgets the recent deliveries that came before its last call.
func (l *Ledger) AgeDeliveries() { l.recent = recentDeliveries{older: l.recent.newer} }

func (l *Ledger) catchUp(e *Entry) {
	row := e.Writes[0].RowID
	l.moveOn(e, l.recent.older[row])
	l.moveOn(e, l.recent.newer[row])
}

func (l *Ledger) moveOn(e *Entry, d delivery) (moved bool) {
	o := &e.Edited
	if !o.predates(d.seq) || o.Row == nil && !d.whole {
		return false
	}
	layers := d.layers
	if !d.whole {
		layers = slices.Concat([]wire.Value{o.Row}, layers)
	}
	o.Row, o.movedAt = l.values.Merge(layers), d.seq
	return true
}

// moveOriginalsOn lays a delivered Flight, and the server's reply, over the originals of its rows' other edits.
func (l *Ledger) moveOriginalsOn(f *Flight, reply model.StoredRow, seq uint64) {
	head := f.Head()
	for _, write := range head.Writes {
		if write.Op == fold.Delete || f.Op() == fold.Delete {
			continue
		}
		d := delivery{seq: seq, layers: []wire.Value{write.Value}, whole: write.Op == fold.Insert}
		for _, member := range f.Members[1:] {
			d.layers = append(d.layers, member.Writes[0].Value)
		}
		row := write.RowID
		if reply.Row != nil {
			d.layers = append(d.layers, reply.Row)
			row.Key = reply.Key
		}
		l.recent.add(row, d)
		for _, e := range append(l.index.All(failedEditSlot(write.RowID)), l.editAfter(write.RowID, 0)) {
			if e != nil && l.moveOn(e, d) {
				l.emit(Event{Kind: EventAltered, Entry: e})
			}
		}
	}
}
