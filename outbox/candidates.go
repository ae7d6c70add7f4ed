package outbox

import (
	"container/heap"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A route holds the Lane heads of one handler that may be ready. One that
// turns out to wait is parked on its blocker, so nothing is ever scanned.
type route struct {
	collection, action string
	tiers              [3]candidates
	failures           streak
	failedAt           uint64 // the number of the latest request at the time
}

// A tier sorts Lane heads by how their tries have gone.
type tier int

const (
	untried tier = iota
	retried
	failing
)

func tierOf(e *entry) tier {
	switch {
	case e.isFailing():
		return failing
	case e.flight != nil && e.tries > 0:
		return retried
	}
	return untried
}

// candidates are one tier of a route: the oldest first, except that the failing take turns.
type candidates struct {
	entryHeap
	route *route
	tier  tier
}

// An entryHeap has the lowest rank on top. A place is stale once its Entry has another order.
type entryHeap []ranked

type ranked struct {
	entry       *entry
	order, rank uint64
}

func (h *entryHeap) add(e *entry, rank uint64) {
	*h = append(*h, ranked{e, e.order, rank})
	heap.Fix(h, len(*h)-1)
}

func (h *entryHeap) Len() int           { return len(*h) }
func (h *entryHeap) Less(i, j int) bool { return (*h)[i].rank < (*h)[j].rank }
func (h *entryHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *entryHeap) Push(r any)         { *h = append(*h, r.(ranked)) }

func (h *entryHeap) Pop() any {
	last := len(*h) - 1
	(*h)[last] = ranked{}
	*h = (*h)[:last]
	return nil
}

func (e *entry) handlerName() (collection, action string) {
	if e.isAction() {
		return "", e.Action
	}
	return e.Writes[0].Collection, ""
}

func handlerFor(handlers []Handler, e *entry) (handler Handler, found bool) {
	collection, action := e.handlerName()
	for _, h := range handlers {
		if h.Collection == collection && h.Action == action {
			return h, true
		}
	}
	return Handler{}, false
}

func (h Handler) takes(op fold.Op) bool {
	return h.BatchSize > 0 || [...]bool{true, h.Insert, h.Update, h.Delete}[op]
}

// canSend tells whether a tab can fly an Entry, or the Flight that it heads.
func canSend(handlers []Handler, version uint64, e *entry) bool {
	members := []*entry{e}
	if e.flight != nil {
		members = e.flight.members
	}
	handler, found := handlerFor(handlers, e)
	if !found || slices.ContainsFunc(members, func(member *entry) bool { return member.version != version }) {
		return false
	}
	if e.flight != nil {
		return handler.takes(e.flight.op())
	}
	return e.isAction() || handler.takes(e.Writes[0].Op)
}

func (d *drainer) routeOf(e *entry) *route {
	collection, action := e.handlerName()
	for _, r := range d.routes {
		if r.collection == collection && r.action == action {
			return r
		}
	}
	r := &route{collection: collection, action: action}
	for i := range r.tiers {
		r.tiers[i] = candidates{route: r, tier: tier(i)}
	}
	d.routes = append(d.routes, r)
	return r
}

// scan starts afresh from the ledger.
func (d *drainer) scan() {
	d.stuck, d.unsettled = nil, [2]entryHeap{}
	for _, r := range d.routes {
		for i := range r.tiers {
			r.tiers[i].entryHeap = nil
		}
	}
	for _, e := range d.tab.ledger.sorted() {
		e.candidate, e.tracked, e.parked = 0, [2]uint64{}, nil
		d.consider(e)
	}
	d.abortDropped()
}

// consider makes an Entry a candidate, if it heads its Lane.
func (d *drainer) consider(e *entry) {
	if e == nil || !e.queued || d.tab.ledger.index.first(e.lane()) != e {
		return
	}
	d.track(e)
	if e.candidate == e.order {
		return
	}
	e.candidate = e.order
	rank, tier := e.order, tierOf(e)
	if tier == failing {
		d.turns++
		rank = d.turns
	}
	d.routeOf(e).tiers[tier].add(e, rank)
}

// vacate notes a queue that an Entry has left. Its new head is considered once the
// whole record is applied, since a Fold's next member is about to leave too.
func (d *drainer) vacate(s slot) {
	if last := len(d.vacated) - 1; last < 0 || d.vacated[last] != s {
		d.vacated = append(d.vacated, s)
	}
}

func (d *drainer) considerNewHeads() {
	for _, s := range d.vacated {
		d.consider(d.tab.ledger.index.first(s))
	}
	d.vacated = nil
}

func (d *drainer) reconsiderStuck() {
	for _, e := range d.stuck {
		d.consider(e)
	}
	d.stuck = nil
}

// peek returns the first of the candidates that can go now, and leaves it there.
func (d *drainer) peek(c *candidates) *entry {
	for len(c.entryHeap) > 0 {
		top := c.entryHeap[0]
		e := top.entry
		current := top.order == e.order
		if current && tierOf(e) == c.tier && d.canGo(e) {
			return e
		}
		c.drop()
		if current && tierOf(e) != c.tier {
			d.consider(e)
		}
	}
	return nil
}

func (c *candidates) drop() {
	if top := c.entryHeap[0]; top.entry.candidate == top.order {
		top.entry.candidate = 0
	}
	heap.Pop(&c.entryHeap)
}

// canGo tells whether a candidate is ready. If not, something will bring it back.
func (d *drainer) canGo(e *entry) bool {
	if !e.queued || d.tab.ledger.index.first(e.lane()) != e || e.flight != nil && !d.isIdle(e.flight) {
		return false
	}
	return !d.isHeldUp(e, nothingAlong) && (!e.awaitsSecondTry() || d.nextSecondTry(nothingAlong) == e)
}

// isHeldUp tells whether an Entry lacks a handler or waits for another. It is then considered again when that changes.
func (d *drainer) isHeldUp(e *entry, along func(*entry) bool) bool {
	t := d.tab
	if !canSend(t.handlers, t.config.Version, e) {
		d.stuck = append(d.stuck, e)
		return true
	}
	blocker := d.blockerOf(e, along)
	if blocker != nil {
		blocker.parked = append(blocker.parked, e)
	}
	return blocker != nil
}

func (d *drainer) isIdle(f *flight) bool {
	b := d.backOffs[f.id]
	return !d.taken[f.id] && (b == nil || !b.alarm.isSet())
}

// blockerOf returns what an Entry, or the Flight that it heads, waits for. A
// sealed Flight can have to wait when Retry has put it at the tail.
func (d *drainer) blockerOf(head *entry, along func(*entry) bool) *entry {
	l, f := d.tab.ledger, head.flight
	if f == nil {
		return l.blocker(head, along)
	}
	if f.batch != (ID{}) {
		return nil
	}
	for _, member := range f.members {
		if blocker := l.blocker(member, func(e *entry) bool { return e.flight == f || along(e) }); blocker != nil && blocker.order < head.order {
			return blocker
		}
	}
	return nil
}
