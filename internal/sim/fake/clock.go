package fake

import (
	"container/heap"
	"time"
)

// A Clock moves only when told to, and runs what falls due on the caller's goroutine.
type Clock struct {
	elapsed time.Duration
	timers  timers
	serial  uint64
	// Skew is added to the time of day, and changes no timer.
	Skew time.Duration
	// Fired counts the calls made so far.
	Fired int
}

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Now implements outbox.Clock.
func (c *Clock) Now() time.Time { return epoch.Add(c.elapsed + c.Skew) }

// Elapsed is the time since the Clock was made.
func (c *Clock) Elapsed() time.Duration { return c.elapsed }

// After implements outbox.Clock.
func (c *Clock) After(delay time.Duration, call func()) (stop func()) {
	c.serial++
	t := &timer{c.elapsed + delay, c.serial, call}
	heap.Push(&c.timers, t)
	return func() { t.call = nil }
}

// Advance lets time pass.
func (c *Clock) Advance(span time.Duration) { c.Until(span, func() bool { return false }) }

// spinLimit is more calls than any finite work makes in one instant.
const spinLimit = 500_000

// Until lets time pass until done, and reports whether that came within limit.
func (c *Clock) Until(limit time.Duration, done func() bool) bool {
	end, spins := c.elapsed+limit, 0
	for !done() {
		if len(c.timers) == 0 || c.timers[0].due > end {
			c.elapsed = end
			return false
		}
		t := heap.Pop(&c.timers).(*timer)
		if t.call == nil {
			continue
		}
		if spins++; t.due > c.elapsed {
			c.elapsed, spins = t.due, 0
		} else if spins > spinLimit {
			panic("a busy loop keeps time from passing")
		}
		c.Fired++
		t.call()
	}
	return true
}

type timer struct {
	due    time.Duration
	serial uint64
	call   func()
}

type timers []*timer

func (h timers) Len() int      { return len(h) }
func (h timers) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timers) Push(t any)   { *h = append(*h, t.(*timer)) }

func (h timers) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].serial < h[j].serial
}

func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
