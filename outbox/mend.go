package outbox

import "slices"

var (
	discardedFailure = &Failure{Code: CodeDiscarded, Message: "This write was discarded before it was sent. Make it again if it is still wanted."}
	forcedFailure    = &Failure{Code: CodeDiscarded, Message: "This write was discarded after it was sent, so the server may have it."}
	sentFailure      = &Failure{Code: CodeInvalid, Message: "This Entry has been sent, so the server may have it. Wait until it is delivered or has failed, or discard it with force."}
	noRetryFailure   = &Failure{Code: CodeInvalid, Message: "This Entry stands for a damaged record, so there is nothing to retry. Discard it."}
	noIDFailure      = &Failure{Code: CodeInvalid, Message: "retry and discard need the id of an Entry, from outbox.entries."}
)

// Retry puts failed Entries back, with those that failed with them or because of them, in one commit.
func (t *Tab) Retry(ticket Ticket, ids ...ID) { t.commandFor(ids, ticket, &retry{ids: ids}) }

// Discard drops failed Entries, and pending ones that never flew: all of them, or none.
func (t *Tab) Discard(ticket Ticket, ids ...ID) { t.commandFor(ids, ticket, &discard{ids: ids}) }

// ForceDiscard is [Tab.Discard] that also drops an Entry that the server may have, with the rest of its Flight.
func (t *Tab) ForceDiscard(ticket Ticket, ids ...ID) {
	t.commandFor(ids, ticket, &discard{ids: ids, force: true})
}

func (t *Tab) commandFor(ids []ID, ticket Ticket, op refusable) {
	if slices.Contains(ids, ID{}) {
		t.do(func() { t.finish(ticket, noIDFailure) })
	} else {
		t.command(ticket, op)
	}
}

// An answer is what applying an operation tells the call that made it.
type answer struct{ refusal *Failure }

func (a *answer) refused() *Failure { return a.refusal }

// find returns those of some Entries that still exist, once each and in their order.
func (l *ledger) find(ids []ID) (found []*entry) {
	for _, id := range ids {
		if e := l.entries[id]; e != nil {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, byOrder)
	return slices.Compact(found)
}

// retry puts failed Entries back at the tail.
type retry struct {
	ids []ID
	answer
}

func (op *retry) code(c *codec) { c.targets(&op.ids) }

func (op *retry) apply(t *Tab, h *header) {
	l := t.ledger
	failed := slices.DeleteFunc(l.find(op.ids), func(e *entry) bool { return e.queued })
	damaged := slices.ContainsFunc(failed, (*entry).isDamage)
	if damaged && len(failed) == 1 {
		op.refusal = noRetryFailure
	}
	entries := l.withTheirGroups(slices.DeleteFunc(failed, (*entry).isDamage))
	// An insert that failed while an Entry was failed too could not take it along then.
	since := make([]uint64, len(entries))
	for i, e := range entries {
		since[i] = e.failedAt - 1
		if l.isFormat1() {
			since[i] = h.seq
		}
		l.requeue(e)
	}
	for i, e := range entries {
		if insert := l.failedInsertBehind(e, since[i]); insert != nil {
			l.fail(h, casualty{e, dependencyFailure, insert})
		}
	}
}

// withTheirGroups returns failed Entries with all that failed with them, in the order in which to queue them again.
func (l *ledger) withTheirGroups(failed []*entry) (ordered []*entry) {
	var found []*entry
	seen := map[ID]bool{}
	for _, e := range failed {
		if seen[e.group] {
			continue
		}
		seen[e.group] = true
		group := l.index.all(groupSlot(e.group))
		if l.isFormat1() {
			group = l.linkedByCauses(group, e)
		}
		found = append(found, group...)
	}
	slices.SortFunc(found, byOrder)
	for _, e := range found {
		switch {
		case e.flight == nil:
			ordered = append(ordered, e)
		case e.flight.head() == e:
			// Nothing may come between a Flight's members, or it could wait for itself.
			ordered = append(ordered, e.flight.members...)
		}
	}
	return ordered
}

func (l *ledger) requeue(e *entry) {
	l.clearFailure(e)
	e.failure, e.failedAt = nil, 0
	e.cause, e.group = ID{}, ID{}
	e.attempts, e.overtookAt = 0, 0
	l.aliases.follow(e, l.values)
	l.lastOrder++
	e.order = l.lastOrder
	l.link(e)
}

// discard drops Entries and leaves Receipts.
type discard struct {
	ids   []ID
	force bool
	answer
}

func (op *discard) code(c *codec) {
	c.targets(&op.ids)
	if c.format > 1 {
		c.flags(&op.force)
	}
}

func (e *entry) mayHaveFlown() bool { return e.queued && e.flight != nil }

func (op *discard) apply(t *Tab, h *header) {
	l := t.ledger
	entries := l.find(op.ids)
	if !op.force && slices.ContainsFunc(entries, (*entry).mayHaveFlown) {
		op.refusal = sentFailure
		return
	}
	// The last goes first, so that each is told that it was discarded, and not that it lost its parent.
	for _, e := range slices.Backward(entries) {
		if l.entries[e.id] == nil {
			continue // it went with its Flight
		}
		if e.mayHaveFlown() {
			t.staleSourcesOf(e.Writes)
			l.fail(h, casualty{entry: e, failure: forcedFailure})
		} else if e.queued {
			l.fail(h, casualty{entry: e, failure: discardedFailure})
		}
		l.drop(e)
	}
	if op.force && t.drainer != nil {
		t.drainer.abortDropped()
	}
}

// drop forgets a failed Entry, but for its Receipt.
func (l *ledger) drop(e *entry) {
	members := []*entry{e}
	if e.flight != nil {
		members = e.flight.members // a part of a sealed Flight could not fly under its id
	}
	for _, member := range members {
		l.receipts[member.id] = member.failure
		l.remove(member)
	}
}
