package outbox

import (
	"slices"
	"time"
)

const (
	// askInterval is how often a follower with work asks whether the leader lives.
	askInterval = 600 * time.Millisecond
	// patience is how many asks go unanswered before the first steal. Counting
	// asks, not time, keeps a tab that was itself asleep from stealing as it wakes.
	patience = 3
	// yieldGrace is how long a leader that steps aside lets its Flights run.
	yieldGrace = 2 * time.Second
)

// A seat is a tab's claim on the lock.
type seat struct {
	release func() // set while the lock is held or asked for
	serial  uint64
	held    bool
	leader  message // its latest answer

	watch     alarm
	watchFast bool
	silence   int
	steals    int    // made or suffered since an Entry last ended
	outranked uint64 // the term at which this tab last stole from an older version
}

func (t *Tab) keepSeat() {
	s, l := &t.seat, t.ledger
	if d := t.drainer; d != nil && d.confirmed && (l.term != d.term || l.leader != t.id) && !t.rereadAll {
		t.resign()
	}
	if !t.awake() || t.otherUser || len(t.resets) > 0 {
		t.resign()
		return
	}
	if !t.inStep() || l.version < t.config.Version {
		return
	}
	switch {
	case s.held:
	case l.leaderVersion != 0 && l.leaderVersion < t.config.Version && s.outranked != l.term:
		s.outranked = l.term
		t.requestLock(true)
	case s.release == nil:
		t.requestLock(false)
	}
	if s.held && t.drainer == nil {
		t.drainer = newDrainer(t)
		t.noteLeader(message{})
	}
	t.keepWatch()
}

func (t *Tab) requestLock(steal bool) {
	t.resign()
	s := &t.seat
	serial := s.serial
	s.release = t.env.Lock.Request(steal, func(held bool) {
		t.do(func() {
			if s.serial != serial {
				return
			}
			if s.held = held; !held {
				if t.drainer == nil || t.drainer.heir == (ID{}) {
					s.steals++
				}
				t.resign()
				t.look()
			}
		})
	})
}

// resign aborts every Flight, without waiting for its handler, and lets the lock go.
func (t *Tab) resign() {
	if t.drainer != nil {
		t.drainer.stop()
		t.drainer = nil
	}
	s := &t.seat
	if s.release != nil {
		s.release()
	}
	s.watch.clear()
	s.release, s.held, s.silence = nil, false, 0
	s.serial++
}

// keepWatch has a follower watch the leader, but only while there is work.
func (t *Tab) keepWatch() {
	s := &t.seat
	switch fast := t.isOnline(); {
	case s.held || t.ledger.queued == 0 || !fast && !t.config.DoubtOffline:
		s.watch.clear()
		s.silence = 0
	case !s.watch.isSet() || s.watchFast != fast:
		interval := askInterval
		if s.watchFast = fast; !fast {
			interval = 2 * pollInterval
		}
		t.set(&s.watch, interval, t.askLeader)
	}
}

func (t *Tab) askLeader() {
	s := &t.seat
	if s.silence >= patience<<min(s.steals, 12) {
		if s.silence = 0; t.couldSend() {
			s.steals++
			t.requestLock(true)
			return
		}
	}
	if s.silence++; s.silence > 1 {
		t.look() // the leader's commits show that it lives, even with no Doorbell
	}
	t.ring(message{kind: messageAsk, version: t.config.Version, handlers: t.handlers})
}

// couldSend tells whether anything would go if this tab led. Each steal makes the
// tabs wait longer, so one that is of no use would hold up the tab that has the handler.
func (t *Tab) couldSend() bool {
	for _, e := range t.ledger.entries {
		if e.queued && canSend(t.handlers, t.config.Version, e) && t.ledger.blocker(e, nothingAlong) == nil {
			return true
		}
	}
	return false
}

func (t *Tab) receive(data []byte) {
	m, ok := readMessage(data)
	switch {
	case !ok || !t.awake():
	case m.kind == messageClaimed:
		t.look()
	case m.user != t.userHash():
	case m.kind == messageLook:
		t.lookAround()
	case m.kind == messageAsk && t.drainer != nil:
		t.ring(message{kind: messageAnswer, version: t.config.Version, handlers: t.handlers})
		t.wantsLook = true
		t.drainer.offerLead(&m)
	case m.kind == messageAnswer:
		t.seat.silence = 0
		t.noteLeader(m)
	case m.kind == messageYield && m.to == t.id && !t.seat.held && t.seat.release != nil:
		t.requestLock(true)
	}
}

// noteLeader keeps what the leader can send, so that an Entry can say that it has no handler.
func (t *Tab) noteLeader(answer message) {
	if known := t.seat.leader; known.version != answer.version || !slices.Equal(known.handlers, answer.handlers) {
		t.seat.leader = answer
		t.handlerChanges++
	}
}

// offerLead starts to step aside for a tab that can send what this one cannot.
func (d *drainer) offerLead(m *message) {
	t := d.tab
	// A leader with work of its own keeps the lead for a while, or two would do
	// nothing but swap, and each swap would end the cool-down.
	tenure := time.Second
	if d.breaker.isOpen() || len(d.backOffs) > 0 {
		tenure = 10 * time.Second
	}
	age := t.env.Clock.Now().Sub(d.since).Abs()
	if d.heir != (ID{}) || !d.confirmed || m.version < t.config.Version || len(d.taken)+len(d.backOffs) > 0 && age < tenure {
		return
	}
	// A tab that could only send failing writes waits longer, so that one with healthy writes comes first.
	d.stuck = slices.DeleteFunc(d.stuck, func(e *entry) bool { return !e.queued })
	if !slices.ContainsFunc(d.stuck, func(e *entry) bool {
		return canSend(m.handlers, m.version, e) && d.blockerOf(e, nothingAlong) == nil && (!e.isFailing() || age > 2*tenure)
	}) {
		return
	}
	d.heir = m.from
	t.set(&d.handOver, yieldGrace, d.yield)
}

// yield invites the heir to take the lock. If it does not, the work goes on here.
func (d *drainer) yield() {
	d.yielded = true
	d.tab.ring(message{kind: messageYield, to: d.heir})
	d.tab.set(&d.handOver, time.Second, func() { d.heir, d.yielded = ID{}, false })
}
