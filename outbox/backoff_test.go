package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func TestADeadBackendGetsOnlyAFewProbes(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(unreachable)
	tab := s.open(outbox.Config{})
	all := tab.insert(1, 500)

	s.Advance(10 * time.Second)
	wantBetween(t, "requests in 10 s", len(s.sent), 2, 40)
	wantEqual(t, "blocked", tab.Status.Blocked, outbox.BlockedUnreachable)

	s.Advance(5 * time.Minute)
	s.sent = nil
	s.Advance(5 * time.Minute)
	wantBetween(t, "requests in 5 min at the cap", len(s.sent), 10, 14)
	wantEqual(t, "attempt", s.sent[0].Attempt, 1)

	s.backend = answerWith(nil)
	tab.wantEnd(all, delivered, 35*time.Second)
}

func TestBadLanesSlowNoOther(t *testing.T) {
	s := newScript(t)
	s.backend = func(request outbox.Request) (reply outbox.Reply) {
		if request.Flights[0].RowID == todoID(1) {
			reply.Problem = unreachable
		}
		return reply
	}
	tab := s.open(outbox.Config{})
	tab.insert(1, 1)
	for n := 2; n < 60; n++ {
		s.Advance(time.Duration(n) * 100 * time.Millisecond)
		tab.wantEnd(tab.insert(n, 1), delivered, 2*roundTrip)
	}
	wantEqual(t, "unsent", tab.Status.Pending+tab.Status.InFlight, 1)
}

func TestLanesThatAlwaysFailCannotStarveOthers(t *testing.T) {
	s := newScript(t)
	s.backend = func(request outbox.Request) (reply outbox.Reply) {
		if len(request.Flights[0].Key) == 1 {
			reply.Problem = unreachable
		}
		return reply
	}
	tab := s.open(outbox.Config{})
	tab.insert(1, 9)
	s.Advance(10 * time.Minute)
	tab.wantEnd(tab.insert(100, 50), delivered, 61*time.Second)
}

func TestNewWritesEndNoBackOff(t *testing.T) {
	for name, c := range map[string]struct {
		rowOf func(n int) outbox.RowID
		most  int
	}{
		"of a Lane":      {func(int) outbox.RowID { return todoID(1) }, 6},
		"of the Drainer": {todoID, 8},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = answerWith(unreachable)
			tab := s.open(outbox.Config{})
			for n := range 100 {
				tab.write(fold.Update, c.rowOf(n))
				s.Advance(100 * time.Millisecond)
			}
			wantBetween(t, "requests in 10 s", len(s.sent), 3, c.most)
		})
	}
}

func TestBackOffsEndAtOnce(t *testing.T) {
	for name, prompt := range map[string]func(leader, follower *tab){
		"when back online":       func(leader, _ *tab) { leader.SetOnline(false); leader.SetOnline(true) },
		"on the leader's Flush":  func(leader, _ *tab) { leader.Flush(leader.Ticket()) },
		"on another tab's Flush": func(_, follower *tab) { follower.Flush(follower.Ticket()) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = answerWith(&outbox.Problem{Status: 503, RetryAfter: time.Hour})
			leader, follower := s.open(outbox.Config{}), s.open(outbox.Config{})
			all := leader.insert(1, 20)
			s.Advance(time.Minute)

			s.backend = answerWith(nil)
			prompt(leader, follower)
			leader.wantEnd(all, delivered, 5*roundTrip)
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	for _, rows := range []int{1, 100} {
		s := newScript(t)
		s.backend = answerWith(&outbox.Problem{Status: 429, RetryAfter: 90 * time.Second})
		tab := s.open(outbox.Config{})
		all := tab.insert(1, rows)
		s.Advance(time.Second)

		s.backend, s.sent = answerWith(nil), nil
		s.Advance(89 * time.Second)
		wantEqual(t, "requests before the time", len(s.sent), 0)
		tab.wantEnd(all, delivered, 2*time.Second)
	}
}

func TestThrowsBackOffUntilTheLastAttempt(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(refused)
	tab := s.open(outbox.Config{MaxAttempts: 3})
	tab.wantEnd(tab.insert(1, 1), outbox.CodeRejected, time.Minute)

	wantEqual(t, "requests", len(s.sent), 3)
	for i, request := range s.sent {
		wantEqual(t, "attempt", request.Attempt, i+1)
		wantEqual(t, "id", request.ID, s.sent[0].ID)
	}
	wantBetween(t, "the first pause", s.sent[1].at-s.sent[0].at, 375*time.Millisecond, 550*time.Millisecond)
	wantBetween(t, "the second pause", s.sent[2].at-s.sent[1].at, 750*time.Millisecond, 1050*time.Millisecond)
}

func TestOfflineIsProbedEveryThirtySecondsAndNoWriteIsSealed(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{Offline: true, DoubtOffline: true})
	follower := s.open(tab.Config)
	tab.Watch(true)
	first, rest := tab.insert(1, 1), tab.insert(2, 50)

	s.Advance(29 * time.Second)
	wantEqual(t, "probes before the time", tab.Probes, 0)
	s.Advance(66 * time.Second)
	wantEqual(t, "probes in 95 s", tab.Probes, 3)
	wantEqual(t, "requests", len(s.sent), 0)
	wantEqual(t, "blocked", tab.Status.Blocked, outbox.BlockedOffline)
	tab.Discard(tab.Ticket(), tab.entriesInOrder()[0].ID)
	tab.wantEnd(first, outbox.CodeDiscarded, time.Second)

	tab.Reachable = true // the device goes on claiming to be offline
	tab.wantEnd(rest, delivered, 30*time.Second)
	wantEqual(t, "blocked", tab.Status.Blocked, outbox.NotBlocked)
	wantEqual(t, "the follower's blocked", follower.Status.Blocked, outbox.NotBlocked)
}

func TestTheAppsOwnClaimToBeOfflineIsBelieved(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{Offline: true})
	write := tab.insert(1, 1)
	tab.Flush(tab.Ticket())
	s.Advance(time.Hour)
	wantEqual(t, "requests", len(s.sent), 0)

	tab.SetOnline(true)
	tab.wantEnd(write, delivered, 2*roundTrip)
}
