package source

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

type viewState uint8

const (
	unloaded viewState = iota
	blanked            // unloaded, and known to have no rows
	loaded
)

// A View is one source's confirmed rows.
//
// Invariants: once loaded, it has taken in each delivery up to seen; a row is in
// layered while deliveries lie over it; and Changed is told of each row that is set.
type View struct {
	Source
	*Sources
	table *delivered.Table

	state viewState
	rows  map[string]*row
	order []*row
	seen  uint64
	// readTo is a position up to which the source's lists have shown every delivery.
	readTo uint64
	// listedAt is when rows last came that could show any delivery, even of a row that they lack.
	listedAt *stamp
	agedTo   uint64 // seen, at the last Tidy

	layered      rowList // have deliveries
	crossed      rowList // a read and a delivery have crossed, and are yet to be compared
	doubted      rowList // they differ, so only a later read can tell
	pushed       rowList // have pushes
	added        rowList // appeared lately, and may be twins
	placeholders rowList
	unsaved      rowList // have changed since the last offer

	storage
	twins   twins
	subsets []*subset
	// everything holds each stored subset, while one that is not stored is wanted and the source is cut off.
	everything hold
	run        run
	news       Update
}

// A row is what a View has for one key.
type row struct {
	*replica.Row
	pushes  []push
	readAt  *stamp // when a read last changed it
	addedAt *stamp
	holders int // the stored copies that keep it on screen
	// fromSource says that this run of the source has the row, and cached that it had it before any read.
	fromSource, cached bool
	isTwin             bool
	lists              uint8
}

// base is the row under its deliveries, or nil.
func (r *row) base() wire.Value { return r.StoredRow.Row }

// A rowList is a set of rows, in the order in which they were added.
type rowList struct {
	bit  uint8
	rows []*row
}

func (l *rowList) add(r *row) {
	if r.lists&l.bit == 0 {
		r.lists |= l.bit
		l.rows = append(l.rows, r)
	}
}

func (l *rowList) keep(wanted func(*row) bool) {
	l.rows = slices.DeleteFunc(l.rows, func(r *row) bool {
		if wanted(r) {
			return false
		}
		r.lists &^= l.bit
		return true
	})
}

func (l *rowList) take() (rows []*row) {
	rows, l.rows = l.rows, nil
	for _, r := range rows {
		r.lists &^= l.bit
	}
	return rows
}

// IsLoaded tells whether the stored copy has been read.
func (v *View) IsLoaded() bool { return v.state == loaded }

// IsShowable tells whether Row and Keys may be used.
func (v *View) IsShowable() bool { return v.state != unloaded }

// Row returns a confirmed row, or nil.
func (v *View) Row(key string) wire.Value {
	if r := v.rows[key]; r != nil && !r.isTwin {
		return v.confirmed(r)
	}
	return nil
}

func (v *View) confirmed(r *row) wire.Value { return r.Delivered.Over(r.base(), v.Values) }

// Has tells whether Keys lists a row, which may be one that is gone.
func (v *View) Has(key string) bool { return v.rows[key] != nil }

// Keys lists the rows, in the same order each time.
func (v *View) Keys() []string {
	keys := make([]string, len(v.order))
	for i, r := range v.order {
		keys[i] = r.Key
	}
	return keys
}

// TakeNews returns what the source has yet to be told. Ready waits until the rows are all on screen.
func (v *View) TakeNews(onScreen bool) (news Update) {
	news, v.news = v.news, Update{}
	if !onScreen {
		v.news.Ready, news.Ready = news.Ready, false
		v.news.Released, news.Released = news.Released, nil
	}
	news.Source = v.Name
	return news
}

// makeRoom comes before a View's first rows. Lists that grew by steps would leave the wasm several times their size for good.
func (v *View) makeRoom(rows int) {
	if len(v.order) == 0 {
		model.Reserve(&v.rows, rows)
		v.order, v.added.rows = slices.Grow(v.order, rows), slices.Grow(v.added.rows, rows)
		v.Expect(v, rows)
	}
}

// rowOf returns a key's row, which is empty if it is new.
func (v *View) rowOf(key string) *row {
	if r := v.rows[key]; r != nil {
		return r
	}
	return v.addRow(replica.Gone(key))
}

func (v *View) addRow(contents *replica.Row) *row {
	r := &row{Row: contents}
	v.rows[r.Key] = r
	v.order = append(v.order, r)
	return r
}

func (v *View) set(r *row, contents *replica.Row) {
	r.Row = contents
	if len(r.Delivered) > 0 {
		v.layered.add(r)
	}
	if r.Delivered.Placeholder() != nil {
		v.placeholders.add(r)
	}
	if v.offered || v.OnDemand {
		v.unsaved.add(r)
	}
	v.Changed(v, r.Key)
}

func (v *View) setDeliveries(r *row, stack delivered.Stack) {
	v.set(r, &replica.Row{StoredRow: r.StoredRow, Delivered: stack})
}

func (v *View) dropBase(r *row) {
	if r.base() != nil {
		v.set(r, &replica.Row{StoredRow: model.StoredRow{Key: r.Key}, Delivered: r.Delivered})
	}
}

func (v *View) clearRows() {
	for _, r := range v.order {
		if !r.IsEmpty() {
			v.set(r, replica.Gone(r.Key))
		}
		r.pushes, r.cached, r.fromSource = nil, false, false
	}
	v.cursors = replica.Rows{}
}

func hasDeliveries(r *row) bool { return len(r.Delivered) > 0 }

func (v *View) dropEmptyRows() {
	v.layered.keep(hasDeliveries)
	for _, sub := range v.subsets {
		sub.dropGone()
	}
	v.order = slices.DeleteFunc(v.order, func(r *row) bool {
		needless := r.IsEmpty() && r.lists == 0 && r.holders == 0
		if needless {
			delete(v.rows, r.Key)
		}
		return needless
	})
}

func (v *View) reconcile(now Situation) {
	v.catchUp()
	if !v.IsLoaded() && now.InStep {
		v.load(now.Position)
	}
	if !v.IsLoaded() {
		return
	}
	if v.run.state != running && now.MayRun && now.InStep {
		v.start()
	}
	v.announce(now.CutOff)
	v.reconcileSubsets(now.CutOff || v.run.unreachable)
	v.compareCrossed()
	v.findTwins(now.Leads)
	v.forgetPushes()
	v.save()
	v.timeNextRead()
}
