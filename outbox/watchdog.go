package outbox

import "time"

const (
	// slowCall is how long a store call runs before the status says so.
	slowCall = 3 * time.Second
	// lostCall is how much longer it runs before it is given up. That doubles each
	// time in a row, so that a call which truly takes long gets to its end.
	lostCall = 42 * time.Second
)

var errNoAnswer = Because(ErrUnsure, "it took too long")

// A watchdog sees to it that every store call ends.
type watchdog struct {
	call    uint64 // the one whose answer is awaited
	alarm   alarm
	slow    bool
	givenUp int // in a row
}

// callStore runs a store call, and then done on the loop, once.
func (t *Tab) callStore(work func() (Tail, error), done func(Tail, error)) {
	w := &t.watchdog
	t.busy, t.connected = true, true
	call := w.call
	end := func(tail Tail, err error) {
		w.call++
		w.alarm.clear()
		t.busy = false
		done(tail, err)
	}
	t.set(&w.alarm, slowCall, func() {
		w.slow = true
		t.set(&w.alarm, lostCall<<min(w.givenUp, 4), func() {
			w.givenUp++
			t.env.Store.Disconnect()
			end(Tail{}, errNoAnswer)
		})
	})
	var tail Tail
	var err error
	t.env.Go(func() { tail, err = work() }, func() {
		t.do(func() {
			if w.call == call {
				w.slow, w.givenUp = false, 0
				end(tail, err)
			}
		})
	})
}
