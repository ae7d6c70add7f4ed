package dispatch

import (
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const (
	// streakLimit is how many different requests fail in a row before the Drainer slows down.
	streakLimit     = 3
	firstProbeDelay = time.Second
	// A throttled Drainer starts a little over two requests a second. Only an
	// untried write may take the last token, so a new write finds one waiting.
	tokenInterval = 480 * time.Millisecond
	tokenLimit    = 2
)

// A streak names the requests that have failed in a row, each by its first Flight.
type streak []wire.ID

func (s streak) isFull() bool { return len(s) >= streakLimit }

func (s *streak) add(flight wire.ID) {
	if !s.isFull() && !slices.Contains(*s, flight) {
		*s = append(*s, flight)
	}
}

// A breaker is the Drainer's circuit breaker. In an outage it is open, and lets only a probe through now and then.
// Where the failures may be the writes' own, it throttles instead: the next write may well succeed.
type breaker struct {
	failures  streak
	outage    streak // the failures that would be anyone's
	signedOut bool

	probes   int
	mayProbe bool
	probe    timer.Alarm

	tokensUsed int
	refill     timer.Alarm
}

func (b *breaker) isOpen() bool { return b.signedOut || b.outage.isFull() }

// maySend tells whether this tab is in a position to send at all.
func (d *drainer) maySend() bool { return d.IsOnline() && !d.SteppingAside }

// flowsFreely tells whether requests need neither a probe's turn nor, but in a troubled route, a token.
func (d *drainer) flowsFreely() bool {
	return d.maySend() && !d.breaker.isOpen() && !d.breaker.failures.isFull()
}

// room returns how many more requests fit in the air.
func (d *drainer) room() int { return d.Concurrency - d.starting - len(d.air) + d.hung }

// keepBreaker times the next probe from the last one's start, so one that hangs holds up nothing.
func (d *drainer) keepBreaker() {
	b := &d.breaker
	switch {
	case d.Ledger.Queued == 0:
		d.closeBreaker()
		clear(d.backOffs)
		d.suspects = nil
	case b.isOpen() && !b.mayProbe && !b.probe.IsSet():
		d.delayProbe(0)
	}
	if b.tokensUsed > 0 && !b.refill.IsSet() {
		d.Timers.Set(&b.refill, tokenInterval, func() { b.tokensUsed-- })
	}
}

func (d *drainer) delayProbe(retryAfter time.Duration) {
	b := &d.breaker
	delay := max(d.Timers.BackOff(firstProbeDelay, b.probes+1), min(retryAfter, longestRetryAfter))
	b.mayProbe = false
	d.Timers.Set(&b.probe, delay, func() { b.mayProbe = true })
}

// countFailure notes a request none of whose Flights got through.
func (d *drainer) countFailure(f *ledger.Flight, o judge.Judgement, failing bool, retryAfter time.Duration) {
	b := &d.breaker
	d.blame(f)
	b.failures.add(f.ID)
	switch {
	case o.OwnTrouble:
		d.endOutage()
	case failing:
	case o.Blocked == model.BlockedUnauthorized:
		b.signedOut = true
	default:
		b.outage.add(f.ID)
	}
	if retryAfter > 0 && !failing && b.isOpen() {
		d.delayProbe(retryAfter)
	}
}

// blame puts a Flight's route behind the others.
func (d *drainer) blame(f *ledger.Flight) {
	r := d.routeOf(f.Head())
	r.failures.add(f.ID)
	r.failedAt = d.requests
}

// countSuccess notes a request that got through, if only to be refused.
func (d *drainer) countSuccess(f *ledger.Flight) {
	d.closeBreaker()
	d.routeOf(f.Head()).failures = nil
}

func (d *drainer) endOutage() {
	b := &d.breaker
	b.probe.Clear()
	b.outage, b.signedOut = nil, false
	b.probes, b.mayProbe = 0, false
}

func (d *drainer) closeBreaker() {
	d.endOutage()
	d.breaker.failures = nil
}

// returnProbe gives back the turn of a probe that was chosen and did not leave.
func (d *drainer) returnProbe() { d.breaker.mayProbe = d.breaker.isOpen() }
