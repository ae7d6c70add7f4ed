package rehearsal_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/rehearsal"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
)

// counting knows how many of its timers have rung.
type counting struct {
	fake.Clock
	rung int
}

func (c *counting) After(delay time.Duration, call func()) func() {
	return c.Clock.After(delay, func() { c.rung++; call() })
}

func TestItDeliversEveryWriteAndLeavesNoTimer(t *testing.T) {
	clock, delivered := &counting{}, -1
	rehearsal.Run(clock, func(n int) { delivered = n })
	if clock.Advance(time.Millisecond); delivered != rehearsal.Writes {
		t.Fatalf("%d of %d writes were delivered", delivered, rehearsal.Writes)
	}
	rung := clock.rung
	if clock.Advance(time.Hour); clock.rung != rung {
		t.Fatalf("%d timers rang after the end", clock.rung-rung)
	}
}
