package outbox_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

const notes = "notes"

var (
	serverError = &outbox.Problem{Name: "HTTPError", Message: "The server answered 500", Status: 500}
	badGateway  = &outbox.Problem{Name: "HTTPError", Status: 502}
)

func noteID(n int) outbox.RowID { return outbox.RowID{Collection: notes, Key: strconv.Itoa(n)} }

// failing answers a request with a Problem if any of its rows is bad, and gives the others their keys.
func failing(problem *outbox.Problem, isBad func(outbox.RowID) bool) func(outbox.Request) outbox.Reply {
	return func(request outbox.Request) outbox.Reply {
		if slices.ContainsFunc(request.Flights, func(f outbox.FlightView) bool { return isBad(f.RowID) }) {
			return outbox.Reply{Problem: problem}
		}
		return assignKeys(request)
	}
}

func oneOf(rows ...outbox.RowID) func(outbox.RowID) bool {
	return func(row outbox.RowID) bool { return slices.Contains(rows, row) }
}

func isTodo(row outbox.RowID) bool { return row.Collection == todos }

// openWithNotes returns a tab that can also send notes, and lists its Entries.
func (s *script) openWithNotes(config outbox.Config) *tab {
	t := s.open(config)
	t.Handle(handlerOf(notes))
	t.Watch(true)
	return t
}

func TestAnEndpointThatAnswers500HoldsUpNoOtherCollection(t *testing.T) {
	for _, bad := range []int{40, 2000} {
		for _, after := range []time.Duration{0, time.Second, 7 * time.Minute} {
			s := newScript(t)
			s.backend = failing(serverError, isTodo)
			tab := s.openWithNotes(outbox.Config{})
			tab.insert(1, bad)
			s.Advance(after)
			for n := range 100 {
				tab.write(fold.Insert, noteID(n))
			}
			tab.wantEnd(tab.write(fold.Insert, noteID(100)), delivered, time.Second)
		}
	}
}

func TestANewWriteGoesAtOncePastRowsThatAlwaysGet500(t *testing.T) {
	for after := 100 * time.Millisecond; after < 5*time.Minute; after += after / 3 {
		s := newScript(t)
		s.backend = failing(serverError, oneOf(todoID(1), todoID(2), todoID(3)))
		tab := s.open(outbox.Config{})
		tab.insert(1, 3)
		s.Advance(after)
		tab.wantEnd(tab.insert(4, 1), delivered, 2*roundTrip)
	}
}

func TestABackendThatAnswers500GetsEachUntriedWriteAndFewRequests(t *testing.T) {
	for _, collections := range []int{1, 50} {
		s := newScript(t)
		s.backend = answerWith(serverError)
		tab := s.open(outbox.Config{})
		for n := range 500 {
			collection := strconv.Itoa(n % collections)
			tab.Handle(handlerOf(collection))
			tab.write(fold.Insert, outbox.RowID{Collection: collection, Key: strconv.Itoa(n)})
		}
		s.Advance(10 * time.Second)
		tried := map[outbox.ID]bool{}
		for _, request := range s.sent {
			tried[request.ID] = true
		}
		wantBetween(t, "requests in 10 s", len(s.sent), 16+20, 40)
		wantEqual(t, "writes tried", len(tried), len(s.sent))
	}
}

func TestFailingWritesTakeTurns(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(serverError)
	tab := s.open(outbox.Config{})
	tab.insert(1, 199)
	last := tab.insert(200, 1)
	s.Advance(20 * time.Minute)
	s.backend = failing(serverError, func(row outbox.RowID) bool { return row != todoID(200) })
	tab.wantEnd(last, delivered, 2*time.Minute)
}

func TestAnOutageProbesEachWriteInTurn(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(badGateway)
	tab := s.open(outbox.Config{})
	tab.insert(1, 5)
	last := tab.insert(6, 1)
	s.Advance(time.Hour)
	s.backend = failing(badGateway, func(row outbox.RowID) bool { return row != todoID(6) })
	tab.wantEnd(last, delivered, 7*time.Minute)
}

func TestWritesThatFailWhileOthersSucceedAreNoOutage(t *testing.T) {
	s := newScript(t)
	s.backend = failing(badGateway, isTodo)
	tab := s.openWithNotes(outbox.Config{})
	tab.insert(1, 10)
	s.Advance(time.Second)
	for n := range 3 {
		tab.wantEnd(tab.write(fold.Insert, noteID(n)), delivered, time.Minute)
		s.Advance(10 * time.Second)
	}
	for n := range 20 {
		s.Advance(17 * time.Second)
		tab.wantEnd(tab.write(fold.Insert, noteID(10+n)), delivered, 2*roundTrip)
	}
}

func TestOneBadWriteDoesNotHoldItsBatchForGood(t *testing.T) {
	s := newScript(t)
	s.backend = failing(serverError, oneOf(todoID(37)))
	tab := s.open(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: 100})
	tab.insert(1, 100)
	s.Advance(5 * time.Minute)
	wantEqual(t, "unsent", tab.Status.Pending+tab.Status.InFlight, 1)
}

