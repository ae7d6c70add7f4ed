package journal

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

const (
	// slowCall is how long a store call runs before the status says so.
	slowCall = 3 * time.Second
	// lostCall is how much longer it runs before it is given up. That doubles each
	// time in a row, so that a call which truly takes long gets to its end.
	lostCall = 42 * time.Second
)

// ErrNoAnswer ends a call that the watchdog has given up.
var ErrNoAnswer = Because(ErrUnsure, "it took too long")

// A watchdog sees to it that every store call ends.
type watchdog struct {
	call    uint64 // the one whose answer is awaited
	alarm   timer.Alarm
	slow    bool
	givenUp int // in a row
}

// call runs a store call, and then done on the loop, once.
func (j *Journal) call(work func() (Tail, error), done func(Tail, error)) {
	w := &j.watchdog
	j.Busy, j.connected = true, true
	call := w.call
	end := func(tail Tail, err error) {
		w.call++
		w.alarm.Clear()
		j.Busy = false
		done(tail, err)
	}
	j.Timers.Set(&w.alarm, slowCall, func() {
		w.slow = true
		j.Timers.Set(&w.alarm, lostCall<<min(w.givenUp, 4), func() {
			w.givenUp++
			j.Store.Disconnect()
			end(Tail{}, ErrNoAnswer)
		})
	})
	var tail Tail
	var err error
	j.Spawn(func() { tail, err = work() }, func() {
		j.Timers.Run(func() {
			if w.call == call {
				w.slow, w.givenUp = false, 0
				end(tail, err)
			}
		})
	})
}
