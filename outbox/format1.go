package outbox

import (
	"cmp"
	"slices"
)

// A log must add up to the same ledger as it did for the tabs that wrote it, or a write that
// they delivered could be sent again. So until a later format appears in it, a log of format 1 has:
//
//   - no order among temp-id inserts, nor between an action and the rows that it does not show;
//   - no failure for mentioning a key, other than a temp id, whose insert failed;
//   - retries that stop where a chain of causes has been broken by a discard.
func (l *ledger) isFormat1() bool { return l.format == 1 }

// completeFormat1 works out what a snapshot of format 1 does not say of an Entry.
func (l *ledger) completeFormat1(e *entry) {
	e.tries = e.attempts
	if e.flight != nil {
		e.flight.unknown = true
	}
	if e.failedAt == 0 {
		return
	}
	e.group = cmp.Or(e.cause, e.id)
	if cause := l.entries[e.cause]; cause != nil && cause.failedAt != 0 {
		e.group = cause.group
	}
}

// linkedByCauses keeps the members of a group that an unbroken chain of causes joins to e.
func (l *ledger) linkedByCauses(group []*entry, e *entry) []*entry {
	roots := map[ID]ID{}
	for _, member := range group { // a cause comes before what it caused
		roots[member.id] = cmp.Or(roots[member.cause], member.id)
	}
	return slices.DeleteFunc(group, func(member *entry) bool { return roots[member.id] != roots[e.id] })
}

// targets codes the Entries that a retry or a discard names. Format 1 names one.
func (c *codec) targets(ids *[]ID) {
	if c.format > 1 {
		c.ids(ids)
		return
	}
	*ids = make([]ID, 1)
	c.id(&(*ids)[0])
}
