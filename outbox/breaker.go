package outbox

import (
	"slices"
	"time"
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
type streak []ID

func (s streak) isFull() bool { return len(s) >= streakLimit }

func (s *streak) add(flight ID) {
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
	probe    alarm

	tokensUsed int
	refill     alarm
}

func (b *breaker) isOpen() bool { return b.signedOut || b.outage.isFull() }

// maySend tells whether this tab is in a position to send at all.
func (d *drainer) maySend() bool { return d.tab.isOnline() && d.heir == ID{} }

// flowsFreely tells whether requests need neither a probe's turn nor, but in a troubled route, a token.
func (d *drainer) flowsFreely() bool {
	return d.maySend() && !d.breaker.isOpen() && !d.breaker.failures.isFull()
}

// room returns how many more requests fit in the air.
func (d *drainer) room() int { return d.tab.config.Concurrency - d.starting - len(d.air) + d.hung }

// keepBreaker times the next probe from the last one's start, so one that hangs holds up nothing.
func (d *drainer) keepBreaker() {
	t, b := d.tab, &d.breaker
	switch {
	case t.ledger.queued == 0:
		d.closeBreaker()
		clear(d.backOffs)
		d.suspects = nil
	case b.isOpen() && !b.mayProbe && !b.probe.isSet():
		d.delayProbe(0)
	}
	if b.tokensUsed > 0 && !b.refill.isSet() {
		t.set(&b.refill, tokenInterval, func() { b.tokensUsed-- })
	}
}

func (d *drainer) delayProbe(retryAfter time.Duration) {
	b := &d.breaker
	delay := max(d.tab.backOff(firstProbeDelay, b.probes+1), min(retryAfter, longestRetryAfter))
	b.mayProbe = false
	d.tab.set(&b.probe, delay, func() { b.mayProbe = true })
}

// countFailure notes a request none of whose Flights got through.
func (d *drainer) countFailure(f *flight, o outcome, failing bool, retryAfter time.Duration) {
	b := &d.breaker
	d.blame(f)
	b.failures.add(f.id)
	switch {
	case o.ownTrouble:
		d.endOutage()
	case failing:
	case o.blocked == BlockedUnauthorized:
		b.signedOut = true
	default:
		b.outage.add(f.id)
	}
	if retryAfter > 0 && !failing && b.isOpen() {
		d.delayProbe(retryAfter)
	}
}

// blame puts a Flight's route behind the others.
func (d *drainer) blame(f *flight) {
	r := d.routeOf(f.head())
	r.failures.add(f.id)
	r.failedAt = d.tab.requests
}

// countSuccess notes a request that got through, if only to be refused.
func (d *drainer) countSuccess(f *flight) {
	d.closeBreaker()
	d.routeOf(f.head()).failures = nil
}

func (d *drainer) endOutage() {
	b := &d.breaker
	b.probe.clear()
	b.outage, b.signedOut = nil, false
	b.probes, b.mayProbe = 0, false
}

func (d *drainer) closeBreaker() {
	d.endOutage()
	d.breaker.failures = nil
}

// returnProbe gives back the turn of a probe that was chosen and did not leave.
func (d *drainer) returnProbe() { d.breaker.mayProbe = d.breaker.isOpen() }
