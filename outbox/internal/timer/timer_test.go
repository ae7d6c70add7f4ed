package timer_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

func TestAnAlarmThatIsClearedOrSetAgainNeverRingsLate(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*timer.Timers, *timer.Alarm)
		rings     int
		staysSet  bool
	}{
		"left alone": {func(*timer.Timers, *timer.Alarm) {}, 1, false},
		"cleared":    {func(_ *timer.Timers, a *timer.Alarm) { a.Clear() }, 0, false},
		"set again":  {func(timers *timer.Timers, a *timer.Alarm) { timers.Set(a, time.Hour, nil) }, 0, true},
	} {
		var alarm timer.Alarm
		var onLoop func()
		clock, rings := &fake.Clock{}, 0
		timers := &timer.Timers{Clock: clock, Run: func(work func()) { onLoop = work }}
		timers.Set(&alarm, time.Second, func() { rings++ })
		clock.Advance(time.Second)
		c.meanwhile(timers, &alarm) // too late to stop the clock's own timer
		onLoop()
		if rings != c.rings || alarm.IsSet() != c.staysSet {
			t.Errorf("%s: it rang %d times, and IsSet is %v", name, rings, alarm.IsSet())
		}
	}
}

func TestBackOffDoublesUpToACapLessUpToAQuarter(t *testing.T) {
	least, most := timer.Timers{Random: func() byte { return 255 }}, timer.Timers{Random: func() byte { return 0 }}
	for failures, want := range map[int]time.Duration{0: time.Second, 1: time.Second, 2: 2 * time.Second, 5: 16 * time.Second, 6: 30 * time.Second, 1000: 30 * time.Second} {
		short, long := least.BackOff(time.Second, failures), most.BackOff(time.Second, failures)
		if long != want || short < want*3/4 || short > want*4/5 {
			t.Errorf("after %d failures: from %v to %v, want up to %v", failures, short, long, want)
		}
	}
}
