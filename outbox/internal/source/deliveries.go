package source

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// pushLimit is how many pushes a row remembers for replies that are still on their way.
const pushLimit = 8

type push struct {
	delivered.Push
	at *stamp
}

// catchUp takes in the deliveries that the tab has read since the last call. If it has slept
// through some, or cannot show an inserted row, it starts again.
func (v *View) catchUp() {
	if !v.IsLoaded() || v.seen >= v.table.Last {
		return
	}
	news := v.table.After(v.seen)
	if v.seen < v.table.Horizon || slices.ContainsFunc(news, isMissed) {
		v.reload() // later writes would have no row to lie on, and the stored copy may have it
		return
	}
	for _, d := range news {
		v.deliver(d)
	}
	v.seen = v.table.Last
	if len(v.layered.rows) > delivered.Limit {
		v.owe(v.seen)
	}
	v.mustSave = v.mustSave || v.copy != nil && v.copy.IsOvergrown()
}

func isMissed(d *delivered.Delivery) bool { return d.Missed }

func (v *View) shows(d *delivered.Delivery) bool {
	return d.Op != fold.Nothing && model.ShowsIn(d.Query, v.Query)
}

func (v *View) deliver(d *delivered.Delivery) {
	if !d.Whole || !v.shows(d) {
		v.owe(d.Seq)
	}
	if !v.shows(d) {
		return
	}
	r := v.rowOf(d.Key)
	if r.base() == nil && !hasDeliveries(r) && d.Op == fold.Update && v.OnDemand {
		v.owe(d.Seq) // it may have moved into a subset
	}
	rest := v.afterPushes(r, d)
	if len(rest) == 0 {
		return
	}
	overlaps := v.overlaps(r, d)
	v.setDeliveries(r, r.Delivered.Landed(rest[0], r.Version, v.Values))
	if overlaps || r.readAt.isAfter(d.SealedAt) || v.listedAt.isAfter(d.SealedAt) {
		v.crossed.add(r)
	}
	if d.Txid != "" && v.run.state == running && !slices.Contains(v.news.Txids, d.Txid) {
		v.news.Txids = append(v.news.Txids, d.Txid)
	}
}

// overlaps tells whether others were delivered to a row while a Flight was being tried, so that the server
// may have applied them after it. They lie under it, or have retired and taken their pushes with them.
func (v *View) overlaps(r *row, d *delivered.Delivery) bool {
	isMeanwhile := func(other *delivered.Delivery) bool { return d.SealedAt < other.Seq && other.Seq < d.Seq }
	if hasDeliveries(r) && isMeanwhile(r.Delivered.Top()) {
		return true
	}
	return len(r.pushes) > 0 && (v.table.Horizon > d.SealedAt || slices.ContainsFunc(v.table.ToRowAfter(r.Key, d.SealedAt), isMeanwhile))
}

// afterPushes returns what is left of a delivery whose reply was slower than the source.
func (v *View) afterPushes(r *row, d *delivered.Delivery) delivered.Stack {
	rest := delivered.Stack{d}
	if slices.ContainsFunc(r.Delivered, func(earlier *delivered.Delivery) bool { return earlier.Op == fold.Delete }) {
		return rest // the source has yet to show that delete, and so what follows it
	}
	for i := range r.pushes {
		if p := &r.pushes[i]; p.at.isAfter(d.SealedAt) {
			rest = rest.Absorb(&p.Push, v.Fields)
			v.mustSave = true
		}
	}
	return rest
}

func (v *View) takePushes(changes []model.StoredRow) {
	var echoed []*row
	v.eachNews(changes, func(r *row, change model.StoredRow) {
		v.takePush(r, change)
		if len(r.Delivered) == 1 { // several could cancel out, with their echoes yet to come
			echoed = append(echoed, r)
		}
	})
	v.retireAgreeing(echoed)
}

