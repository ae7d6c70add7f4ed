package outbox_test

// What a tab does when it acts on a log that has moved on since it read it.

import (
	"errors"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var errDisk = errors.New("the disk stumbled")

// muteDoorbell leaves each follower with what it has read so far.
func (s *script) muteDoorbell() {
	s.Advance(roundTrip)
	s.DropsMessage = func() bool { return true }
}

// afterNextCommit calls then once the store has the tab's next commit, before the tab knows.
func (t *tab) afterNextCommit(then func()) {
	t.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method == fake.Append {
			t.Intercept = fake.Call.Run
			defer then()
		}
		return call.Run()
	}
}

// refuse makes one kind of the tab's store calls fail.
func (t *tab) refuse(method fake.Method) {
	t.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method == method {
			return outbox.Tail{}, errDisk
		}
		return call.Run()
	}
}

// lastEntry returns the latest of those that the tab lists.
func (t *tab) lastEntry() (last outbox.EntryView) {
	for _, view := range t.Entries {
		if view.Order > last.Order {
			last = view
		}
	}
	return last
}

func TestANewLeaderPutsNoRetriedFlightInABatchOutOfTurn(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	inBatches := outbox.Handler{Collection: todos, BatchSize: 10}
	leader, follower := s.openTwo()
	leader.Watch(true)
	follower.Handle(inBatches)
	parent := todoNamed("parent")
	leader.write(fold.Delete, parent)
	s.muteDoorbell()

	leader.Land(s.sent[0].Number, outbox.Reply{Problem: &outbox.Problem{Name: "TypeError"}})
	s.Advance(roundTrip)
	failed := leader.lastEntry()
	leader.submit(fake.Draft(fold.Update, noteID(1), fake.Row{"todo": parent.Key}))
	s.Advance(roundTrip)
	leader.retry(failed.ID)
	s.Advance(roundTrip)
	follower.afterNextCommit(follower.Crash)
	leader.Crash()
	s.Advance(roundTrip)

	s.backend, s.sent = answerWith(nil), nil
	next := s.prepare(outbox.Config{})
	next.Handle(inBatches)
	next.Handle(handlerOf(notes))
	next.Start()
	s.Advance(time.Second)
	s.wantSent("1", "parent")
}

func TestANewLeaderSendsASecondTryThatTheLastOneSealed(t *testing.T) {
	for name, gotAnswer := range map[string]bool{"in the air": false, "backing off": true} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = nil
			leader, follower := s.openTwo()
			follower.write(fold.Update, todoID(1))
			second := follower.write(fold.Update, todoID(2))
			s.Advance(roundTrip)
			leader.Land(s.sent[1].Number, outbox.Reply{Problem: refused})
			s.muteDoorbell()

			leader.Land(s.sent[0].Number, outbox.Reply{})
			s.Advance(roundTrip)
			if gotAnswer {
				leader.Land(s.sent[2].Number, outbox.Reply{Problem: unreachable})
				s.Advance(roundTrip)
			}
			s.backend = answerWith(nil)
			leader.Crash()
			follower.wantEnd(second, delivered, time.Second)
			wantEqual(t, "the id of the second try", s.sent[3].ID, s.sent[2].ID)
		})
	}
}

func TestASealThatIsStoredLateLeavesASecondTryToTheLeader(t *testing.T) {
	s := newScript(t)
	deposed, leader := s.openTwo()
	for _, tab := range []*tab{deposed, leader} {
		tab.SetOnline(false)
	}
	deposed.insert(1, 100) // enough for some to be sealed ahead
	s.Advance(time.Second)

	// Its first launch reaches the store only after another tab has been refused for those writes.
	var late fake.Call
	deposed.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method != fake.Append {
			return call.Run()
		}
		late = call
		deposed.Crash()
		return outbox.Tail{}, outbox.ErrUnsure
	}
	deposed.SetOnline(true)
	s.Advance(time.Second)
	s.backend = nil
	leader.SetOnline(true)
	for answered := 1; answered < 100; answered++ {
		s.Until(time.Second, func() bool { return len(s.sent) > answered })
		leader.Land(s.sent[answered].Number, outbox.Reply{Problem: refused})
	}
	s.Advance(time.Second)
	_, err := late.Run()
	wantEqual(t, "the late commit's error", err, nil)
	leader.Look()
	s.Advance(time.Second)
	wantEqual(t, "requests while the first write is unsettled", len(s.sent), 100)

	s.backend = answerWith(nil)
	leader.Land(s.sent[0].Number, outbox.Reply{})
	s.Advance(time.Minute)
	wantEqual(t, "pending", leader.Status.Pending, 0)
}