func TestAnEntrySaysHowItsTriesWent(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(serverError)
	leader, follower := s.openTwo()
	follower.Watch(true)
	leader.insert(1, 1)
	s.Advance(40 * time.Second)
	s.Until(time.Minute, func() bool { return follower.onlyEntry().InFlight })
	s.Advance(2 * roundTrip)

	reloaded := s.open(outbox.Config{})
	reloaded.Watch(true)
	for _, tab := range []*tab{follower, reloaded} {
		entry := tab.onlyEntry()
		wantEqual(t, "the status", entry.Failure.Cause.Status, 500)
		wantEqual(t, "tries and attempts", [2]int{entry.Tries, entry.Attempts}, [2]int{len(s.sent), 0})
		wantEqual(t, "the reason", entry.Reason, outbox.ReasonBackOff)
	}
	tries, due := len(s.sent), follower.onlyEntry().NextTryAt
	s.Until(time.Minute, func() bool { return len(s.sent) > tries })
	wantBetween(t, "how late the next try is", s.Now().Sub(due), 0, 5*time.Millisecond)
}

func TestEachEntrySaysWhyItWaits(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	leader := s.open(outbox.Config{Offline: true, Concurrency: 1})
	follower := s.open(outbox.Config{Offline: true})
	leader.Handle(handlerOf(notes))
	follower.Watch(true)
	wantReasons := func(want ...outbox.Reason) {
		t.Helper()
		s.Advance(time.Second)
		var got []outbox.Reason
		for _, entry := range follower.entriesInOrder() {
			got = append(got, entry.Reason)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	follower.write(fold.Insert, tempTodo(1))
	follower.write(fold.Insert, tempTodo(2))
	follower.write(fold.Insert, noteID(1))
	follower.submit(outbox.Draft{Action: "share"})
	wantReasons("offline", "offline", "offline", "offline")

	leader.SetOnline(true)
	follower.SetOnline(true)
	wantReasons("", "order", "queued", "no-handler")
	leader.Land(s.sent[0].Number, outbox.Reply{})
	wantReasons("queued", "", "no-handler")
	s.Advance(time.Second)
	s.backend = answerWith(&outbox.Problem{Status: 401, RetryAfter: time.Minute})
	leader.Land(s.sent[1].Number, s.backend(s.sent[1].Request))
	wantReasons("unauthorized", "unauthorized", "unauthorized")
}

func TestAWriteThatTheServerMayHaveCanBeForcedOut(t *testing.T) {
	for name, backend := range map[string]func(outbox.Request) outbox.Reply{"failing": answerWith(serverError), "hanging": nil} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = backend
			leader, follower := s.openTwo()
			follower.Watch(true)
			folded := []outbox.Ticket{0, 0}
			leader.Batch(func() {
				folded[0], folded[1] = leader.write(fold.Update, todoID(1)), leader.write(fold.Update, todoID(1))
			})
			s.Advance(time.Second)
			later := leader.write(fold.Update, todoID(1))
			s.Advance(100 * time.Millisecond)

			ids := []outbox.ID{follower.entriesInOrder()[2].ID, follower.entriesInOrder()[1].ID}
			plain, forced := follower.Ticket(), follower.Ticket()
			follower.Discard(plain, ids...)
			follower.wantEnd(plain, outbox.CodeInvalid, time.Second)
			wantEqual(t, "Entries", len(follower.Entries), 3)

			s.backend = answerWith(nil)
			follower.ForceDiscard(forced, ids[1])
			leader.wantEnd(folded[0], outbox.CodeDiscarded, time.Second)
			leader.wantEnd(folded[1], outbox.CodeDiscarded, 0)
			leader.wantEnd(later, delivered, 2*roundTrip)
			wantEqual(t, "a request was aborted", len(s.aborted) == 1, backend == nil)
		})
	}
}

func TestHandlersThatNeverSettleStopCountingAfterAMinute(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	tab := s.openWithNotes(outbox.Config{})
	slow := tab.insert(1, 1)
	tab.insert(2, 200)
	s.Advance(time.Second)
	note := tab.write(fold.Insert, noteID(1))
	s.Advance(58 * time.Second)
	wantEqual(t, "requests", len(s.sent), 16)

	s.Advance(2 * time.Second)
	at := slices.IndexFunc(s.sent, func(request sending) bool { return request.Flights[0].RowID == noteID(1) })
	wantBetween(t, "the note's place among the requests", at, 16, 19)
	tab.Land(s.sent[at].Number, outbox.Reply{})
	tab.wantEnd(note, delivered, time.Second)
	tab.Land(s.sent[0].Number, outbox.Reply{})
	tab.wantEnd(slow, delivered, time.Second)
}

