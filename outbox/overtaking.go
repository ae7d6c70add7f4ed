package outbox

import (
	"container/heap"
	"math"
	"slices"
)

// Writes to different rows go in parallel, and one may need another in a way that no value
// shows, as when a unique name moves between rows. So a Flight that is refused while an Entry
// earlier than its last is unsettled gets a second try, once there is no such Entry left.

// The Drainer has two heaps of the Lane heads that are worth waiting for. They may hold others too, until those reach the top.
const (
	underWay = iota
	deferred // until its second try
)

func (e *entry) awaitsSecondTry() bool { return e.overtookAt != 0 && e.flight == nil }

// standing returns an Entry's heap, and its rank there.
func (e *entry) standing() (kind int, rank uint64) {
	if e.awaitsSecondTry() {
		return deferred, e.overtookAt
	}
	return underWay, e.order
}

func (d *drainer) track(e *entry) {
	if kind, rank := e.standing(); e.tracked[kind] != e.order {
		e.tracked[kind] = e.order
		d.unsettled[kind].add(e, rank)
	}
}

// earliest returns the first Entry of a kind, or none with the highest rank. It passes over those that go
// along, which must be tracked again, and those that are failing or wait for a handler or another Entry.
func (d *drainer) earliest(kind int, along func(*entry) bool) ranked {
	h := &d.unsettled[kind]
	for len(*h) > 0 {
		top := (*h)[0]
		e := top.entry
		now, _ := e.standing()
		current := top.order == e.order && e.queued && now == kind
		if current && !e.isFailing() && !along(e) && (d.isTaken(e) || !d.isHeldUp(e, along)) {
			return top
		}
		if e.tracked[kind] == top.order {
			e.tracked[kind] = 0
		}
		heap.Pop(h)
	}
	return ranked{order: math.MaxUint64, rank: math.MaxUint64}
}

func (d *drainer) isTaken(e *entry) bool { return e.flight != nil && d.taken[e.flight.id] }

// earliestBeside returns the order of the first unsettled Entry that is not in a request.
func (d *drainer) earliestBeside(r *request) uint64 {
	inRequest := func(e *entry) bool { return e.flight != nil && slices.Contains(r.flights, e.flight.id) }
	order := min(d.earliest(underWay, inRequest).order, d.earliest(deferred, inRequest).order)
	for _, id := range r.flights {
		d.track(d.tab.ledger.flights[id].head())
	}
	return order
}

// overtook tells whether one of a request's Flights may have reached the server ahead of its turn.
func (d *drainer) overtook(r *request, f *flight) bool {
	earliest, last := r.earliest, f.last().order
	for _, id := range r.flights {
		switch other := d.pendingFlight(id); {
		case other == nil || other == f:
		case r.reply.Problem != nil: // a batch that is refused as a whole counts as one
			last = max(last, other.last().order)
		case other.head().order < last: // onBatch may send its writes in parallel
			return true
		}
	}
	return earliest < last
}

// nextSecondTry returns the Entry whose second try is due, if there is one.
func (d *drainer) nextSecondTry(along func(*entry) bool) *entry {
	next := d.earliest(deferred, along)
	if next.entry == nil || d.earliest(underWay, along).order < next.rank {
		return nil
	}
	return next.entry
}
