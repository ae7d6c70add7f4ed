package outbox

import (
	"slices"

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
	for size := 0; size < settleLimit && d.room() > 0; {
		head, from := d.choose()
		if head == nil {
			break
		}
		from.drop()
		next := d.depart(head, from)
		if op, isLaunch := next.op.(*launch); isLaunch {
			d.take(op)
			next.probe = d.usePermit()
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

// choose returns the oldest ready Entry, or for a probe the one that suits it.
func (d *drainer) choose() (*entry, *route) {
	suits := d.probePreference()
	head, from := d.oldest()
	if suits == nil || head == nil {
		return head, from
	}
	for ; head != nil && !suits(head); head, from = d.oldest() {
		from.drop()
		d.passedOver = append(d.passedOver, head)
	}
	if head != nil {
		return head, from
	}
	d.bringBackPassedOver()
	return d.oldest()
}

func (d *drainer) bringBackPassedOver() {
	for _, e := range d.passedOver {
		d.consider(e)
	}
	d.passedOver = nil
}

// depart builds the request that head starts.
func (d *drainer) depart(head *entry, from *route) departure {
	defer d.bringBackPassedOver()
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
		d.fillBatch(&next, from, handler, last, &group)
	}
	return next
}

// fillBatch adds other ready Lanes, or in an ordered collection the Entries that follow.
func (d *drainer) fillBatch(next *departure, from *route, handler Handler, last *entry, group *caravan) {
	op := next.op.(*launch)
	op.batch = d.tab.env.NewID()
	rows := map[RowID]bool{last.Writes[0].RowID: true}
	for len(op.seals) < handler.BatchSize {
		var head *entry
		if last.Lane != "" {
			head = d.follower(last, group)
		} else if head = d.peek(from); head != nil {
			from.drop()
			d.passedOver = append(d.passedOver, head) // it is dropped again if the batch takes it
		}
		if head == nil || rows[head.Writes[0].RowID] {
			break
		}
		if head.flight != nil && head.flight.batch != (ID{}) {
			continue
		}
		s, end, sends := d.sealRun(head, handler, group)
		if !sends && last.Lane != "" {
			break
		}
		if sends {
			if last.Lane == "" {
				d.passedOver = d.passedOver[:len(d.passedOver)-1]
			}
			op.seals, next.heads, last = append(op.seals, s), append(next.heads, head), end
			rows[head.Writes[0].RowID] = true
		}
	}
	// A snapshot restores a batch in this order, and its body must not change.
	seals := map[*entry]seal{}
	for i, head := range next.heads {
		seals[head] = op.seals[i]
	}
	slices.SortFunc(next.heads, byOrder)
	for i, head := range next.heads {
		op.seals[i] = seals[head]
	}
}

// follower returns the next Entry in last's Lane, if it can go in the same batch.
func (d *drainer) follower(last *entry, group *caravan) (next *entry) {
	t := d.tab
	t.ledger.index.after(last.lane(), last.order, func(p place) bool {
		e := p.entry
		idle := e.flight == nil || e.flight.batch == (ID{}) && d.isIdle(e.flight)
		if idle && !e.isAction() && canSend(t.handlers, t.config.Version, e) && d.blockerOf(e, group.has) == nil {
			next = e
		}
		return false
	})
	return next
}

// sealRun folds as much of head's Lane as may go with it, unless head is sealed
// already. sends is false if that comes to nothing.
func (d *drainer) sealRun(head *entry, handler Handler, group *caravan) (s seal, last *entry, sends bool) {
	t := d.tab
	if f := head.flight; f != nil {
		group.add(f.members...)
		return f.seal(), f.members[len(f.members)-1], true
	}
	s, last = t.sealOf(head), head
	if group.add(head); !head.foldable() {
		return s, last, true
	}
	op := head.Writes[0].Op
	t.ledger.index.after(head.lane(), head.order, func(p place) bool {
		e := p.entry
		folded, folds := foldOnto(head, op, e)
		// If the server has the row already, its delete is not for nothing.
		if !folds || e.flight != nil || e.version != head.version || !handler.takes(folded) ||
			folded == fold.Nothing && t.replica.row(head.Writes[0].RowID) != nil || t.ledger.blocker(e, group.has) != nil {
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
	if !head.isAction() && head.Writes[0].Op != fold.Insert {
		if s.original = t.replica.row(head.Writes[0].RowID); s.original == nil {
			s.original = head.base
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
		ready += r.Len()
	}
	if !d.isClear() || len(d.rests) > 0 || ready < backlogForSealingAhead*t.config.Concurrency && !d.sealingAhead {
		return
	}
	d.sealingAhead = ready > 0
	var skipped []*entry
	for range t.config.Concurrency {
		head, from := d.oldest()
		if head == nil {
			break
		}
		from.drop()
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
	if head, _ := d.oldest(); head == nil && l.index[e.lane()] == nil && d.isClear() && d.room() > 0 {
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
				d.launched(op, next.probe)
				continue
			}
			d.starting--
			d.gate.permit = d.gate.permit || next.probe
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
