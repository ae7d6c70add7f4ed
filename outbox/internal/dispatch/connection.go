package dispatch

import "time"

// probeInterval is how often the leader doubts the device's claim to be offline.
const probeInterval = 30 * time.Second

// A Connection is what a tab believes of the network.
type Connection struct {
	// Online is the device's claim, and Doubted says that it may be wrong about being offline.
	Online, Doubted bool
	// Probe, if set, makes a request that changes nothing.
	Probe func(reached func())
	// Overruled is set from a probe that got through, until a request gets no answer.
	Overruled bool
}

// IsOnline tells whether requests are worth making.
func (s *Dispatcher) IsOnline() bool { return s.Connection.Online || s.Connection.Overruled }

// SetOnline takes a new claim of the device's.
func (s *Dispatcher) SetOnline(online bool) {
	s.Connection.Online, s.Connection.Overruled = online, false
	if d := s.Drainer; d != nil {
		d.probing.Clear()
		if online {
			d.Gate.Reconnected()
			d.hurry()
		}
	}
}

// Overrule follows a probe that got through, or with reached false a request that did not.
func (s *Dispatcher) Overrule(reached bool) {
	c := &s.Connection
	c.Overruled = reached && c.Doubted && !c.Online
	if c.Overruled && s.Drainer != nil {
		s.Drainer.Gate.Reconnected()
		s.Drainer.hurry()
	}
}

func (d *Drainer) wantsProbes() bool {
	return !d.IsOnline() && d.Connection.Doubted && d.Connection.Probe != nil && d.Ledger.Queued > 0
}

func (d *Drainer) keepProbing() {
	if !d.wantsProbes() {
		d.probing.Clear()
	} else if !d.probing.IsSet() {
		d.Timers.Set(&d.probing, probeInterval, d.probeConnection)
	}
}

// probeConnection finds out whether the device is wrong about being offline.
// The answer goes in the log, so that every tab learns of it.
func (d *Drainer) probeConnection() {
	if !d.wantsProbes() {
		return
	}
	d.Timers.Set(&d.probing, probeInterval, d.probeConnection)
	probe := d.probing.Serial
	d.Connection.Probe(func() {
		d.Timers.Run(func() {
			if d.probing.Serial != probe {
				return // the term has ended, or the device has changed its claim
			}
			op := d.newSettle()
			op.Reached = true
			d.backlog = append(d.backlog, backlogged{op: op})
		})
	})
}
