package source

import (
	"cmp"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Ingest takes one commit of the source.
func (v *View) Ingest(report Report) {
	v.catchUp()
	switch {
	case v.run.state == stopped:
	case v.run.state == waiting:
		v.run.early = append(v.run.early, report)
	case report.Kind == Cached:
		v.takeCached(report.Changes)
	case report.Kind == Emptied:
		v.reopenSubsets()
	case report.Kind == Unloaded:
		for _, change := range report.Changes {
			v.unload(v.rowOf(change.Key))
		}
	case report.Kind == Written:
		v.takeWritten(report.Changes)
	case report.Kind == Pushed:
		v.takePushes(report.Changes)
		v.noteSaid(report.Cursors)
	default:
		v.takeRead(report)
	}
}

// eachNews visits the changes that differ from the bottom layer, made whole.
func (v *View) eachNews(changes []model.StoredRow, visit func(*row, model.StoredRow)) {
	v.makeRoom(len(changes))
	var rivals []model.StoredRow
	var ours, theirs []wire.Value
	for _, change := range changes {
		r := v.rowOf(change.Key)
		r.fromSource = change.Row != nil
		switch {
		case r.base() == nil || change.Row == nil:
			change.Partial = false // there is nothing to lay it over
			visit(r, change)
		case model.CompareVersions(change.Version, r.Version) >= 0:
			if change.Partial {
				change.Row, change.Partial = v.Values.Merge([]wire.Value{r.base(), change.Row}), false
				change.Version, change.Volatile = cmp.Or(change.Version, r.Version), change.Volatile || r.Volatile
			}
			rivals, ours, theirs = append(rivals, change), append(ours, r.base()), append(theirs, change.Row)
		}
	}
	if rivals == nil {
		return
	}
	for i, same := range v.Values.Same(ours, theirs) {
		if r := v.rows[rivals[i].Key]; !same || r.cached {
			visit(r, rivals[i])
		}
	}
}

// setBase changes the bottom layer.
func (v *View) setBase(r *row, change model.StoredRow, stack delivered.Stack) {
	if r.base() == nil && change.Row != nil {
		r.addedAt = v.stamps.now()
		v.added.add(r)
		v.twins.changes++
	}
	if change.Volatile {
		v.dropCursors()
	}
	r.cached = false
	v.set(r, &replica.Row{StoredRow: change, Delivered: stack})
}

func (v *View) takeCached(changes []model.StoredRow) {
	for _, change := range changes {
		r := v.rowOf(change.Key)
		if v.OnDemand {
			r.fromSource = true
		}
		if r.base() == nil && (v.OnDemand || !v.stored && !v.run.answered) {
			v.setBase(r, change, v.withMissed(r, 0))
			r.cached, v.hasCached = true, true
		}
		v.Changed(v, r.Key) // the app may be showing it already
	}
}

// takeWritten lays changes over their rows as if they were deliveries.
func (v *View) takeWritten(changes []model.StoredRow) {
	for _, change := range changes {
		d := &delivered.Delivery{Key: change.Key, Seq: v.seen, Op: fold.Update, Value: change.Row}
		if change.Row == nil {
			d.Op = fold.Delete
		}
		r := v.rowOf(change.Key)
		v.setDeliveries(r, r.Delivered.With(d, v.Values))
	}
	v.noteSaid(nil)
}

func (v *View) takeRead(report Report) {
	asOf := max(report.AsOf, v.readTo)
	listsAll := report.Kind == Listed && !v.OnDemand
	if listsAll {
		for _, r := range v.order {
			r.fromSource = false
		}
	}
	take := func(r *row, change model.StoredRow) {
		r.readAt = v.stamps.now()
		v.setBase(r, change, v.withMissed(r, asOf))
	}
	v.eachNews(report.Changes, take)
	for i := 0; listsAll && i < len(v.order); i++ {
		if r := v.order[i]; !r.fromSource && r.base() != nil {
			take(r, model.StoredRow{Key: r.Key})
		}
	}
	if !v.CatchesUp {
		v.listedAt = v.stamps.now()
	}
	for _, change := range report.Changes {
		v.retire(v.rows[change.Key], asOf)
	}
	if report.Kind == Fetched {
		v.setCursors(report.Cursors)
		return
	}
	if v.OnDemand {
		v.subsetsRead(report)
	} else {
		v.allRead(asOf)
	}
	v.noteSaid(report.Cursors)
	v.run.unreachable = false
	if !slices.ContainsFunc(v.subsets, func(sub *subset) bool { return sub.failed }) {
		v.run.failures = 0
	}
	if report.Kind == CaughtUp {
		v.run.rereads = 0
	}
}

// allRead follows a read that covers every row.
func (v *View) allRead(asOf uint64) {
	for _, r := range v.layered.rows {
		v.retire(r, asOf)
	}
	v.readTo, v.run.answered = asOf, true
	v.run.readUpTo(asOf)
	if !v.run.restart {
		v.run.retry.Clear()
	}
	v.compareCrossed()
	v.layered.keep(hasDeliveries)
	if len(v.layered.rows) == 0 {
		v.readTo = max(asOf, v.seen) // lists come in order, so no later one can lack what this one has
	}
}
