package source

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Sources holds a View for each attached source.
type Sources struct {
	Ledger     *ledger.Ledger
	Replica    *replica.Replica
	Deliveries *delivered.Tables
	Values     model.Values
	Fields     model.Fields
	Timers     *timer.Timers
	// Changed is told of each confirmed row that may now differ.
	Changed func(v *View, key string)
	// Expect is told how many are about to.
	Expect func(v *View, rows int)
	// IsUnsaved tells whether a write to a row is yet to be stored.
	IsUnsaved func(model.RowID) bool
	// Hidden says that nobody sees the tab, so that refetches can wait.
	Hidden bool

	Views   []*View
	stopped []string // yet to be told
	stamps  stamps
}

// Attach adds a source, which starts once its stored copy has been read.
func (s *Sources) Attach(source Source) *View {
	v := &View{Source: source, Sources: s, table: s.Deliveries.Of(source.Collection), rows: map[string]*row{}}
	for i, list := range [...]*rowList{&v.layered, &v.crossed, &v.doubted, &v.pushed, &v.added, &v.placeholders, &v.unsaved} {
		list.bit = 1 << i
	}
	s.Views = append(s.Views, v)
	return v
}

// Detach returns the View that it has removed, or nil.
func (s *Sources) Detach(name string) *View {
	v := s.Find(name)
	if v != nil {
		v.clearAlarms()
		s.Views = slices.DeleteFunc(s.Views, func(other *View) bool { return other == v })
	}
	return v
}

// Find returns nil for a source that is not attached.
func (s *Sources) Find(name string) *View {
	for _, v := range s.Views {
		if v.Name == name {
			return v
		}
	}
	return nil
}

// Row returns a confirmed row, as the latest source to have it shows it, or nil.
func (s *Sources) Row(id model.RowID) wire.Value {
	attached := false
	for _, v := range slices.Backward(s.Views) {
		if v.Collection != id.Collection || !v.IsLoaded() {
			continue
		}
		v.catchUp()
		attached = true
		if row := v.Row(id.Key); row != nil {
			return row
		}
	}
	if attached {
		return nil
	}
	return delivered.Stack(s.Deliveries.Of(id.Collection).ToRowAfter(id.Key, 0)).Over(nil, s.Values)
}

// MayShow tells whether a row shows, or could once its stored copy is loaded.
func (s *Sources) MayShow(id model.RowID) bool {
	knowsAll := func(v *View) bool { return v.Collection == id.Collection && v.IsLoaded() && !v.OnDemand }
	return s.Row(id) != nil || !slices.ContainsFunc(s.Views, knowsAll)
}

// A Situation is what sources need to know of their tab.
type Situation struct {
	Position uint64
	// InStep says that the tab has read the log, and MayRun that sources would fetch as its user.
	InStep, MayRun bool
	// CutOff says that no source can be expected to answer.
	CutOff bool
	Leads  bool
}

// Reconcile brings each View into line with what has happened.
func (s *Sources) Reconcile(now Situation) {
	for _, v := range s.Views {
		v.reconcile(now)
	}
}

// Tidy does what can wait for some seconds. It is called at about that interval.
func (s *Sources) Tidy() {
	for _, v := range s.Views {
		if v.IsLoaded() {
			v.retireAged()
			v.dropEmptyRows()
		}
	}
	for _, table := range s.Deliveries.All {
		s.Deliveries.ShedFiles(table, func(d *delivered.Delivery) (wire.Value, bool) { return s.rowAfter(table, d) })
	}
}

// rowAfter returns a delivery's row as a source's own word leaves it. That is not known while the delivery lies over it.
func (s *Sources) rowAfter(table *delivered.Table, d *delivered.Delivery) (row wire.Value, known bool) {
	for _, v := range s.Views {
		if v.table != table || !v.shows(d) {
			continue
		}
		r := v.rows[d.Key]
		if !v.IsLoaded() || v.seen < d.Seq || r != nil && hasDeliveries(r) && r.Delivered[0].Seq <= d.Seq {
			return nil, false
		}
		known = true
		if r != nil && r.base() != nil {
			row = r.base()
		}
	}
	return row, known
}

// Reload stops each source, and goes back to its stored copy. What shows stays until that is read, unless blank is set.
func (s *Sources) Reload(blank bool) {
	for _, v := range s.Views {
		v.reload()
		v.distrusted = true
		if blank {
			v.clearRows()
			v.state = blanked
		}
	}
}

// ForgetUnsaved follows the dropping of what the Views have offered to the store.
func (s *Sources) ForgetUnsaved() {
	for _, v := range s.Views {
		v.offered, v.mustSave = false, false
		for _, sub := range v.subsets {
			sub.offered, sub.mustSave = false, false
		}
	}
}

// Stop stops each source, until Reconcile may run it again.
func (s *Sources) Stop() {
	for _, v := range s.Views {
		v.Stop()
	}
}

// Revive ends the back-offs of sources that have failed.
func (s *Sources) Revive() {
	for _, v := range s.Views {
		if v.run.retry.IsSet() {
			v.run.failures = 0
			v.revive()
		}
	}
}

// TakeStopped returns the sources that have yet to be told to stop.
func (s *Sources) TakeStopped() (names []string) {
	names, s.stopped = s.stopped, nil
	return names
}
