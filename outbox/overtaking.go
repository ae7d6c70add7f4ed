package outbox

import (
	"container/heap"
	"math"
)

// Writes to different rows go in parallel, and one may need another in a way that no value
// shows, as when a unique name moves between rows. So a write that is refused while an
// earlier one is unsettled gets a second try, once it is the earliest itself.

// track counts an Entry among the unsettled, until earliest finds that it no longer is.
func (d *drainer) track(e *entry) {
	if e.tracked != e.order {
		e.tracked = e.order
		d.unsettled.add(e, e.order)
	}
}

// earliest returns the first Entry that is worth waiting for, leaving out those that
// go along. One that is failing, or that waits for such a one or for a handler, is not.
func (d *drainer) earliest(along func(*entry) bool) *entry {
	for len(d.unsettled) > 0 {
		top := d.unsettled[0]
		e := top.entry
		if top.order == e.order && e.queued && !e.isFailing() && !along(e) && (d.isTaken(e) || !d.isHeldUp(e, along)) {
			return e
		}
		if e.tracked == top.order {
			e.tracked = 0
		}
		heap.Pop(&d.unsettled)
	}
	return nil
}

func (d *drainer) earliestOrder(along func(*entry) bool) uint64 {
	if e := d.earliest(along); e != nil {
		return e.order
	}
	return math.MaxUint64
}

func (d *drainer) isTaken(e *entry) bool { return e.flight != nil && d.taken[e.flight.id] }

func (e *entry) awaitsSecondTry() bool { return e.overtook && e.flight == nil }

func (d *drainer) considerSecondTry() {
	if e := d.earliest(nothingAlong); e != nil && e.awaitsSecondTry() {
		d.consider(e)
	}
}
