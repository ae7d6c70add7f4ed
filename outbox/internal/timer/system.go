package timer

import "time"

// SystemClock is the real [Clock].
type SystemClock struct{}

// Now returns the wall time.
func (SystemClock) Now() time.Time { return time.Now() }

var started = time.Now()

// Uptime returns how long the program has run.
func (SystemClock) Uptime() time.Duration { return time.Since(started) }

// After calls back on another goroutine.
func (SystemClock) After(delay time.Duration, call func()) func() {
	timer := time.AfterFunc(delay, call)
	return func() { timer.Stop() }
}
