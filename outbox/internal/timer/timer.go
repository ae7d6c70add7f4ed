package timer

import "time"

// A Clock tells the time and calls back later.
type Clock interface {
	Now() time.Time
	// After with a zero delay lets other work run first.
	After(delay time.Duration, call func()) (stop func())
}

// An Alarm is a timer that never fires after it is cleared.
type Alarm struct {
	stop   func()
	Serial uint64 // changes whenever it is set or cleared
}

func (a *Alarm) IsSet() bool { return a.stop != nil }

func (a *Alarm) Clear() {
	if a.stop != nil {
		a.stop()
	}
	a.stop = nil
	a.Serial++
}

// Timers sets alarms that ring on a Tab's loop.
type Timers struct {
	Clock Clock
	// Run puts work on the loop.
	Run    func(work func())
	Random func() byte
	// Uptime, if set, is a clock that nobody can put back.
	Uptime func() time.Duration

	steady, lastUptime time.Duration
	lastNow            time.Time
}

// Set replaces an alarm's timer. ring may be nil where the step after it is enough.
func (t *Timers) Set(a *Alarm, delay time.Duration, ring func()) {
	a.Clear()
	serial := a.Serial
	a.stop = t.Clock.After(delay, func() {
		t.Run(func() {
			if a.Serial != serial {
				return
			}
			a.stop = nil
			if ring != nil {
				ring()
			}
		})
	})
}

// Now returns the wall time in milliseconds.
func (t *Timers) Now() int64 { return t.Clock.Now().UnixMilli() }

// Steady returns milliseconds by which to tell how long ago something was. The wall clock
// can be put back, and uptime may stand still while the device sleeps, so it follows the faster.
func (t *Timers) Steady() int64 {
	now, uptime := t.Clock.Now().Round(0), t.lastUptime
	if t.Uptime != nil {
		uptime = t.Uptime()
	}
	if !t.lastNow.IsZero() {
		t.steady += max(now.Sub(t.lastNow), uptime-t.lastUptime)
	}
	t.lastNow, t.lastUptime = now, uptime
	return t.steady.Milliseconds()
}

const longestBackOff = 30 * time.Second

// BackOff doubles first for each failure after the first, up to a cap, less up
// to a quarter at random so that devices do not all return at once.
func (t *Timers) BackOff(first time.Duration, failures int) time.Duration {
	delay := min(first<<min(max(failures-1, 0), 16), longestBackOff)
	return delay - delay*time.Duration(t.Random())/1024
}