func TestAConnectionThatReturnsWithNoEventIsNoticed(t *testing.T) {
	for name, prompt := range map[string]func(*tab){
		"at a write": func(tab *tab) { tab.insert(2, 1) },
		"at a look":  func(tab *tab) { tab.Look() },
		"at a Flush": func(tab *tab) { tab.Flush(tab.Ticket()) },
		"in time":    func(tab *tab) { tab.script.Advance(5 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			s, online := newScript(t), false
			tab := s.open(outbox.Config{Offline: true}, func(env *outbox.Env) { env.Online = func() bool { return online } })
			write := tab.insert(1, 1)
			s.Advance(time.Second)
			online = true
			prompt(tab)
			tab.wantEnd(write, delivered, 2*roundTrip)
		})
	}
}

// stall leaves the tab's next store calls unanswered.
func (t *tab) stall(calls int, run bool) {
	t.Stalls = func() (stalls, runs bool) {
		calls--
		return calls >= 0, run || calls < 0
	}
}

func TestAStoreCallThatNeverAnswersCostsNoWrite(t *testing.T) {
	for _, stored := range []bool{true, false} {
		s := newScript(t)
		tab := s.open(outbox.Config{})
		tab.stall(4, stored)
		write := tab.insert(1, 1)
		s.Advance(4 * time.Second)
		wantEqual(t, "blocked", tab.Status.Blocked, outbox.BlockedStorage)
		tab.wantEnd(write, delivered, 15*time.Minute)
		wantEqual(t, "requests", len(s.sent), 1)
		wantEqual(t, "blocked", tab.Status.Blocked, outbox.NotBlocked)
	}
}

func TestAStoreThatIsSlowToOpenIsNeverFatal(t *testing.T) {
	s := newScript(t)
	tab := s.prepare(outbox.Config{})
	tab.stall(5, false)
	tab.Start()
	write := tab.insert(1, 1)
	s.Advance(10 * time.Minute)
	wantEqual(t, "the status", tab.Status, outbox.Status{Blocked: outbox.BlockedStorage})
	tab.wantEnd(write, delivered, time.Hour)
}

func TestTheRestOfAFailedFoldGoesTogether(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(refused)
	tab := s.openWithNotes(outbox.Config{Offline: true})
	for n := range 40 {
		tab.submit(fake.Draft(fold.Update, todoID(1), fake.Row{"title": strconv.Itoa(n)}))
	}
	tab.write(fold.Update, todoID(2))
	s.Advance(time.Second)
	tab.SetOnline(true)
	s.Advance(time.Second)
	failed := tab.entriesInOrder()
	wantEqual(t, "the last edit's group", failed[39].Group, failed[0].Group)
	wantEqual(t, "another failure has that group", failed[40].Group == failed[0].Group, false)

	tab.Discard(tab.Ticket(), failed[0].ID)
	s.Advance(10 * time.Second) // which compacts the log
	tab.Crash()
	s.backend, s.sent = answerWith(nil), nil
	tab = s.open(outbox.Config{})
	commits := len(s.stored().Records)
	retry := tab.Ticket()
	tab.Retry(retry, failed[1].ID, failed[40].ID)
	tab.wantEnd(retry, delivered, time.Second)
	wantEqual(t, "pending after one commit", tab.Status.Pending, 40)
	wantEqual(t, "commits", len(s.stored().Records), commits+1)
	s.Advance(time.Second)
	wantEqual(t, "requests", len(s.sent), 2)
	wantEqual(t, "the title", fake.RowOf(s.sent[0].Flights[0].Value)["title"], "39")
}

func TestOnlyWhatCouldHitAnyWriteIsAnOutage(t *testing.T) {
	for _, status := range []int{404, 501, 507} {
		s := newScript(t)
		s.backend = failing(&outbox.Problem{Status: status}, isTodo)
		tab := s.openWithNotes(outbox.Config{})
		for n := range 3 {
			tab.write(fold.Delete, todoID(n))
		}
		s.Advance(5 * time.Minute)
		tab.wantEnd(tab.write(fold.Insert, noteID(1)), delivered, 2*roundTrip)
	}
}

func TestABatchWhoseReplyWasLostKeepsItsIDThroughAFaultOfTheWholeServer(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(unreachable)
	tab := s.openWithNotes(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: 100, Checks: true})
	tab.insert(1, 4)
	s.Advance(2 * roundTrip)
	s.backend, s.finding = answerWith(serverError), outbox.FoundUnknown
	s.Advance(10 * time.Minute)
	wantEqual(t, "the last try's id", s.sent[len(s.sent)-1].ID, s.sent[0].ID)

	s.backend, s.finding = failing(serverError, oneOf(todoID(1))), outbox.FoundGone
	s.Advance(5 * time.Minute)
	wantEqual(t, "unsent once the fault is seen to be its own", tab.Status.Pending+tab.Status.InFlight, 1)
}
