package outbox

import (
	"slices"
	"time"
)

const (
	firstRest = 500 * time.Millisecond
	// streakLimit is how many Lanes fail in a row before the whole Drainer cools down.
	streakLimit       = 3
	firstCoolDown     = time.Second
	offlineProbeDelay = 30 * time.Second
	longestRetryAfter = time.Hour
)

// A rest is the cool-down of the Lanes in one request.
type rest struct {
	flights  []ID
	failures int
	alarm    alarm
}

func (d *drainer) rest(flights []ID, retryAfter time.Duration) {
	if flights == nil {
		return
	}
	r := &rest{flights: flights, failures: 1}
	for _, id := range flights {
		if last := d.rests[id]; last != nil {
			r.failures = max(r.failures, last.failures+1)
		}
		d.rests[id] = r
	}
	delay := max(d.tab.backOff(firstRest, r.failures), min(retryAfter, longestRetryAfter))
	d.tab.set(&r.alarm, delay, func() { d.reconsider(flights) })
}

// A gate stops the Drainer while the device is offline or the backend seems
// dead. Now and then it permits one request, as a probe.
type gate struct {
	streak []ID
	probes int
	permit bool
	alarm  alarm
}

func (g *gate) tripped() bool { return len(g.streak) >= streakLimit }

// isClear tells whether requests flow freely.
func (d *drainer) isClear() bool { return d.tab.isOnline() && !d.gate.tripped() && d.heir == ID{} }

// room returns how many more requests may start.
func (d *drainer) room() int {
	t := d.tab
	room := t.config.Concurrency - len(d.air) - d.starting
	switch {
	case d.isClear():
		return room
	case d.gate.permit && d.heir == ID{} && (t.isOnline() || t.config.DoubtOffline):
		return min(room, 1)
	}
	return 0
}

// usePermit tells whether the request that is starting is a probe.
func (d *drainer) usePermit() bool {
	if d.isClear() {
		return false
	}
	d.gate.permit = false
	d.gate.probes++
	return true
}

// keepGate times the next permit from the last probe's start, so one that hangs holds up nothing.
func (d *drainer) keepGate() {
	t, g := d.tab, &d.gate
	switch {
	case t.ledger.queued == 0:
		d.openGate()
		clear(d.rests)
	case g.permit || g.alarm.isSet():
	case !t.isOnline() && t.config.DoubtOffline:
		t.set(&g.alarm, offlineProbeDelay, func() { g.permit = true })
	case g.tripped():
		d.coolDown(0)
	}
}

func (d *drainer) coolDown(retryAfter time.Duration) {
	delay := max(d.tab.backOff(firstCoolDown, d.gate.probes+1), min(retryAfter, longestRetryAfter))
	d.tab.set(&d.gate.alarm, delay, func() { d.gate.permit = true })
}

// probePreference says which Entry makes a good probe, if that matters.
func (d *drainer) probePreference() func(*entry) bool {
	switch {
	case d.isClear():
	case !d.tab.isOnline():
		// Sealing a new Flight each time would stop its Lane from folding.
		return func(e *entry) bool { return e.flight != nil }
	case d.gate.probes%2 == 1:
		// The fault may lie with the Lanes that failed, and not with the backend.
		return func(e *entry) bool { return e.flight == nil || d.rests[e.flight.id] == nil }
	}
	return nil
}

func (d *drainer) countFailure(flight ID, blocked Blocked, retryAfter time.Duration) {
	g := &d.gate
	if !g.tripped() && !slices.Contains(g.streak, flight) {
		g.streak = append(g.streak, flight)
	}
	for blocked == BlockedUnauthorized && !g.tripped() {
		g.streak = append(g.streak, flight)
	}
	if g.tripped() && retryAfter > 0 && d.tab.isOnline() {
		g.permit = false
		d.coolDown(retryAfter)
	}
}

func (d *drainer) openGate() {
	g := &d.gate
	g.alarm.clear()
	g.streak, g.probes, g.permit = nil, 0, false
}

func (d *drainer) endCoolDowns() {
	d.openGate()
	for _, r := range d.rests {
		if r.alarm.isSet() {
			r.alarm.clear()
			d.reconsider(r.flights)
		}
	}
	clear(d.rests)
}

// hurry ends every cool-down, and probes now if the device claims to be offline.
func (d *drainer) hurry() {
	d.endCoolDowns()
	d.gate.permit = !d.tab.isOnline()
}

func (d *drainer) connectionChanged() {
	if d.openGate(); d.tab.online {
		d.endCoolDowns()
	}
}