func TestAWriteWhoseLaunchWasTakenBackGoesFirst(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	follower.Watch(true)
	leader.afterNextCommit(leader.Hang)
	leader.retitle(1, "launched")
	s.Advance(roundTrip)

	// The discard has the leader consider the launched write again, while it counts as tried.
	follower.retitle(1, "discarded")
	s.Advance(roundTrip)
	follower.Discard(follower.Ticket(), follower.lastEntry().ID)
	follower.retitle(2, "later")
	s.Advance(time.Second)
	leader.Wake()
	s.Advance(time.Millisecond)
	leader.SetOnline(false)
	s.Advance(roundTrip)
	s.wantSent()

	leader.SetOnline(true)
	s.Advance(time.Second)
	s.wantSent("1 2")
}

func TestPushesTakeNothingFromDeliveriesThatFollowAnUnseenDelete(t *testing.T) {
	s := newScript(t)
	writer, late := s.open(outbox.Config{}), s.openWith(pushing)
	late.ingestList(1, 1)
	s.Advance(time.Second)
	late.Hang()
	writer.wantEnd(writer.write(fold.Delete, todoID(1)), delivered, time.Second)
	writer.wantEnd(writer.write(fold.Insert, todoID(1)), delivered, time.Second)
	writer.wantEnd(writer.retitle(1, "last"), delivered, time.Second)
	late.Batch(func() {
		late.tell(titled("1", "1"))
		late.tell(titled("1", "last"))
	})
	late.Wake()
	s.Advance(time.Second)
	wantEqual(t, "the row", late.titleOf(1), "last")
}

func TestAnUpdateShowsOnARowThatAnEarlierVersionInserted(t *testing.T) {
	s := newScript(t)
	upgraded := outbox.Config{Version: 2, Migrate: migrateNothing}
	sleeper := s.prepare(upgraded)
	sleeper.refuse(fake.Append)
	sleeper.Start()
	s.Until(time.Second, func() bool { return sleeper.starts() == 1 })
	sleeper.ingestList(1, 1)
	sleeper.Hang()

	old := s.open(outbox.Config{})
	old.wantEnd(old.insert(2, 1), delivered, time.Minute)
	old.Crash()
	writer := s.prepare(upgraded)
	writer.refuse(fake.Compact) // a snapshot would tell the sleeper that it has missed something
	writer.Start()
	s.Advance(time.Second)
	writer.ingestList(1, 2)
	writer.wantEnd(writer.retitle(2, "mine"), delivered, time.Minute)

	sleeper.Intercept = fake.Call.Run
	sleeper.Wake()
	s.Advance(time.Second)
	wantEqual(t, "the row, and starts", [2]any{sleeper.titleOf(2), sleeper.starts()}, [2]any{"mine", 2})
}

func TestBadWritesAreFoundInTheirBatchAlthoughTheLeadKeepsChanging(t *testing.T) {
	s := newScript(t)
	s.backend = failing(serverError, oneOf(todoID(2), todoID(7)))
	var leader *tab
	for term := range 15 {
		leader = s.prepare(outbox.Config{})
		leader.Handle(outbox.Handler{Collection: todos, BatchSize: 8, Checks: true})
		leader.Start()
		if term == 0 {
			leader.insert(1, 8)
		}
		s.Advance(10 * time.Second)
		leader.Crash()
	}
	wantEqual(t, "unsent", leader.Status.Pending+leader.Status.InFlight, 2)
}
