//go:build js && wasm

package page

import "time"

// taskLength leaves room, within the 50 ms that a user notices, for a slow step and a collection.
const taskLength = 10 * time.Millisecond

// A Pacer spreads a long loop over several of the page's tasks. The zero value is ready.
type Pacer struct{ began time.Time }

// Step comes before each round, and waits for the next task if this one has had its time.
// It blocks, so it is not for a JavaScript callback.
func (p *Pacer) Step() {
	if p.began.IsZero() {
		p.began = time.Now()
	} else if time.Since(p.began) > taskLength {
		nextTask := make(chan struct{})
		Clock{}.After(0, func() { close(nextTask) })
		<-nextTask
		p.began = time.Now()
	}
}
