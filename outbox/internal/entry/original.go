package entry

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// An Original is the confirmed row that the user edited. Only this device's own deliveries
// move it on, so that a version check built from it never passes over a change that the user did not see.
// Nothing else in the ledger depends on it.
type Original struct {
	Row     wire.Value
	SeenAt  uint64 // how far the writer had read
	MovedAt uint64 // the Seq of the last delivery that Row has taken in
	// Shared says that Row is that of the edit before, and so is not stored again. It may lag until that edit leaves.
	Shared bool
}

func (o *Original) Code(c *wire.Codec) {
	if o.Shared {
		c.Present(false)
	} else {
		c.Value(&o.Row)
	}
}

func (o *Original) codeState(c *wire.Codec) {
	c.Uint(&o.SeenAt)
	if o.Row != nil && !o.Shared {
		c.Uint(&o.MovedAt)
	}
}

// Predates tells whether Row has yet to take in a delivery at seq.
func (o *Original) Predates(seq uint64) bool { return seq > max(o.SeenAt, o.MovedAt) }

// MoveOn takes in a delivery, unless it has done so.
func (o *Original) MoveOn(d Delivery, values model.Values) (moved bool) {
	under := o.Row
	if under == nil {
		under = d.Original
	}
	if !o.Predates(d.Seq) || under == nil && !d.Whole {
		return false
	}
	layers := d.Layers
	if !d.Whole {
		layers = slices.Concat([]wire.Value{under}, layers)
	}
	// Over an earlier row, the reply would bring in what others have changed since.
	if d.Reply != nil && (o.Row == nil || d.Original == nil || values.Same([]wire.Value{o.Row}, []wire.Value{d.Original})[0]) {
		layers = slices.Concat(layers, []wire.Value{d.Reply})
	}
	o.Row, o.MovedAt = values.Merge(layers), d.Seq
	return true
}

// FillOriginal gives the confirmed row to an edit that neither has an original nor waits to inherit one.
// That is so when the edit that it was to share one with has just been delivered.
func (e *Entry) FillOriginal(confirmed func(model.RowID) wire.Value) {
	if e.IsEdit() && e.Edited.Row == nil && !e.Edited.Shared {
		e.Edited.Row = confirmed(e.Writes[0].RowID)
	}
}

// A Delivery is what a delivered Flight did to one row.
type Delivery struct {
	Seq    uint64
	Layers []wire.Value
	Whole  bool // the layers make a row by themselves
	// Original is the delivered edit's own, for a later one that was to share it. The leader's source may not have the row.
	Original wire.Value
	Reply    wire.Value // the server's row, or nil
}

// RecentDeliveries serves the edits that were made before a delivery, and stored after it.
type RecentDeliveries struct{ newer, older map[model.RowID]Delivery }

func (r *RecentDeliveries) Add(row model.RowID, d Delivery) {
	if r.newer == nil {
		r.newer = map[model.RowID]Delivery{}
	}
	r.newer[row] = d
}

// Age forgets those that came before its last call.
func (r *RecentDeliveries) Age() { *r = RecentDeliveries{older: r.newer} }

// CatchUp has an edit's original take in the deliveries to its row.
func (r *RecentDeliveries) CatchUp(e *Entry, values model.Values) {
	row := e.Writes[0].RowID
	e.Edited.MoveOn(r.older[row], values)
	e.Edited.MoveOn(r.newer[row], values)
}
