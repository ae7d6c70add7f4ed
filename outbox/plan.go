package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
)

const (
	// settleLimit bounds what one commit settles or launches, and so one task's work.
	settleLimit = 200
	// With this many Lanes ready for each request in the air, the next ones are
	// sealed ahead. With fewer they stay open, so that later writes fold in.
	backlogForSealingAhead = 4
)

// A plan is the Drainer's part of a commit.
type plan struct {
	drainer *drainer
	first   []operation
	backlog int // how many of the Drainer's waiting operations are in first
	// departures go last, after the writes that they may name.
	departures []departure
}

// A departure is a launch or a cancel, with the Lane heads that it takes.
type departure struct {
	op    operation
	heads []*entry
	probe bool
}

func (d *drainer) plan() *plan {
	p := &plan{drainer: d}
	if !d.confirmed {
		d.term = d.tab.ledger.term + 1
		p.first = append(p.first, &lead{})
	}
	for size := 0; p.backlog < len(d.backlog) && size < settleLimit; p.backlog++ {
		p.first, size = append(p.first, d.backlog[p.backlog].op), size+d.backlog[p.backlog].work
	}
	if p.backlog < len(d.backlog) {
		return p
	}
	d.consider(d.nextSecondTry(nothingAlong))
	for size := 0; size < settleLimit && d.room() > 0; {
		chosen := d.choose()
		if chosen.head == nil {
			break
		}
		chosen.from.drop()
		next := d.depart(chosen.head, chosen.from)
		if op, isLaunch := next.op.(*launch); isLaunch {
			d.take(op)
			next.probe = d.breaker.isOpen()
		} else {
			d.returnProbe()
		}
		size += len(next.heads)
		p.departures = append(p.departures, next)
	}
	if len(p.first)+len(p.departures) > 0 {
		d.launchSuccessors(p)
		d.sealAhead(p)
	}
	return p
}

// depart builds the request that head starts.
func (d *drainer) depart(head *entry, from *candidates) departure {
	handler, _ := handlerFor(d.tab.handlers, head)
	if f := head.flight; f != nil && f.batch != (ID{}) && handler.BatchSize > 0 {
		op := &launch{batch: f.batch}
		for _, member := range d.tab.ledger.batches[f.batch] {
			op.seals = append(op.seals, member.seal())
		}
		return departure{op: op, heads: []*entry{head}}
	}
	var group caravan
	first, last, sends := d.sealRun(head, handler, &group)
	if !sends {
		return departure{op: &cancel{first.members}, heads: []*entry{head}}
	}
	op := &launch{seals: []seal{first}}
	next := departure{op: op, heads: []*entry{head}}
	if handler.BatchSize > 0 {
		d.fillBatch(&next, &batch{handler: handler, from: from, group: &group}, last)
	}
	return next
}

// sealRun folds as much of head's Lane as may go with it, unless head is sealed
// already. sends is false if that comes to nothing.
func (d *drainer) sealRun(head *entry, handler Handler, group *caravan) (s seal, last *entry, sends bool) {
	t := d.tab
	if f := head.flight; f != nil {
		group.add(f.members...)
		return f.seal(), f.last(), true
	}
	s, last = t.sealOf(head), head
	if group.add(head); !head.foldable() {
		return s, last, true
	}
	op := head.Writes[0].Op
	t.ledger.index.after(head.lane(), head.order, func(p place) bool {
		e := p.entry
		folded, folds := foldOnto(head, op, e)
		// A later write would take a second try ahead of its turn again.
		folds = folds && e.overtookAt == head.overtookAt
		// If the server has the row already, its delete is not for nothing.
		if !folds || e.flight != nil || e.version != head.version || !handler.takes(folded) ||
			folded == fold.Nothing && t.replica.row(head.Writes[0].RowID) != nil || t.ledger.blocker(e, group.has) != nil ||
			handler.BatchSize > 0 && t.ledger.awaitsKey(e) {
			return false
		}
		group.add(e)
		op, last, s.members = folded, e, append(s.members, e.id)
		return true
	})
	return s, last, op != fold.Nothing
}

func (t *Tab) sealOf(head *entry) seal {
	s := seal{id: t.env.NewID(), members: []ID{head.id}}
	if head.isEdit() {
		s.original = head.original.row
		if s.original == nil {
			s.original = t.replica.row(head.Writes[0].RowID)
		}
	}
	return s
}

// sealAhead seals the Flights that will take the next free places, so that in a
// long drain a reply is followed by the next request with no commit between.
func (d *drainer) sealAhead(p *plan) {
	t := d.tab
	ready := 0
	for _, r := range d.routes {
		ready += r.tiers[untried].Len()
	}
	if !d.flowsFreely() || len(d.breaker.failures) > 0 || ready < backlogForSealingAhead*t.config.Concurrency && !d.sealingAhead {
		return
	}
	d.sealingAhead = ready > 0
	var skipped []*entry
	for range t.config.Concurrency {
		next := d.nextFree()
		head := next.head
		if head == nil || next.from.tier == failing {
			break
		}
		next.from.drop()
		if handler, _ := handlerFor(t.handlers, head); head.flight == nil && handler.BatchSize == 0 {
			if s, _, sends := d.sealRun(head, handler, new(caravan)); sends {
				p.departures = append(p.departures, departure{op: &launch{seals: []seal{s}, ahead: true}, heads: []*entry{head}})
				continue
			}
		}
		skipped = append(skipped, head)
	}
	for _, e := range skipped {
		d.consider(e)
	}
}

// sealAtOnce seals a lone write in the commit that saves it, if it is likely to
// go next. Should it have to wait after all, the seal is skipped when applied.
func (t *Tab) sealAtOnce(c *commit, e *entry) {
	l := t.ledger
	handler, _ := handlerFor(t.handlers, e)
	op := &launch{seals: []seal{t.sealOf(e)}, ahead: c.plan == nil}
	e.version = t.config.Version
	if !t.awake() || !t.online || t.otherUser || l.blocked != NotBlocked || l.version != e.version || !canSend(t.handlers, e.version, e) {
		return
	}
	if op.ahead {
		if l.queued == 0 && l.leader != (ID{}) && handler.BatchSize == 0 {
			c.ops = append(c.ops, op)
		}
		return
	}
	d := c.plan.drainer
	if d.nextFree().head == nil && l.index[e.lane()] == nil && d.flowsFreely() && d.room() > 0 {
		if handler.BatchSize > 0 {
			op.batch = t.env.NewID()
		}
		d.take(op)
		c.plan.departures = append(c.plan.departures, departure{op: op, heads: []*entry{e}})
	}
}

// conclude acts on a plan once it is known whether its commit was stored.
func (p *plan) conclude(stored bool) {
	if p == nil || p.drainer.tab.drainer != p.drainer {
		return
	}
	d := p.drainer
	l := d.tab.ledger
	leads := stored && l.term == d.term && l.leader == d.tab.id
	if leads {
		d.confirmed = true
		for _, done := range d.backlog[:p.backlog] {
			d.release(done.flights)
		}
		d.backlog = d.backlog[p.backlog:]
	}
	for _, next := range p.departures {
		if op, isLaunch := next.op.(*launch); isLaunch && !op.ahead {
			if leads && op.accepted {
				d.launched(op)
				continue
			}
			d.starting--
			if next.probe {
				d.returnProbe()
			}
			d.release(op.ids())
		}
		for _, head := range next.heads {
			d.consider(l.entries[head.id])
		}
	}
}

func (op *launch) ids() []ID {
	ids := make([]ID, len(op.seals))
	for i, s := range op.seals {
		ids[i] = s.id
	}
	return ids
}
