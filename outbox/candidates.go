package outbox

import (
	"container/heap"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A route holds the Lane heads of one handler that may be ready, oldest first.
// One that turns out to wait is parked on its blocker, so nothing is ever scanned.
type route struct {
	collection, action string
	heads              []place
}

func (r *route) Len() int           { return len(r.heads) }
func (r *route) Less(i, j int) bool { return r.heads[i].order < r.heads[j].order }
func (r *route) Swap(i, j int)      { r.heads[i], r.heads[j] = r.heads[j], r.heads[i] }
func (r *route) Push(e any) {
	r.heads = append(r.heads, place{order: e.(*entry).order, entry: e.(*entry)})
}

func (r *route) Pop() any {
	last := len(r.heads) - 1
	r.heads[last], r.heads = place{}, r.heads[:last]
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
	if e.isAction() {
		return true
	}
	op := e.Writes[0].Op
	for _, member := range members[1:] {
		op, _ = op.Then(member.Writes[0].Op)
	}
	return handler.takes(op)
}

func (d *drainer) routeOf(e *entry) *route {
	collection, action := e.handlerName()
	for _, r := range d.routes {
		if r.collection == collection && r.action == action {
			return r
		}
	}
	r := &route{collection: collection, action: action}
	d.routes = append(d.routes, r)
	return r
}

// scan starts afresh from the ledger.
func (d *drainer) scan() {
	d.routes, d.stuck = nil, nil
	for _, e := range d.tab.ledger.entries {
		e.candidate, e.parked = 0, nil
		d.consider(e)
	}
}

// consider makes an Entry a candidate, if it heads its Lane.
func (d *drainer) consider(e *entry) {
	if e != nil && e.queued && e.candidate != e.order && d.tab.ledger.index.first(e.lane()) == e {
		e.candidate = e.order
		heap.Push(d.routeOf(e), e)
	}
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

// peek returns the route's oldest Entry that can go now, and leaves it there.
func (d *drainer) peek(r *route) *entry {
	for len(r.heads) > 0 {
		top := r.heads[0]
		if top.order == top.entry.order && d.canGo(top.entry) {
			return top.entry
		}
		r.drop()
	}
	return nil
}

func (r *route) drop() {
	if top := r.heads[0]; top.entry.candidate == top.order {
		top.entry.candidate = 0
	}
	heap.Pop(r)
}

// oldest returns the oldest Entry that can go now, and the route to drop it from.
func (d *drainer) oldest() (oldest *entry, from *route) {
	for _, r := range d.routes {
		if e := d.peek(r); e != nil && (oldest == nil || e.order < oldest.order) {
			oldest, from = e, r
		}
	}
	return oldest, from
}

// canGo tells whether a candidate is ready. If not, something will bring it back.
func (d *drainer) canGo(e *entry) bool {
	t, f := d.tab, e.flight
	if !e.queued || t.ledger.index.first(e.lane()) != e || f != nil && !d.isIdle(f) {
		return false
	}
	if !canSend(t.handlers, t.config.Version, e) {
		d.stuck = append(d.stuck, e)
		return false
	}
	blocker := d.blockerOf(e, nothingAlong)
	if blocker != nil {
		blocker.parked = append(blocker.parked, e)
	}
	return blocker == nil
}

func (d *drainer) isIdle(f *flight) bool {
	rest := d.rests[f.id]
	return !d.taken[f.id] && (rest == nil || !rest.alarm.isSet())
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
