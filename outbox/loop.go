package outbox

import (
	"sync"
	"time"
)

// A loop runs a Tab's work one piece at a time, on the goroutine that brings it.
// Work that arrives meanwhile, from inside or outside, is queued behind.
type loop struct {
	mu      sync.Mutex
	inbox   []func()
	running bool
}

// do runs work, and then one step for all the work that came with it.
func (t *Tab) do(work func()) {
	l := &t.loop
	l.mu.Lock()
	l.inbox = append(l.inbox, work)
	if l.running {
		l.mu.Unlock()
		return
	}
	for l.running = true; len(l.inbox) > 0; {
		batch := l.inbox
		l.inbox = nil
		l.mu.Unlock()
		for _, next := range batch {
			next()
		}
		l.mu.Lock()
		if len(l.inbox) == 0 {
			l.mu.Unlock()
			t.step()
			l.mu.Lock()
		}
	}
	l.running = false
	l.mu.Unlock()
}

// Batch makes the calls inside it count as one, so that they share a commit and an Update.
func (t *Tab) Batch(calls func()) { t.do(calls) }

// An alarm is a timer that never fires after it is cleared.
type alarm struct {
	stop   func()
	serial uint64
}

func (a *alarm) isSet() bool { return a.stop != nil }

func (a *alarm) clear() {
	if a.stop != nil {
		a.stop()
	}
	a.stop = nil
	a.serial++
}

// set replaces an alarm's timer. ring may be nil where the step after it is enough.
func (t *Tab) set(a *alarm, delay time.Duration, ring func()) {
	a.clear()
	serial := a.serial
	a.stop = t.env.Clock.After(delay, func() {
		t.do(func() {
			if a.serial != serial {
				return
			}
			if a.stop = nil; ring != nil {
				ring()
			}
		})
	})
}

func (t *Tab) now() int64 { return t.env.Clock.Now().UnixMilli() }

const longestBackOff = 30 * time.Second

// backOff doubles first for each failure after the first, up to a cap, less up
// to a quarter at random so that devices do not all return at once.
func (t *Tab) backOff(first time.Duration, failures int) time.Duration {
	delay := min(first<<min(max(failures-1, 0), 16), longestBackOff)
	return delay - delay*time.Duration(t.env.NewID()[0])/1024
}
