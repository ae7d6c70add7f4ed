package outbox

import "time"

// probeInterval is how often the leader doubts the device's claim to be offline.
const probeInterval = 30 * time.Second

// SetOnline tells the Tab of the device's connection.
func (t *Tab) SetOnline(online bool) { t.do(func() { t.setOnline(online) }) }

func (t *Tab) setOnline(online bool) {
	if !online && !t.online {
		return
	}
	t.online, t.overruled = online, false
	t.look()
	if d := t.drainer; d != nil {
		d.probing.clear()
		if online {
			d.hurry()
		}
	}
	if online {
		t.reviveSources()
	}
}

// checkConnection notices a change that came with no event.
func (t *Tab) checkConnection() {
	if t.env.Online != nil && t.env.Online() != t.online {
		t.setOnline(!t.online)
	}
}

func (t *Tab) isOnline() bool { return t.online || t.overruled }

func (d *drainer) wantsProbes() bool {
	t := d.tab
	return !t.isOnline() && t.config.DoubtOffline && t.env.Probe != nil && t.ledger.queued > 0
}

func (d *drainer) keepProbing() {
	if !d.wantsProbes() {
		d.probing.clear()
	} else if !d.probing.isSet() {
		d.tab.set(&d.probing, probeInterval, d.probeConnection)
	}
}

// probeConnection finds out whether the device is wrong about being offline.
// The answer goes in the log, so that every tab learns of it.
func (d *drainer) probeConnection() {
	if !d.wantsProbes() {
		return
	}
	t := d.tab
	t.set(&d.probing, probeInterval, d.probeConnection)
	probe := d.probing.serial
	t.env.Probe(func() {
		t.do(func() {
			if t.drainer != d || d.probing.serial != probe {
				return
			}
			op := d.newSettle()
			op.reached = true
			d.backlog = append(d.backlog, backlogged{op: op})
		})
	})
}

// weighConnection lets a probe overrule the device's claim to be offline, until a request gets no answer.
func (t *Tab) weighConnection(op *settle) {
	if op.reached && t.opened && t.config.DoubtOffline {
		t.overruled = !t.online
		t.reviveSources()
		if t.drainer != nil {
			t.drainer.hurry()
		}
	} else if op.unreached {
		t.overruled = false
	}
}
