package sim

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A waiter is a call that has not been answered yet.
type waiter struct {
	call   string
	writes []*write
	// succeeded checks, or acts on, an answer with no Failure.
	succeeded func()
}

func (t *tab) await(call string, succeeded func(), writes ...*write) outbox.Ticket {
	ticket := t.Ticket()
	t.waiters[ticket] = &waiter{call, writes, succeeded}
	t.world.log("%v calls %s #%d %v", t, call, ticket, writes)
	return ticket
}

func (t *tab) checkSaved(ticket outbox.Ticket) {
	t.world.log("%v saved #%d", t, ticket)
	if t.waiters[ticket] == nil {
		violated("no falsehood", "%v was told that #%d is saved after its end", t, ticket)
	}
	for _, x := range t.waiters[ticket].writes {
		if x.storedAt == 0 {
			violated("no falsehood", "%v was told that %v is saved", t, x)
		}
	}
}

func (t *tab) checkDone(done outbox.Done) {
	call := t.waiters[done.Ticket]
	if call == nil {
		violated("no falsehood", "%v was answered twice for #%d", t, done.Ticket)
	}
	delete(t.waiters, done.Ticket)
	if done.Failure == nil {
		t.world.log("%v %s #%d succeeded", t, call.call, done.Ticket)
		if !t.Saved[done.Ticket] && call.writes != nil || slices.ContainsFunc(call.writes, func(x *write) bool { return !x.wentThrough() }) {
			violated("no falsehood", "%v was told that %v went through", t, call.writes)
		}
		if call.succeeded != nil {
			call.succeeded()
		}
		return
	}
	code := done.Failure.Code
	t.world.log("%v %s #%d failed: %s", t, call.call, done.Ticket, code)
	if call.writes == nil {
		return
	}
	t.world.seen["told: "+string(code)]++
	if !slices.ContainsFunc(call.writes, func(x *write) bool { return t.isTrue(code, x, t.Saved[done.Ticket]) }) {
		violated("no falsehood", "%v was told %q of %v", t, code, call.writes)
	}
	for _, x := range call.writes {
		if x.state == unsaved {
			x.state = rolledBack
		}
	}
}

// wentThrough allows for a discard that was asked for, but came after the write had folded to nothing.
func (x *write) wentThrough() bool {
	return x.state == delivered || x.state == cancelled || x.state == discarded && x.mayBeCancelled
}

func (t *tab) isTrue(code outbox.Code, x *write, saved bool) bool {
	a := t.account
	switch code {
	case outbox.CodeLost:
		return a.cleared || !saved && t.unsure
	case outbox.CodeReset:
		return a.resetAsked && (!x.isStored() || !saved && t.unsure)
	case outbox.CodeClosed:
		return t.closing && saved == (x.storedAt != 0)
	case outbox.CodeQuota, outbox.CodeStorage:
		return t.refusedWrites && x.storedAt == 0
	}
	return a.explains(x, code) && (x.hasFailed || code == outbox.CodeDependency)
}
