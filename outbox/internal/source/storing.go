package source

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
)

// storage is a View's dealings with its stored copy. An on-demand source has one for each subset instead.
type storage struct {
	copy    *replica.Copy
	loading *replica.Copy
	// stored says that a copy was found, and hasCached that rows came with the page instead.
	stored, hasCached bool
	// distrusted says that the rows in memory must go, even if no copy is found.
	distrusted bool

	cursors replica.Rows
	// hasGaps says that some row cannot be stored, so that no cursor would go with the copy.
	hasGaps        bool
	unsavedCursors []*replica.Row
	offered        bool // the copy has been offered every row
	mustSave       bool
}

// Outline describes the stored copy of a source that gives all its rows. See [replica.Copy.Outline].
func (v *View) Outline(limit int) *replica.Outline {
	if v.copy == nil || !v.IsLoaded() {
		return nil
	}
	return v.copy.Outline(limit)
}

// reload stops the source and has its stored copy read again.
func (v *View) reload() {
	v.Stop()
	v.state, v.readTo = unloaded, 0
	v.storage = storage{distrusted: v.distrusted, cursors: v.cursors, hasGaps: v.hasGaps}
	v.unsaved.take()
	for _, sub := range v.subsets {
		sub.copy = nil
	}
}

func (v *View) load(position uint64) {
	if v.OnDemand && !v.loadSubsets() || !v.OnDemand && !v.loadAll() {
		return
	}
	v.state, v.seen, v.listedAt = loaded, v.table.Last, &stamp{position}
	v.distrusted = false
}

// loadAll reports whether it has ended.
func (v *View) loadAll() bool {
	if v.loading == nil {
		id := replica.ID{Collection: v.Collection, Query: v.Query}
		v.copy = v.Replica.Open(id)
		v.loading = v.copy
		if !v.Replica.Has(id) {
			v.loading = v.Replica.Open(replica.ID{Collection: v.Collection})
		}
		v.loading.Load()
	}
	if v.loading.IsLoading() {
		return false
	}
	var rows []*replica.Row
	rows, v.stored = v.loading.Rows(v.Query)
	v.loading = nil
	if !v.stored && !v.distrusted && len(v.order) > 0 {
		v.keepRowsInMemory()
		return true
	}
	v.clearRows()
	v.makeRoom(len(rows))
	for _, stored := range rows {
		if _, isCursor := stored.Cursor(); isCursor {
			v.cursors.Put(stored)
		} else {
			v.adopt(stored)
		}
	}
	return true
}

// keepRowsInMemory is for a tab that has missed deliveries and finds no copy. What it has is the best there is until its source lists again.
func (v *View) keepRowsInMemory() {
	v.cursors = replica.Rows{}
	for _, d := range v.table.After(v.seen) {
		v.deliver(d)
	}
}

// adopt shows a stored row. It retires no delivery: this source may list the row's subset as it was before.
func (v *View) adopt(stored *replica.Row) *row {
	r := v.rows[stored.Key]
	if r == nil {
		r = v.addRow(stored)
	} else if hasDeliveries(r) {
		stored = &replica.Row{StoredRow: stored.StoredRow, Delivered: stored.Delivered.Under(r.Delivered)}
	}
	if !r.fromSource && (stored.Row != nil || r.base() == nil) {
		v.set(r, stored)
		v.twins.adopted = append(v.twins.adopted, r)
	}
	return r
}

// noteSaid follows a commit that is worth storing.
func (v *View) noteSaid(cursors []Cursor) {
	v.setCursors(cursors)
	v.mustSave = true
}

func (v *View) setCursors(cursors []Cursor) {
	for i := 0; i < len(cursors) && !v.hasGaps && !v.OnDemand; i++ {
		cursor := replica.CursorRow(cursors[i].Key, cursors[i].Value)
		v.cursors.Put(cursor)
		v.unsavedCursors = append(v.unsavedCursors, cursor)
	}
}

func (v *View) dropCursors() {
	if !v.hasGaps {
		v.hasGaps, v.offered, v.cursors = true, false, replica.Rows{}
	}
}

// storable returns a row as the store may have it.
func storable(r *row) *replica.Row {
	switch {
	case r.Volatile:
		return replica.Gone(r.Key)
	case r.cached:
		return &replica.Row{StoredRow: model.StoredRow{Key: r.Key}, Delivered: r.Delivered}
	}
	return r.Row
}

func storables(rows []*row) []*replica.Row {
	stored := make([]*replica.Row, len(rows))
	for i, r := range rows {
		stored[i] = storable(r)
	}
	return stored
}

// save offers the store what the source has said.
func (v *View) save() {
	if v.OnDemand {
		v.saveSubsets()
		return
	}
	if !v.mustSave && !v.copy.WantsOffer() {
		return
	}
	rows, cursors := v.unsaved.take(), v.unsavedCursors
	if !v.offered {
		rows, cursors = v.order, v.cursors.List
	}
	v.copy.Offer(append(storables(rows), cursors...), !v.offered)
	v.offered, v.mustSave, v.unsavedCursors = true, false, nil
}
