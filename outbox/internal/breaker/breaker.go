// Package breaker is the Drainer's circuit breaker: from how requests have ended, it says how fast the next may start.
package breaker

import (
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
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
	TokenLimit    = 2
	// LongestRetryAfter bounds the wait that a server can ask for.
	LongestRetryAfter = time.Hour
)

// A Streak names the requests that have failed in a row, each by its first Flight.
type Streak []wire.ID

func (s Streak) IsFull() bool { return len(s) >= streakLimit }

func (s *Streak) Add(flight wire.ID) {
	if !s.IsFull() && !slices.Contains(*s, flight) {
		*s = append(*s, flight)
	}
}

// A Breaker is open in an outage, and lets only a probe through now and then.
// Where the failures may be the writes' own, it throttles instead: the next write may well succeed.
type Breaker struct {
	Timers *timer.Timers

	failures  Streak
	outage    Streak // the failures that would be anyone's
	signedOut bool

	probes   int
	mayProbe bool
	probe    timer.Alarm

	tokensUsed int
	refill     timer.Alarm
}

func (b *Breaker) IsOpen() bool { return b.signedOut || b.outage.IsFull() }

// Throttles tells whether every request costs a token.
func (b *Breaker) Throttles() bool { return b.failures.IsFull() }

// HasFailures tells whether a request has failed since the last success.
func (b *Breaker) HasFailures() bool { return len(b.failures) > 0 }

// Tokens returns how many are left.
func (b *Breaker) Tokens() int { return TokenLimit - b.tokensUsed }

func (b *Breaker) TakeToken() { b.tokensUsed++ }

// MayProbe tells whether it is a probe's turn.
func (b *Breaker) MayProbe() bool { return b.mayProbe }

// Probes returns how many there have been in this outage.
func (b *Breaker) Probes() int { return b.probes }

func (b *Breaker) TakeProbe() {
	b.mayProbe = false
	b.probes++
}

// ReturnProbe gives back the turn of a probe that was chosen and did not leave.
func (b *Breaker) ReturnProbe() { b.mayProbe = b.IsOpen() }

// ProbeNow ends the wait for the next probe.
func (b *Breaker) ProbeNow() {
	b.probe.Clear()
	b.ReturnProbe()
}

// Keep times the next token, and the next probe from the last one's start, so one that hangs holds up nothing.
func (b *Breaker) Keep() {
	if b.IsOpen() && !b.mayProbe && !b.probe.IsSet() {
		b.delayProbe(0)
	}
	if b.tokensUsed > 0 && !b.refill.IsSet() {
		b.Timers.Set(&b.refill, tokenInterval, func() { b.tokensUsed-- })
	}
}

func (b *Breaker) delayProbe(retryAfter time.Duration) {
	delay := max(b.Timers.BackOff(firstProbeDelay, b.probes+1), min(retryAfter, LongestRetryAfter))
	b.mayProbe = false
	b.Timers.Set(&b.probe, delay, func() { b.mayProbe = true })
}

// CountFailure notes a request none of whose Flights got through. failing says that its trouble is known to be its own.
func (b *Breaker) CountFailure(flight wire.ID, o judge.Judgement, failing bool, retryAfter time.Duration) {
	b.failures.Add(flight)
	switch {
	case o.OwnTrouble:
		b.endOutage()
	case failing:
	case o.Blocked == model.BlockedUnauthorized:
		b.signedOut = true
	default:
		b.outage.Add(flight)
	}
	if retryAfter > 0 && !failing && b.IsOpen() {
		b.delayProbe(retryAfter)
	}
}

func (b *Breaker) endOutage() {
	b.probe.Clear()
	b.outage, b.signedOut = nil, false
	b.probes, b.mayProbe = 0, false
}

// Close forgets every failure.
func (b *Breaker) Close() {
	b.endOutage()
	b.failures = nil
}

// Stop clears the alarms.
func (b *Breaker) Stop() {
	b.probe.Clear()
	b.refill.Clear()
}
