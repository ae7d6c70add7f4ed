package election

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const (
	// A leader with work of its own keeps the lead for a while, or two would do
	// nothing but swap, and each swap would end the back-off.
	tenure         = time.Second
	troubledTenure = 10 * time.Second
	// yieldGrace is how long a leader that steps aside lets its Flights run.
	yieldGrace = 2 * time.Second
	// inviteTime is how long the successor has to take the lock.
	inviteTime = time.Second
)

// offerLead starts to step aside for a tab that can send what this one cannot.
func (el *Election) offerLead(ask *message) {
	d, lease := el.Dispatcher.Drainer, &el.lease
	least := tenure
	if d.IsTroubled() {
		least = troubledTenure
	}
	age := time.Duration(el.Timers.Steady()-lease.since) * time.Millisecond
	hasOwnWork := !d.IsIdle() || d.IsTroubled()
	if lease.successor != (wire.ID{}) || !d.Confirmed || ask.version < d.Version || hasOwnWork && age < least {
		return
	}
	// A tab that could only send failing writes waits longer, so that one with healthy writes comes first.
	if d.HasWorkFor(ask.handlers, ask.version, age > 2*least) {
		lease.successor, d.SteppingAside = ask.from, true
		el.Timers.Set(&lease.handOver, yieldGrace, el.invite)
	}
}

func (el *Election) keepHandOver() {
	if el.lease.successor != (wire.ID{}) && !el.lease.invited && el.Dispatcher.Drainer.IsIdle() {
		el.invite()
	}
}

// invite asks the successor to take the lock. If it does not, the work goes on here.
func (el *Election) invite() {
	lease := &el.lease
	lease.invited = true
	el.ring(message{kind: messageYield, to: lease.successor})
	el.Timers.Set(&lease.handOver, inviteTime, func() {
		lease.successor, lease.invited = wire.ID{}, false
		el.Dispatcher.Drainer.SteppingAside = false
	})
}
