package outbox

import "slices"

// A batch is a call of onBatch that is being filled.
type batch struct {
	handler Handler
	from    *candidates
	group   *caravan

	first    *entry
	last     *entry // the last member so far
	numbered *entry // the last insert with a temp id
	// taken are the candidates that were looked at, and must be put back unless they go.
	taken []*entry
}

func (b *batch) note(head, last *entry) {
	b.last = last
	if head.isNumbered() && !head.isFailing() {
		b.numbered = head
	}
}

// fillBatch adds to a departure the other Flights that can go in the same call.
func (d *drainer) fillBatch(next *departure, b *batch, last *entry) {
	op := next.op.(*launch)
	op.batch = d.tab.env.NewID()
	b.first = next.heads[0]
	b.note(b.first, last)
	size := b.handler.BatchSize
	if limit := d.historyOf(op.seals[0].id).batchLimit; limit > 0 {
		size = min(size, limit)
	}
	seals := map[*entry]seal{b.first: op.seals[0]}
	rows := map[RowID]bool{last.Writes[0].RowID: true}
	for len(seals) < size {
		head, inLine := d.nextFor(b)
		if head == nil || rows[head.Writes[0].RowID] {
			break
		}
		if head.flight != nil && head.flight.batch != (ID{}) {
			continue
		}
		s, end, sends := d.sealRun(head, b.handler, b.group)
		if !sends && inLine {
			break
		}
		if sends {
			seals[head], rows[head.Writes[0].RowID] = s, true
			next.heads = append(next.heads, head)
			b.note(head, end)
		}
	}
	for _, e := range b.taken {
		if _, goes := seals[e]; !goes {
			d.consider(e)
		}
	}
	// A snapshot restores a batch in this order, and its body must not change.
	slices.SortFunc(next.heads, byOrder)
	op.seals = op.seals[:0]
	for _, head := range next.heads {
		op.seals = append(op.seals, seals[head])
		d.track(head)
	}
}

// nextFor returns an Entry that a batch could take next. inLine says that it is ready only because those before it go too.
func (d *drainer) nextFor(b *batch) (head *entry, inLine bool) {
	if b.last.Lane != "" {
		return d.follower(b, b.last.lane(), b.last), true
	}
	if b.first.awaitsSecondTry() {
		e := d.nextSecondTry(b.group.has)
		if e == nil || d.routeOf(e) != b.from.route || d.tab.ledger.awaitsKey(e) {
			return nil, false
		}
		b.taken = append(b.taken, e)
		return e, true
	}
	if b.numbered != nil {
		if e := d.follower(b, numberedSlot(b.handler.Collection), b.numbered); e != nil {
			return e, true
		}
	}
	head = d.peek(b.from)
	if head != nil {
		b.from.drop()
		b.taken = append(b.taken, head)
	}
	return head, false
}

// follower returns the Entry behind last in a queue, if it can go in the same batch.
func (d *drainer) follower(b *batch, queue slot, last *entry) (next *entry) {
	t := d.tab
	t.ledger.index.after(queue, last.order, func(p place) bool {
		e := p.entry
		idle := e.flight == nil || e.flight.batch == (ID{}) && d.isIdle(e.flight)
		inTurn := !e.awaitsSecondTry() || d.earliest(underWay, b.group.has).order > e.overtookAt
		if idle && inTurn && !e.isAction() && canSend(t.handlers, t.config.Version, e) &&
			d.blockerOf(e, b.group.has) == nil && !t.ledger.awaitsKey(e) {
			next = e
		}
		return false
	})
	return next
}
