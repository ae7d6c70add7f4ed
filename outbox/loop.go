package outbox

import (
	"sync"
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
	l.running = true
	for len(l.inbox) > 0 {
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
