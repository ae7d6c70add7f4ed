package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func (s *script) openTwo() (leader, follower *tab) {
	leader, follower = s.open(outbox.Config{}), s.open(outbox.Config{})
	wantEqual(s, "who leads", [2]bool{leader.Status.Leader, follower.Status.Leader}, [2]bool{true, false})
	return leader, follower
}

func TestAHungLeaderIsReplacedWithinThreeSeconds(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	for n := range 5 { // and no later for its having happened before
		leader.Hang()
		s.Advance(time.Minute)
		follower.wantEnd(follower.insert(n, 1), delivered, 3*time.Second)

		leader.Wake()
		s.Advance(time.Second)
		wantEqual(t, "the woken tab leads", leader.Status.Leader, false)
		wantEqual(t, "requests", len(s.sent), n+1)
		leader, follower = follower, leader
	}
}

func TestAWokenLeaderCommitsNothingStaleAndSendsNothing(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	s.backend = answerWith(refused)
	insert := leader.insert(1, 1)
	s.Advance(roundTrip / 2)
	update := leader.write(fold.Update, todoID(1))
	s.Advance(roundTrip / 4)
	leader.Hang() // its reply waits for it

	s.backend = nil
	s.Advance(3 * time.Second)
	leader.Wake()
	s.Advance(time.Second)
	wantEqual(t, "requests", len(s.sent), 2)
	wantEqual(t, "the second's sender", s.sent[1].by, follower)
	wantEqual(t, "the second's id", s.sent[1].ID, s.sent[0].ID)
	wantEqual(t, "status", leader.Status, outbox.Status{Ready: true, Pending: 1, InFlight: 1})

	s.backend = answerWith(nil)
	follower.Land(s.sent[1].Number, outbox.Reply{})
	leader.wantEnd(insert, delivered, time.Second)
	leader.wantEnd(update, delivered, time.Second)
}

func TestABrieflyBusyLeaderKeepsTheLead(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	leader, follower := s.openTwo()
	follower.insert(1, 1)
	for range 50 {
		leader.Hang()
		s.Advance(1500 * time.Millisecond)
		leader.Wake()
		s.Advance(50 * time.Millisecond)
		wantEqual(t, "the leader leads", leader.Status.Leader, true)
	}
	wantEqual(t, "requests", len(s.sent), 1)
}

func TestAFollowerThatSleptDoesNotSteal(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	leader, follower := s.openTwo()
	follower.insert(1, 1)
	s.Advance(time.Second)
	follower.Hang()
	s.Advance(24 * time.Hour)
	follower.Wake()
	s.Advance(time.Minute)
	wantEqual(t, "the leader leads", leader.Status.Leader, true)
	wantEqual(t, "requests", len(s.sent), 1)
}

func TestTabsThatHaveNoDoorbellStillFinishASlowRequest(t *testing.T) {
	s := newScript(t)
	s.backend, s.DropsMessage = nil, func() bool { return true }
	leader, _ := s.openTwo()
	write := leader.insert(1, 1)
	for answered := 0; leader.Done[write].Ticket == 0 && s.Elapsed() < 10*time.Minute; s.Advance(time.Second) {
		for ; answered < len(s.sent); answered++ {
			request := s.sent[answered]
			s.After(20*time.Second, func() { request.by.Land(request.Number, outbox.Reply{}) })
		}
	}
	leader.wantEnd(write, delivered, 0)
	wantBetween(t, "requests", len(s.sent), 1, 6)
}

func TestASuspendedLeaderHandsOverAtOnce(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	leader.Suspend()
	follower.wantEnd(follower.insert(1, 1), delivered, 2*roundTrip)

	leader.Resume()
	leader.wantEnd(leader.insert(2, 1), delivered, 2*roundTrip)
	wantEqual(t, "rows shown", len(leader.Rows), 2)
}

// A frozen page would hold a compaction open, and with it every other tab's writes.
func TestOnlyAPageThatWillFreezeLetsGoOfABusyStore(t *testing.T) {
	for want, stop := range []func(*outbox.Tab){(*outbox.Tab).Leave, (*outbox.Tab).Suspend} {
		page := newScript(t).open(outbox.Config{})
		page.Look()
		wantEqual(t, "busy", page.Busy, true)
		stop(page.Tab)
		wantEqual(t, "disconnects", page.Disconnects, want)
	}
}

func TestIdleTabsRunNoFastTimers(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	follower.wantEnd(follower.insert(1, 100), delivered, time.Second)
	s.Advance(10 * time.Second)

	// A poll is three tasks: the timer, the read and its answer.
	before := s.Fired
	s.Advance(time.Minute)
	wantBetween(t, "tasks of two tabs in a minute", s.Fired-before, 1, 2*12*3)

	leader.Suspend()
	follower.wantEnd(follower.close(), delivered, time.Second)
	s.Advance(time.Second)
	before = s.Fired
	s.Advance(time.Hour)
	wantEqual(t, "tasks when suspended or closed", s.Fired-before, 0)
}

func (t *tab) close() outbox.Ticket {
	ticket := t.Ticket()
	t.Close(ticket)
	return ticket
}

func TestALeaderStepsAsideForATabWithTheHandler(t *testing.T) {
	s := newScript(t)
	first, second := s.openTwo()
	first.Handle(handlerOf("mine"))
	second.Handle(handlerOf("yours"))
	for range 3 {
		mine := first.write(fold.Update, outbox.RowID{Collection: "mine", Key: "1"})
		yours := second.write(fold.Update, outbox.RowID{Collection: "yours", Key: "1"})
		first.wantEnd(mine, delivered, 2*time.Second)
		second.wantEnd(yours, delivered, 2*time.Second)
	}
	wantEqual(t, "requests", len(s.sent), 6)
}

func TestAHungRequestDelaysSteppingAsideOnlyForAWhile(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	leader, follower := s.openTwo()
	leader.insert(1, 1)
	s.Advance(time.Second)

	s.backend = answerWith(nil)
	follower.Handle(handlerOf("yours"))
	follower.wantEnd(follower.write(fold.Update, outbox.RowID{Collection: "yours", Key: "1"}), delivered, 3*time.Second)
}

func TestAWriteThatNoTabCanSendStaysPending(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	write := follower.submit(outbox.Draft{Action: "archive"})
	s.Advance(time.Minute)
	wantEqual(t, "status", leader.Status, outbox.Status{Ready: true, Leader: true, Pending: 1})

	leader.Handle(outbox.Handler{Action: "archive"})
	follower.wantEnd(write, delivered, 2*roundTrip)
}

func TestATabThatCouldSendNothingStealsNoLock(t *testing.T) {
	s := newScript(t)
	s.DropsMessage = func() bool { return true }
	leader, follower := s.openTwo()
	follower.write(fold.Insert, outbox.RowID{Collection: "unhandled", Key: "1"})
	deposed := s.Until(time.Minute, func() bool { return !leader.Status.Leader })
	wantEqual(t, "whether the leader was deposed", deposed, false)

	able := s.open(outbox.Config{})
	able.Handle(handlerOf("unhandled"))
	s.Advance(3 * time.Second)
	wantEqual(t, "pending", able.Status.Pending, 0)
}