func (v *View) takePush(r *row, change model.StoredRow) {
	p := push{delivered.Push{Op: fold.Update, Fields: change.Row, Version: change.Version}, v.stamps.now()}
	switch {
	case change.Row == nil:
		p.Op = fold.Delete
	case r.base() == nil:
		p.Op = fold.Insert
	default:
		p.Fields = v.Fields.Differing(change.Row, r.base())
	}
	v.setBase(r, change, r.Delivered.After(0, change.Version).Absorb(&p.Push, v.Fields))
	if len(r.pushes) == pushLimit {
		r.readAt, r.pushes = p.at, r.pushes[1:]
	}
	r.pushes = append(r.pushes, p)
	v.pushed.add(r)
	for _, sub := range v.subsets {
		sub.notePush(r, r.addedAt == p.at)
	}
}

// forgetPushes keeps only those that came after the seal of some write whose reply is awaited.
func (v *View) forgetPushes() {
	if len(v.pushed.rows) == 0 {
		return
	}
	firstSeal := v.Ledger.FirstSeal()
	v.pushed.keep(func(r *row) bool {
		for len(r.pushes) > 0 && !r.pushes[0].at.isAfter(firstSeal) {
			// A Flight that has failed may yet be retried, and be answered as it was before this push.
			if !v.listedAt.isAfter(r.pushes[0].at.at) {
				v.listedAt = r.pushes[0].at
			}
			r.pushes = r.pushes[1:]
		}
		return len(r.pushes) > 0
	})
}

// Synced says that the source has shown a transaction of the server's.
func (v *View) Synced(txid string) {
	v.catchUp()
	for _, r := range v.layered.rows {
		for i, d := range slices.Backward(r.Delivered) {
			if d.Txid == txid {
				v.setDeliveries(r, r.Delivered[i+1:])
				v.mustSave = true
				break
			}
		}
	}
}

// withMissed returns a row's deliveries, with those put back that it has retired and a read at asOf may lack.
func (v *View) withMissed(r *row, asOf uint64) delivered.Stack {
	var missed delivered.Stack
	for _, d := range v.table.ToRowAfter(r.Key, asOf) {
		if v.shows(d) && (!hasDeliveries(r) || d.Seq < r.Delivered[0].Seq) {
			missed = missed.With(d, v.Values)
		}
	}
	if missed == nil {
		return r.Delivered
	}
	if r.base() != nil && !r.cached {
		// The row that retired them may be later still.
		missed = delivered.Stack{{Key: r.Key, Seq: missed.Top().Seq, Op: fold.Insert, Value: r.base(), Version: r.Version}}
	}
	return append(missed, r.Delivered...)
}

// retire drops the deliveries that a read of the row has shown. It has crossed any others.
func (v *View) retire(r *row, asOf uint64) {
	if !hasDeliveries(r) {
		return
	}
	if rest := r.Delivered.After(asOf, r.Version); len(rest) < len(r.Delivered) {
		v.setDeliveries(r, rest)
	}
	if hasDeliveries(r) {
		v.crossed.add(r)
	}
}

// compareCrossed settles rows of which it is not known whether the read or the delivery is the later.
func (v *View) compareCrossed() {
	for _, r := range v.retireAgreeing(v.crossed.take()) {
		if !r.Delivered.Top().IsNewerThan(r.Version) {
			v.doubted.add(r)
		}
	}
}

// retireAged drops deliveries that change nothing, in a source that no read will come from.
func (v *View) retireAged() {
	if !v.CatchesUp {
		v.retireAgreeing(slices.DeleteFunc(slices.Clone(v.layered.rows), func(r *row) bool {
			return !hasDeliveries(r) || r.Delivered.Top().Seq > v.agedTo
		}))
	}
	v.agedTo = v.seen
}

// retireAgreeing drops the deliveries of rows that are the same without them, and returns the other rows that have some.
func (v *View) retireAgreeing(rows []*row) (differing []*row) {
	rows = slices.DeleteFunc(rows, func(r *row) bool { return !hasDeliveries(r) })
	if len(rows) == 0 {
		return nil
	}
	with, without := make([]wire.Value, len(rows)), make([]wire.Value, len(rows))
	for i, r := range rows {
		with[i], without[i] = v.confirmed(r), r.base()
	}
	for i, same := range v.Values.Same(with, without) {
		if same {
			v.setDeliveries(rows[i], nil)
		} else {
			differing = append(differing, rows[i])
		}
	}
	return differing
}
