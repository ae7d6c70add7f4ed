package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

var (
	discardedFailure = &model.Failure{Code: model.CodeDiscarded, Message: "This write was discarded before it was sent. Make it again if it is still wanted."}
	forcedFailure    = &model.Failure{Code: model.CodeDiscarded, Message: "This write was discarded after it was sent, so the server may have it."}
	sentFailure      = &model.Failure{Code: model.CodeInvalid, Message: "This Entry has been sent, or has corrected an earlier write, so the server may have it. Wait until it is delivered or has failed, or discard it with force."}
	noRetryFailure   = &model.Failure{Code: model.CodeInvalid, Message: "This Entry stands for a damaged record, so there is nothing to retry. Discard it."}
)

// find returns those of some Entries that still exist, once each and in their order.
func (l *Ledger) find(ids []wire.ID) (found []*Entry) {
	for _, id := range ids {
		if e := l.Entries[id]; e != nil {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, ByOrder)
	return slices.Compact(found)
}

// Retry puts failed Entries back at the tail.
type Retry struct {
	IDs []wire.ID
	// Refusal is set by applying it, for the call that made it.
	Refusal *model.Failure
}

func (op *Retry) Code(c *wire.Codec) { codeTargets(c, &op.IDs) }

func (op *Retry) ApplyTo(l *Ledger, h *wire.Header) {
	failed := slices.DeleteFunc(l.find(op.IDs), func(e *Entry) bool { return e.Queued })
	damaged := slices.ContainsFunc(failed, (*Entry).IsDamage)
	if damaged && len(failed) == 1 {
		op.Refusal = noRetryFailure
	}
	l.resend(slices.DeleteFunc(failed, (*Entry).IsDamage), true, h)
}

// resend puts failed Entries back at the tail, with their groups, and returns them all.
// With goesOver, those that failed on a conflict replace what the other side did.
func (l *Ledger) resend(failed []*Entry, goesOver bool, h *wire.Header) []*Entry {
	entries := l.withTheirGroups(failed)
	// An insert that failed while an Entry was failed too could not take it along then.
	since := make([]uint64, len(entries))
	for i, e := range entries {
		since[i] = e.FailedAt - 1
		if l.isFormat1() {
			since[i] = h.Seq
		}
		l.clearFailure(e)
		if goesOver && e.FailedAt <= h.Basis { // else its writer had not seen this conflict
			e.GoOver(l.values)
		}
		l.requeue(e)
	}
	for i, e := range entries {
		if insert := l.failedInsertBehind(e, since[i]); insert != nil {
			l.Fail(h, Casualty{e, DependencyFailure, insert})
		}
	}
	return entries
}

// withTheirGroups returns failed Entries with all that failed with them, in the order in which to queue them again.
func (l *Ledger) withTheirGroups(failed []*Entry) (ordered []*Entry) {
	var found []*Entry
	seen := map[wire.ID]bool{}
	for _, e := range failed {
		if seen[e.Group] {
			continue
		}
		seen[e.Group] = true
		group := l.index.All(slot.Group(e.Group))
		if l.isFormat1() {
			group = l.linkedByCauses(group, e)
		}
		found = append(found, group...)
	}
	slices.SortFunc(found, ByOrder)
	for _, e := range found {
		switch {
		case e.Flight == nil:
			ordered = append(ordered, e)
		case e.Flight.Head() == e:
			// Nothing may come between a Flight's members, or it could wait for itself.
			ordered = append(ordered, e.Flight.Members...)
		}
	}
	return ordered
}

func (l *Ledger) requeue(e *Entry) {
	e.Failure, e.FailedAt = nil, 0
	e.Conflict, e.Apart = nil, true
	e.Cause, e.Group = wire.ID{}, wire.ID{}
	e.Attempts, e.OvertookAt = 0, 0
	l.Follow(e)
	l.lastOrder++
	e.Order = l.lastOrder
	l.link(e)
}

// Discard drops Entries and leaves Receipts.
type Discard struct {
	IDs   []wire.ID
	Force bool
	// Refusal is set by applying it, for the call that made it.
	Refusal *model.Failure
}

func (op *Discard) Code(c *wire.Codec) {
	codeTargets(c, &op.IDs)
	if c.Format > 1 {
		c.Flags(&op.Force)
	}
}

func mayHaveFlown(e *Entry) bool { return e.Queued && (e.Flight != nil || e.Lent) }

func (op *Discard) ApplyTo(l *Ledger, h *wire.Header) {
	entries := l.find(op.IDs)
	if !op.Force && slices.ContainsFunc(entries, mayHaveFlown) {
		op.Refusal = sentFailure
		return
	}
	// The last goes first, so that each is told that it was discarded, and not that it lost its parent.
	for _, e := range slices.Backward(entries) {
		if l.Entries[e.ID] == nil {
			continue // it went with its Flight
		}
		if mayHaveFlown(e) {
			l.emit(Event{Kind: EventForcedOut, Entry: e})
			l.Fail(h, Casualty{Entry: e, Failure: forcedFailure})
		} else if e.Queued {
			l.Fail(h, Casualty{Entry: e, Failure: discardedFailure})
		}
		l.Drop(e, h.Seq)
	}
}

// Drop forgets a failed Entry, but for its Receipt.
func (l *Ledger) Drop(e *Entry, seq uint64) {
	members := []*Entry{e}
	if e.Flight != nil {
		members = e.Flight.Members // a part of a sealed Flight could not fly under its id
	}
	for _, member := range members {
		l.keepReceipt(model.Receipt{ID: member.ID, Failure: member.Failure, At: seq})
		l.Remove(member)
	}
}

func (l *Ledger) keepReceipt(receipt model.Receipt) {
	l.UnknownAt = max(l.UnknownAt, l.Receipts.Add(receipt))
}
