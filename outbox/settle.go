package outbox

// A result is the end of one try of a Flight.
type result struct {
	flight  ID
	verdict verdict
	failure *Failure
	stored  StoredRow
	// These go to the Flight, if it stays.
	unknown, failing bool
	nextTryAt        int64
	refused          []int
}

func (r *result) code(c *codec) {
	c.id(&r.flight)
	number(c, &r.verdict, uint64(verdictHung))
	c.failure(&r.failure)
	r.stored.code(c)
	switch {
	case r.verdict == verdictDelivered:
	case c.format == 1:
		r.unknown = true
	default:
		c.flags(&r.unknown, &r.failing)
		c.time(&r.nextTryAt)
		c.ints(&r.refused)
	}
	threw := r.verdict >= verdictAgain && r.verdict <= verdictOvertook
	c.broken = c.broken || threw && r.failure == nil
}

// settle ends the Flights of one request.
type settle struct {
	results []result
	blocked Blocked
	paused  bool
	// answered is set if a batch's id is used up, as when its handler returned.
	answered bool
	// reached says that a probe got through although the device claims to be
	// offline, and unreached that a request got no answer.
	reached, unreached bool
}

func (op *settle) code(c *codec) {
	for i := range sized(c, &op.results) {
		op.results[i].code(c)
	}
	number(c, &op.blocked, uint64(BlockedUnauthorized))
	c.flags(&op.answered, &op.reached, &op.unreached, &op.paused)
}

func (op *settle) apply(t *Tab, h *header) {
	l := t.ledger
	if !l.ledBy(h) {
		return
	}
	t.weighConnection(op)
	l.blocked, l.paused = op.blocked, op.paused
	var renamings []renaming
	// Deliveries go first, or a failure would take along a dependent that the same batch delivered.
	for _, deliveries := range [...]bool{true, false} {
		for i := range op.results {
			r := &op.results[i]
			f := l.flights[r.flight]
			if f == nil || !f.head().queued || deliveries != (r.verdict == verdictDelivered) {
				continue
			}
			l.setFlying(f, r.verdict == verdictHung)
			if op.answered {
				l.dissolve(f.batch)
			}
			if deliveries {
				renamings = append(renamings, l.settleDelivered(f, r, h)...)
			} else {
				l.settleUndelivered(f, r, h)
			}
		}
	}
	if renamings != nil {
		l.rename(renamings, h.values)
	}
	if l.queued == 0 {
		l.blocked, l.paused = NotBlocked, false
	}
}

// settleDelivered returns the row's new key, if the server gave it one.
func (l *ledger) settleDelivered(f *flight, r *result, h *header) []renaming {
	l.observer.delivered(f, r, h)
	l.deliver(f.members)
	l.moveOriginalsOn(f, r.stored, h.seq)
	if head := f.head(); r.stored.Row != nil && !head.isAction() && r.stored.Key != head.Writes[0].Key {
		return []renaming{{head.Writes[0].RowID, r.stored.Key}}
	}
	return nil
}

func (l *ledger) settleUndelivered(f *flight, r *result, h *header) {
	f.unknown = f.unknown || r.unknown
	f.nextTryAt = r.nextTryAt
	f.refused = append(f.refused, r.refused...)
	if r.failing {
		l.markFailing(f)
	}
	for _, member := range f.members {
		if r.failure != nil {
			member.failure = r.failure
		}
		if r.verdict >= verdictAgain && r.verdict <= verdictRefused {
			member.attempts++
		}
		if r.verdict == verdictOvertook {
			member.overtookAt = f.last().order
		}
		l.observer.altered(member)
	}
	switch r.verdict {
	case verdictUnsent:
		f.countTries(-1)
	case verdictOvertook:
		l.unseal(f)
		l.slots(f.head(), l.index.join) // it may have stepped aside, which only a Flight does
		l.observer.reopened(f.head())
	case verdictFailed:
		l.fail(h, casualty{entry: f.head(), failure: r.failure})
	case verdictRefused:
		l.fail(h, casualty{entry: f.head(), failure: r.failure})
		l.unseal(f)
	}
}
