// Package loop runs a Tab's work one piece at a time, on the goroutine that brings it.
package loop

import "sync"

// A Loop queues the work that arrives while it runs, from inside or outside. The zero value is ready to use.
type Loop struct {
	mu      sync.Mutex
	inbox   []func()
	running bool
}

// Do runs work, and then one step for all the work that came with it.
func (l *Loop) Do(work, step func()) {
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
			step()
			l.mu.Lock()
		}
	}
	l.running = false
	l.mu.Unlock()
}
