package dispatch

import (
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/breaker"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const (
	firstBackOff = 500 * time.Millisecond
	// failingAfter is how many tries in a row must fail before a write's trouble counts as its own.
	failingAfter = 3
)

// A backOff is what the Drainer remembers of a request that is to be made again. Its Flights share it.
type backOff struct {
	history
	flights []wire.ID
	alarm   timer.Alarm
	// failedAt is the number of the latest request at the time of the failure.
	failedAt uint64
}

// A history sums up a Flight's failed tries in this term.
type history struct {
	delays       int // the back-off doubles with each
	failures     int
	serverErrors int
	blindChecks  int
	overtook     bool
	unauthorized bool // the last try was
	// othersSucceed is set once a request that began after a failure has been answered,
	// and failedAlone once the try that followed has failed too.
	othersSucceed, failedAlone bool
	// batchLimit, if set, halves a batch that keeps getting a 500, to find the write that causes it.
	batchLimit int
}

func (h *history) count(o judge.Judgement) {
	if o.Outcome != model.OutcomeHeld {
		return
	}
	h.failures++
	h.unauthorized = o.Blocked == model.BlockedUnauthorized
	h.overtook = h.overtook || o.Overtook
	h.failedAlone = h.failedAlone || h.othersSucceed
	if o.OwnTrouble {
		h.serverErrors++
	}
}

func (h *history) isFailing() bool {
	return h.serverErrors >= failingAfter || h.failures >= failingAfter && h.failedAlone
}

func (d *Drainer) historyOf(flight wire.ID) history {
	if b := d.backOffs[flight]; b != nil {
		return b.history
	}
	return history{}
}

// backOff holds Flights back, and returns for how long.
func (d *Drainer) backOff(flights []wire.ID, h history, retryAfter time.Duration) time.Duration {
	h.delays++
	b := &backOff{history: h, flights: flights, failedAt: d.requests}
	for _, id := range flights {
		d.backOffs[id] = b
	}
	if retryAfter == 0 && h.failures > 0 && !h.othersSucceed && (!h.isFailing() || len(flights) > 1) {
		d.suspects = append(d.suspects, b)
	}
	delay := max(d.Timers.BackOff(firstBackOff, h.delays), min(retryAfter, breaker.LongestRetryAfter))
	d.Timers.Set(&b.alarm, delay, func() { d.reconsider(flights) })
	return delay
}

// retrySuspects follows a server's answer. What had failed before that request began goes again at
// once: either the outage is over, or one more failure shows that the trouble is its own.
func (d *Drainer) retrySuspects(answered uint64) {
	d.suspects = slices.DeleteFunc(d.suspects, func(b *backOff) bool {
		if d.backOffs[b.flights[0]] != b || d.taken[b.flights[0]] && !b.alarm.IsSet() {
			return true
		}
		if b.failedAt >= answered {
			return false
		}
		b.othersSucceed = true
		d.endBackOff(b)
		return true
	})
}

func (d *Drainer) endBackOff(b *backOff) {
	if b.alarm.IsSet() {
		b.alarm.Clear()
		d.reconsider(b.flights)
	}
}

func (d *Drainer) sortedBackOffs() (sorted []*backOff) {
	for _, id := range model.SortedKeys(d.backOffs, wire.ID.Compare) {
		sorted = append(sorted, d.backOffs[*id])
	}
	return sorted
}

// hurry ends every wait, and probes now if the device claims to be offline.
func (d *Drainer) hurry() {
	d.endOutage()
	for _, r := range d.routes {
		r.failures = nil
	}
	for _, b := range d.sortedBackOffs() {
		b.delays = 0
		d.endBackOff(b)
	}
	d.searches.Hurry()
	d.Gate.Hurry()
	d.probeConnection()
}
