package outbox

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// An original is the confirmed row that the user edited. Only this device's own deliveries
// move it on, so that a version check built from it never passes over a change that the user did not see.
// Nothing else in the ledger depends on it.
type original struct {
	row     Value
	seenAt  uint64 // how far the writer had read
	movedAt uint64 // the Seq of the last delivery that row has taken in
	// shared says that row is that of the edit before, and so is not stored again.
	shared bool
}

func (o *original) code(c *codec) {
	if o.shared {
		c.present(false)
	} else {
		c.value(&o.row)
	}
}

func (o *original) predates(seq uint64) bool { return seq > max(o.seenAt, o.movedAt) }

// isEdit tells whether the Entry updates or deletes a row.
func (e *entry) isEdit() bool { return !e.isAction() && e.Writes[0].Op != fold.Insert }

// noteOriginal takes the row that a new edit was made on, before a source can replace it.
func (t *Tab) noteOriginal(e *entry) {
	e.original = original{row: e.Original, seenAt: t.position}
	e.Original = nil
	if !e.isEdit() {
		return
	}
	row := t.replica.confirmed(e.Writes[0].RowID)
	if row == nil {
		return
	}
	if e.original.row == nil {
		e.original.row, e.original.shared = row.Row, row.edited
	}
	row.edited = true
}

// prepareOriginals runs just before new Entries are stored.
func (l *ledger) prepareOriginals(entries []*entry) {
	earlier := map[RowID]bool{}
	for _, e := range entries {
		if !e.isEdit() {
			continue
		}
		row := e.Writes[0].RowID
		e.original.shared = e.original.shared && (earlier[row] || l.rowWriteBefore(row, l.lastOrder+1) != nil)
		earlier[row] = true
		l.catchUp(e)
	}
}

func (l *ledger) rowWriteBefore(row RowID, order uint64) *entry {
	s := rowSlot(row)
	e := l.index.before(s, order)
	for e != nil && e.isAction() {
		e = l.index.before(s, e.order)
	}
	return e
}

// editAfter returns a row's next write that is no action, if that is an edit.
func (l *ledger) editAfter(row RowID, order uint64) (next *entry) {
	l.index.after(rowSlot(row), order, func(p place) bool {
		if p.entry.isEdit() {
			next = p.entry
		}
		return p.entry.isAction()
	})
	return next
}

// inheritOriginal completes the original of an Entry that has joined its queues.
func (l *ledger) inheritOriginal(e *entry) {
	if !e.isEdit() {
		return
	}
	o := &e.original
	previous := l.rowWriteBefore(e.Writes[0].RowID, e.order)
	o.shared = previous != nil && (o.shared || o.row == nil)
	if o.shared {
		o.row, o.movedAt = previous.original.row, previous.original.movedAt
	}
	l.catchUp(e)
}

// handOriginalOn gives the row's next edit the deliveries that a leaving Entry has taken in.
func (l *ledger) handOriginalOn(e *entry) {
	if e.isAction() {
		return
	}
	e.original.shared = false
	next := l.editAfter(e.Writes[0].RowID, e.order)
	if next == nil {
		return
	}
	if next.original.shared || next.original.predates(e.original.movedAt) {
		next.original.row, next.original.movedAt = e.original.row, e.original.movedAt
		l.observer.altered(next)
	}
	next.original.shared = false
}

// A delivery is what a delivered Flight did to one row.
type delivery struct {
	seq    uint64
	layers []Value
	whole  bool // the layers make a row by themselves
}

// recentDeliveries serves the edits that were made before a delivery, and stored after it.
type recentDeliveries struct{ newer, older map[RowID]delivery }

func (r *recentDeliveries) add(row RowID, d delivery) {
	if r.newer == nil {
		r.newer = map[RowID]delivery{}
	}
	r.newer[row] = d
}

// age forgets the deliveries that came before its last call.
func (r *recentDeliveries) age() { r.newer, r.older = nil, r.newer }

func (l *ledger) catchUp(e *entry) {
	row := e.Writes[0].RowID
	l.moveOn(e, l.recent.older[row])
	l.moveOn(e, l.recent.newer[row])
}

func (l *ledger) moveOn(e *entry, d delivery) (moved bool) {
	o := &e.original
	if !o.predates(d.seq) || o.row == nil && !d.whole {
		return false
	}
	layers := d.layers
	if !d.whole {
		layers = slices.Concat([]Value{o.row}, layers)
	}
	o.row, o.movedAt = l.values.Merge(layers), d.seq
	return true
}

// moveOriginalsOn lays a delivered Flight, and the server's reply, over the originals of its rows' other edits.
func (l *ledger) moveOriginalsOn(f *flight, reply StoredRow, seq uint64) {
	head := f.head()
	for _, write := range head.Writes {
		if write.Op == fold.Delete || f.op() == fold.Delete {
			continue
		}
		d := delivery{seq: seq, layers: []Value{write.Value}, whole: write.Op == fold.Insert}
		for _, member := range f.members[1:] {
			d.layers = append(d.layers, member.Writes[0].Value)
		}
		row := write.RowID
		if reply.Row != nil {
			d.layers = append(d.layers, reply.Row)
			row.Key = reply.Key
		}
		l.recent.add(row, d)
		for _, e := range append(l.index.all(failedEditSlot(write.RowID)), l.editAfter(write.RowID, 0)) {
			if e != nil && l.moveOn(e, d) {
				l.observer.altered(e)
			}
		}
	}
}
