package outbox

import (
	"slices"
	"time"
)

// A Reason says why a pending Entry waits. Each [Blocked] is one too, by its name.
type Reason string

// The Reasons that concern one Entry.
const (
	ReasonNoHandler Reason = "no-handler"
	ReasonVersion   Reason = "version"
	ReasonOrder     Reason = "order"
	ReasonBackOff   Reason = "back-off"
	ReasonQueued    Reason = "queued"
)

// A situation is what the Reasons of all Entries depend on.
type situation struct {
	blocked  Blocked // only if nothing at all is sent, but for probes
	handlers uint64  // counts the changes to this tab's and the leader's
}

// Watch starts or stops the listing of Entries, which starts with all of them.
func (t *Tab) Watch(on bool) {
	t.do(func() {
		for _, e := range t.view.entries {
			e.changed = false
		}
		t.view.listing, t.view.listed, t.view.entries = on, false, nil
		t.listAll()
	})
}

func (t *Tab) listAll() {
	if !t.view.listing {
		return
	}
	for _, e := range t.ledger.sorted() {
		t.altered(e)
	}
}

func (t *Tab) keepSituation() {
	now := situation{t.ownBlock(), t.handlerChanges}
	if now.blocked == NotBlocked && t.ledger.paused {
		now.blocked = t.ledger.blocked
	}
	if now != t.view.situation {
		t.view.situation = now
		t.listAll()
	}
}

func (t *Tab) publishEntries() {
	v := &t.view
	n := min(len(v.entries), entrySlice)
	for _, e := range v.entries[:n] {
		e.changed = false
		if current := t.ledger.entries[e.id]; current == nil {
			t.out.Removed = append(t.out.Removed, e.id)
		} else if current == e {
			t.out.Entries = append(t.out.Entries, t.describe(e))
		}
	}
	v.entries = v.entries[n:]
	if v.listing && !v.listed && len(v.entries) == 0 {
		v.listed, t.out.Listed = true, true
	}
}

func (t *Tab) describe(e *entry) EntryView {
	view := EntryView{
		ID: e.id, Action: e.Action, Value: e.Payload, Original: e.original.row, Order: e.order,
		InFlight: e.flight != nil && e.flight.flying, Failed: !e.queued, Group: e.group,
		Attempts: e.attempts, Tries: e.tries, Failure: e.failure, CreatedAt: time.UnixMilli(e.createdAt),
	}
	if e.isDamage() {
		return view
	}
	view.Lane = uint64(e.lane())
	if !e.isAction() {
		view.RowID, view.Op, view.Value = e.Writes[0].RowID, e.Writes[0].Op, e.Writes[0].Value
	}
	if e.queued && !view.InFlight {
		t.describeWait(e, &view)
	}
	return view
}

func (t *Tab) describeWait(e *entry, view *EntryView) {
	f, held := e.flight, e.awaitsSecondTry()
	t.ledger.blockers(e, func(ahead *entry) bool { return f != nil && ahead.flight == f }, func(ahead *entry) {
		held = true
		if n := len(ahead.viewers); n == 0 || ahead.viewers[n-1] != e {
			ahead.viewers = append(ahead.viewers, e)
		}
		if ahead.lane() != e.lane() && !slices.Contains(view.WaitingFor, ahead.id) {
			view.WaitingFor = append(view.WaitingFor, ahead.id)
		}
	})
	if f != nil && f.nextTryAt != 0 {
		view.NextTryAt = time.UnixMilli(f.nextTryAt)
	}
	switch blocked := t.view.situation.blocked; {
	case blocked != NotBlocked && blocked != BlockedUnreachable:
		view.Reason = Reason(blocked.String())
	case e.version != t.config.Version && !t.leaderCanSend(e):
		view.Reason = ReasonVersion
	case !canSend(t.handlers, t.config.Version, e) && !t.leaderCanSend(e):
		view.Reason = ReasonNoHandler
	case f != nil && f.nextTryAt != 0 && e.failure != nil && e.failure.Code == Code(BlockedUnauthorized.String()):
		view.Reason = Reason(e.failure.Code)
	case f != nil && f.nextTryAt != 0:
		view.Reason = ReasonBackOff
	case held:
		view.Reason = ReasonOrder
	case blocked == BlockedUnreachable:
		view.Reason = Reason(blocked.String())
	default:
		view.Reason = ReasonQueued
	}
}

func (t *Tab) leaderCanSend(e *entry) bool {
	return t.drainer == nil && canSend(t.seat.leader.handlers, t.seat.leader.version, e)
}
