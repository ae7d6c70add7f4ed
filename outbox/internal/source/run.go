package source

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

const (
	// A source refetches once the drain is quiet, or has stalled on a slow request.
	refetchWhenQuiet   = 50 * time.Millisecond
	refetchWhenStalled = 5 * time.Second
	// restartAfter gives a source that cannot list again the time to settle a doubt by itself.
	restartAfter = 2 * time.Second
)

type runState uint8

const (
	waiting runState = iota // for the stored copy; a source that needs no cursor may be running already
	running
	stopped
)

// A run is a source's life from a start to a stop, and what outlasts it.
type run struct {
	state runState
	early []Report
	// answered says that the source has given its rows, and announced that the app has been told Ready.
	answered, announced bool

	failure     *Failure // yet to be judged
	unreachable bool     // the latest failure was an outage, and the source has not answered since
	failures    int      // in a row
	retry       timer.Alarm
	restart     bool // retry needs a new run

	owed    uint64 // a read is needed that begins at this position or later
	rereads int    // how often a doubt has had the source read again, to no avail
	stalled bool   // next is set for the long wait
	next    timer.Alarm
}

func (r *run) readUpTo(position uint64) {
	if r.owed <= position {
		r.owed = 0
	}
}

func (v *View) start() {
	v.run.state, v.news.Start = running, true
	for _, row := range v.cursors.List {
		if name, _ := row.Cursor(); !row.IsEmpty() {
			v.news.Cursors = append(v.news.Cursors, Cursor{name, row.Row})
		}
	}
	for i := 0; v.news.Cursors != nil && i < len(v.order); i++ {
		if r := v.order[i]; r.base() != nil {
			v.news.Seed = append(v.news.Seed, ShownRow{Key: r.Key, Row: r.base()})
		}
	}
	for _, report := range v.run.early {
		v.Ingest(report)
	}
	v.run.early = nil
}

// Stop stops the source. Its rows stay, and it starts again from its cursors.
func (v *View) Stop() {
	r := &v.run
	if r.state == stopped {
		return
	}
	v.clearAlarms()
	r.state, r.early, r.owed = stopped, nil, 0
	v.news = Update{Ready: v.news.Ready, Released: v.news.Released, Refused: v.news.Refused}
	v.doubted.take()
	v.reopenSubsets()
	v.stopped = append(v.stopped, v.Name)
}

func (v *View) clearAlarms() {
	v.run.retry.Clear()
	v.run.next.Clear()
}

// Answer says that the source has given what it has.
func (v *View) Answer() {
	if v.run.state != stopped {
		v.run.answered, v.run.failure, v.run.unreachable = true, nil, false
	}
}

// Fail has the source try again after a back-off, unless the failure is for the app to see.
func (v *View) Fail(failure Failure) {
	r := &v.run
	if r.state == stopped {
		return
	}
	if sub := v.subset(failure.Subset); sub != nil {
		sub.failure = &failure
		return
	}
	r.failure = &failure
}

// announce tells the app when it need wait no longer.
func (v *View) announce(cutOff bool) {
	r := &v.run
	ready := r.answered || v.stored || v.hasCached || cutOff || r.announced
	if r.failure != nil {
		r.unreachable = judge.IsOutage(&r.failure.Problem)
		ready = ready || r.unreachable
		if ready {
			v.retryLater(r.failure.Restart)
		}
		r.failure, v.news.Failed = nil, !ready
	}
	if ready && !r.announced {
		r.announced, v.news.Ready = true, true
	}
}

func (v *View) retryLater(restart bool) {
	r := &v.run
	r.restart = restart || r.restart && r.retry.IsSet()
	if !r.retry.IsSet() && r.state != stopped {
		r.failures++
		v.Timers.Set(&r.retry, v.Timers.BackOff(time.Second, r.failures), v.revive)
	}
}

func (v *View) revive() {
	v.run.retry.Clear()
	if v.run.restart {
		v.Stop()
	} else {
		v.news.Refetch = true
	}
}

// owe asks for a read that begins at a position or later.
func (v *View) owe(position uint64) {
	if v.Refetches && v.run.state == running {
		v.run.owed = max(v.run.owed, position)
		v.run.next.Clear()
	}
}

func (v *View) isInDoubt() bool {
	v.doubted.keep(hasDeliveries)
	return len(v.doubted.rows) > 0
}

func (v *View) timeNextRead() {
	r := &v.run
	if r.state != running || v.Hidden || r.owed == 0 && !v.isInDoubt() {
		r.next.Clear()
		return
	}
	stalled := v.Ledger.Flying > 0
	if r.next.IsSet() && r.stalled == stalled {
		return
	}
	delay := refetchWhenQuiet
	r.stalled = stalled
	switch {
	case stalled:
		delay = refetchWhenStalled
	case r.owed != 0:
	case !v.CatchesUp:
		delay = restartAfter
	case r.rereads > 0:
		delay = v.Timers.BackOff(time.Second, r.rereads)
	}
	v.Timers.Set(&r.next, delay, v.readAgain)
}

func (v *View) readAgain() {
	r := &v.run
	if r.owed == 0 && !v.CatchesUp {
		if v.isInDoubt() {
			v.Stop()
		}
		return
	}
	if r.owed == 0 {
		r.rereads++
	}
	if v.CatchesUp {
		v.doubted.take()
	}
	r.owed, v.news.Refetch = 0, true
}
