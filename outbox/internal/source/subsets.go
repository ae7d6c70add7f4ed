package source

import (
	"math"
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

// windowPatience is how long a stored page is held back for the source's own. Unlike
// a filter's rows, one that is out of date would lead the app to ask for the wrong next page.
const windowPatience = time.Second

// A subset is a part of an on-demand source that the app wants.
type subset struct {
	name     string
	isWindow bool
	copy     *replica.Copy
	stored   hold
	patience timer.Alarm

	answered bool
	readTo   uint64
	members  map[*row]bool
	order    []*row
	// unsaved are the rows that have changed since the copy was last offered all of them, if offered is set.
	unsaved           []*row
	offered, mustSave bool

	failure *Failure // yet to be judged
	// failed says that its read has failed, and usesEverything that only other subsets' copies can stand in.
	failed, usesEverything bool
	released, refused      bool
}

// A hold keeps stored rows on screen until the source has answered.
type hold struct {
	opened, found bool
	loading       []*replica.Copy
	rows          []*row
}

func (v *View) subset(name string) *subset {
	for _, sub := range v.subsets {
		if sub.name == name {
			return sub
		}
	}
	return nil
}

// Want says that the app waits for a subset. A window is one with a limit, an offset or a cursor.
func (v *View) Want(name string, isWindow bool) {
	if sub := v.subset(name); sub != nil {
		sub.released, sub.refused = false, false
		return
	}
	sub := &subset{name: name, isWindow: isWindow}
	if isWindow {
		v.Timers.Set(&sub.patience, windowPatience, nil)
	}
	v.subsets = append(v.subsets, sub)
}

// Unwant ends Want.
func (v *View) Unwant(name string) {
	if sub := v.subset(name); sub != nil {
		v.saveSubsets()
		sub.patience.Clear()
		v.release(&sub.stored)
		v.subsets = slices.DeleteFunc(v.subsets, func(other *subset) bool { return other == sub })
	}
}

func (v *View) idOf(sub *subset) replica.ID {
	return replica.ID{Collection: v.Collection, Query: v.Query, Subset: sub.name}
}

func (v *View) copyOf(sub *subset) *replica.Copy {
	if sub.copy == nil {
		sub.copy = v.Replica.Open(v.idOf(sub))
	}
	return sub.copy
}

func (h *hold) open(copies ...*replica.Copy) {
	h.opened, h.loading = true, copies
	for _, c := range copies {
		c.Load()
	}
}

// fill shows a hold's copies once they are all read, and reports whether that is done.
func (v *View) fill(h *hold) bool {
	if slices.ContainsFunc(h.loading, (*replica.Copy).IsLoading) {
		return false
	}
	for _, c := range h.loading {
		rows, found := c.Rows(v.Query)
		h.found = h.found || found
		for _, stored := range rows {
			if _, isCursor := stored.Cursor(); !isCursor {
				h.add(v.adopt(stored))
			}
		}
	}
	h.loading = nil
	return true
}

func (h *hold) add(r *row) {
	r.holders++
	h.rows = append(h.rows, r)
}

func (v *View) release(h *hold) {
	for _, r := range h.rows {
		r.holders--
		if !r.fromSource {
			v.unload(r)
		}
	}
	*h = hold{}
}

// unload takes a row out of the bottom layer, unless a stored copy still holds it.
func (v *View) unload(r *row) {
	r.fromSource = false
	if r.holders == 0 {
		v.dropBase(r)
	}
}

// loadSubsets reads the copies of the subsets that are wanted so far, and reports whether that has ended.
func (v *View) loadSubsets() bool {
	loading := false
	for _, sub := range v.subsets {
		if sub.copy == nil {
			v.copyOf(sub).Load()
		}
		loading = sub.copy.IsLoading() || loading
	}
	if loading {
		return false
	}
	v.stored = v.Replica.Family(v.Collection, v.Query) != nil
	v.release(&v.everything)
	for _, sub := range v.subsets {
		if v.Replica.Has(sub.copy.ID) || v.distrusted {
			v.release(&sub.stored)
		}
	}
	for _, r := range v.order {
		if r.holders == 0 && !r.IsEmpty() {
			v.set(r, replica.Gone(r.Key))
		}
	}
	v.keepRowsInMemory()
	return true
}

// reopenSubsets follows a source that has lost its rows. They stay on screen until it lists them again.
func (v *View) reopenSubsets() {
	if !v.OnDemand {
		return
	}
	for _, sub := range v.subsets {
		if sub.answered {
			sub.stored = hold{opened: true, found: true}
		}
		for _, r := range sub.order {
			sub.stored.add(r)
		}
		sub.answered, sub.mustSave, sub.members, sub.order = false, false, nil, nil
	}
	for _, r := range v.order {
		v.unload(r)
	}
}

func (v *View) reconcileSubsets(cutOff bool) {
	needed := false
	for _, sub := range v.subsets {
		if !sub.answered {
			v.standIn(sub, cutOff)
			needed = needed || sub.usesEverything
		} else if sub.failure != nil {
			v.judgeFailure(sub, cutOff)
		}
	}
	if !needed {
		v.release(&v.everything)
	}
}

// standIn shows what is stored of a subset that the source has not listed, and tells the app when to go on with that.
func (v *View) standIn(sub *subset, cutOff bool) {
	switch {
	case sub.stored.opened:
	case v.Replica.Has(v.idOf(sub)):
		sub.stored.open(v.copyOf(sub))
	default:
		sub.stored.open()
	}
	if !v.fill(&sub.stored) {
		return
	}
	if sub.failure != nil {
		v.judgeFailure(sub, cutOff)
	}
	stuck := cutOff || sub.failed
	ready := sub.stored.found && (stuck || !sub.patience.IsSet())
	sub.usesEverything = !sub.stored.found && (stuck || sub.usesEverything)
	if sub.usesEverything {
		ready = v.showEverything()
	}
	if ready && !sub.released {
		sub.released = true
		v.news.Released = append(v.news.Released, sub.name)
	}
}

func (v *View) judgeFailure(sub *subset, cutOff bool) {
	failure := sub.failure
	sub.failure = nil
	if cutOff || sub.answered || sub.stored.found || judge.IsOutage(&failure.Problem) {
		sub.failed = true
		v.retryLater(failure.Restart)
		return
	}
	sub.refused = true
	v.news.Refused = append(v.news.Refused, sub.name)
}

func (v *View) showEverything() bool {
	if !v.everything.opened {
		// A copy that is not found still gives the deliveries.
		copies := []*replica.Copy{v.Replica.Open(replica.ID{Collection: v.Collection, Query: v.Query})}
		for _, id := range v.Replica.Family(v.Collection, v.Query) {
			copies = append(copies, v.Replica.Open(id))
		}
		v.everything.open(copies...)
	}
	return v.fill(&v.everything)
}

// subsetsRead follows a list of one subset, or a read of all that have been listed.
func (v *View) subsetsRead(report Report) {
	if sub := v.subset(report.Subset); sub != nil && report.Kind == Listed {
		v.takeList(sub, report)
	}
	readTo, listed := uint64(math.MaxUint64), false
	for _, sub := range v.subsets {
		if report.Kind == CaughtUp && sub.answered {
			sub.readTo, sub.mustSave = max(sub.readTo, report.AsOf), true
		}
		if sub.answered {
			readTo, listed = min(readTo, sub.readTo), true
		} else if !sub.refused {
			return
		}
	}
	if !listed {
		readTo = report.AsOf
	}
	v.reconcileSubsets(false)
	for _, r := range v.layered.rows {
		if rest := r.Delivered.After(readTo, r.Version); len(rest) < len(r.Delivered) {
			v.setDeliveries(r, rest)
		}
	}
	v.layered.keep(hasDeliveries)
	v.run.readUpTo(readTo)
}

func (v *View) takeList(sub *subset, report Report) {
	sub.members, sub.order = map[*row]bool{}, nil
	sub.unsaved, sub.offered = nil, false
	for _, change := range report.Changes {
		if change.Row != nil {
			sub.add(v.rows[change.Key])
		}
	}
	for _, r := range v.layered.rows {
		sub.noteChange(r)
	}
	sub.answered, sub.readTo, sub.mustSave = true, report.AsOf, true
	sub.failed, sub.refused, sub.usesEverything = false, false, false
	v.release(&sub.stored)
	for _, d := range v.table.After(report.AsOf) {
		// Other subsets may have retired an insert that belongs in this one.
		if r := v.rowOf(d.Key); v.CatchesUp && d.Op == fold.Insert && r.IsEmpty() {
			v.setDeliveries(r, v.withMissed(r, report.AsOf))
			v.crossed.add(r)
		}
	}
}

func (sub *subset) add(r *row) {
	if !sub.members[r] {
		sub.members[r] = true
		sub.order = append(sub.order, r)
	}
}

// notePush keeps the subset's copy up to date. A new row may belong in any subset, and one too many does no harm.
func (sub *subset) notePush(r *row, isNew bool) {
	if sub.answered && (isNew || sub.members[r]) {
		sub.add(r)
		sub.mustSave = true
	}
}

// dropGone keeps a subset that is pushed to from growing with deleted rows.
func (sub *subset) dropGone() {
	sub.order = slices.DeleteFunc(sub.order, func(r *row) bool {
		if r.IsEmpty() {
			delete(sub.members, r)
		}
		return r.IsEmpty()
	})
}

func isInserted(r *row) bool {
	return slices.ContainsFunc(r.Delivered, func(d *delivered.Delivery) bool { return d.Op == fold.Insert })
}

// saveSubsets offers each subset's copy its own rows, and the delivered inserts, which may belong in any.
func (v *View) saveSubsets() {
	changed := v.unsaved.take()
	for _, sub := range v.subsets {
		if !sub.answered {
			continue
		}
		for _, r := range changed {
			sub.noteChange(r)
		}
		if !sub.mustSave && !v.copyOf(sub).WantsOffer() {
			continue
		}
		rows := sub.unsaved
		if !sub.offered {
			rows = sub.order
		}
		v.copyOf(sub).Offer(storables(rows), !sub.offered)
		sub.unsaved, sub.offered, sub.mustSave = nil, true, false
	}
}

func (sub *subset) noteChange(r *row) {
	if isInserted(r) {
		sub.add(r)
	}
	if sub.offered && sub.members[r] {
		sub.unsaved = append(sub.unsaved, r)
	}
	if len(sub.unsaved) > len(sub.order) {
		sub.unsaved, sub.offered = nil, false
	}
}
