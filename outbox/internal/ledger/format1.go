package ledger

import (
	"cmp"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A log must add up to the same ledger as it did for the tabs that wrote it, or a write that
// they delivered could be sent again. So until a later format appears in it, a log of format 1 has:
//
//   - no order among temp-id inserts, nor between an action and the rows that it does not show;
//   - no failure for mentioning a key, other than a temp id, whose insert failed;
//   - no wait for the key of a temp id whose reply had none;
//   - retries that stop where a chain of causes has been broken by a discard.
func (l *Ledger) isFormat1() bool { return l.format == 1 }

// completeFormat1 works out what a snapshot of format 1 does not say of an Entry.
func (l *Ledger) completeFormat1(e *Entry) {
	e.Tries = e.Attempts
	if e.Flight != nil {
		e.Flight.Unknown = true
	}
	if e.FailedAt == 0 {
		return
	}
	e.Group = cmp.Or(e.Cause, e.ID)
	if cause := l.Entries[e.Cause]; cause != nil && cause.FailedAt != 0 {
		e.Group = cause.Group
	}
}

// linkedByCauses keeps the members of a group that an unbroken chain of causes joins to e.
func (l *Ledger) linkedByCauses(group []*Entry, e *Entry) []*Entry {
	roots := map[wire.ID]wire.ID{}
	for _, member := range group { // a cause comes before what it caused
		roots[member.ID] = cmp.Or(roots[member.Cause], member.ID)
	}
	return slices.DeleteFunc(group, func(member *Entry) bool { return roots[member.ID] != roots[e.ID] })
}

// codeTargets codes the Entries that a retry or a discard names. Format 1 names one.
func codeTargets(c *wire.Codec, ids *[]wire.ID) {
	if c.Format > 1 {
		c.IDs(ids)
		return
	}
	*ids = make([]wire.ID, 1)
	c.ID(&(*ids)[0])
}
