package outbox_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var errDiskGone = errors.New("the disk is gone")

// leaveUnsent stores inserts from a tab that is then gone.
func (s *script) leaveUnsent(count int) {
	tab := s.open(outbox.Config{Offline: true})
	tab.insert(1, count)
	s.Advance(time.Second)
	tab.Crash()
}

func TestATabThatIsClosedAsItStartsLeavesTheWorkToTheNext(t *testing.T) {
	for delay := time.Duration(0); delay < 2*roundTrip; delay += time.Millisecond {
		s := newScript(t)
		s.leaveUnsent(3)
		closed := s.prepare(outbox.Config{})
		closed.Start()
		s.Advance(delay)
		closing, sent := closed.Ticket(), len(s.sent)
		closed.Close(closing)
		closed.wantEnd(closing, delivered, time.Second)
		closed.SetOnline(true)
		closed.Resume()
		s.Advance(time.Minute)
		wantEqual(t, "requests after the close", len(s.sent), sent)

		next := s.open(outbox.Config{})
		wantEqual(t, "the next tab's status", next.Status, outbox.Status{Ready: true, Leader: true})
		ids := map[outbox.ID]bool{}
		for _, request := range s.sent {
			ids[request.ID] = true
		}
		wantEqual(t, "ids sent", len(ids), 3)
	}
}

func TestAStoreThatCannotBeReadAtTheStartKeepsItsWrites(t *testing.T) {
	s := newScript(t)
	s.leaveUnsent(3)
	broken := s.prepare(outbox.Config{})
	broken.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method == fake.Read {
			return outbox.Tail{}, errDiskGone
		}
		return call.Run()
	}
	broken.Start()
	s.Advance(time.Minute)
	wantEqual(t, "the error names its cause", strings.Contains(broken.Fatal.Message, errDiskGone.Error()), true)
	wantEqual(t, "requests", len(s.sent), 0)

	s.open(outbox.Config{})
	wantEqual(t, "requests from the next tab", len(s.sent), 3)
}

func TestARefusalOutlastsAStoreErrorAndHoldsItsLane(t *testing.T) {
	for _, attempts := range []int{1, 2} {
		s := newScript(t)
		s.backend = answerWith(refused)
		tab := s.open(outbox.Config{MaxAttempts: attempts})
		tab.ingestList(1, 1)
		first := tab.write(fold.Update, todoID(1))
		s.Advance(roundTrip / 4)
		second := tab.write(fold.Update, todoID(1))
		s.Advance(roundTrip / 4)
		tab.failStore(errDiskGone)
		s.Advance(time.Minute)
		wantEqual(t, "requests while the store fails", len(s.sent), 1)
		wantEqual(t, "writes ended", len(tab.Done), 0)

		tab.Intercept = fake.Call.Run
		wantEqual(t, "the cause", tab.wantEnd(first, outbox.CodeRejected, time.Minute).Failure.Cause.Status, refused.Status)
		tab.wantEnd(second, outbox.CodeRejected, time.Minute)
		wantEqual(t, "requests", len(s.sent), 2*attempts)
	}
}

func TestADiscardOrResetThatCannotBeStoredDropsNothing(t *testing.T) {
	for name, drop := range map[string]func(*tab, outbox.Ticket){
		"discard": func(tab *tab, call outbox.Ticket) { tab.Discard(call, tab.onlyEntry().ID) },
		"reset":   func(tab *tab, call outbox.Ticket) { tab.Reset(call) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			tab := s.open(outbox.Config{Offline: true})
			tab.Watch(true)
			write, call := tab.insert(1, 1), tab.Ticket()
			s.Advance(time.Second)
			tab.failStore(errDiskGone)
			drop(tab, call)
			tab.wantEnd(call, outbox.CodeStorage, time.Minute)
			wantEqual(t, "rows shown", len(tab.Rows), 1)

			tab.Intercept = fake.Call.Run
			tab.SetOnline(true)
			tab.wantEnd(write, delivered, time.Minute)
		})
	}
}

func TestALeaderThatFailsToReadAFollowersWriteSendsItLater(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	leader.failStore(errDiskGone)
	write := follower.insert(1, 1)
	s.Advance(time.Second)
	wantEqual(t, "saved", follower.Saved[write], true)

	leader.Intercept = fake.Call.Run
	follower.wantEnd(write, delivered, 6*time.Second)
	wantEqual(t, "requests", len(s.sent), 1)
}

func TestARepeatedOnlineEventSendsNothingTwice(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	write := tab.insert(1, 1)
	for n := range 2 * roundTrip / time.Millisecond {
		tab.SetOnline(n%3 != 0)
		tab.Look()
		s.Advance(time.Millisecond)
	}
	tab.SetOnline(true)
	tab.wantEnd(write, delivered, time.Second)
	wantEqual(t, "requests", len(s.sent), 1)
}

func TestFlushProbesAtOnceWhereTheBrowserWronglySaysOffline(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{Offline: true, DoubtOffline: true})
	all := tab.insert(1, 3)
	s.Advance(time.Second)
	wantEqual(t, "requests", len(s.sent), 0)
	tab.Reachable = true
	tab.Flush(tab.Ticket())
	tab.wantEnd(all, delivered, 4*roundTrip)
}

func TestRetryAfterCountsForAnHourAtMost(t *testing.T) {
	for _, rows := range []int{1, 100} {
		for _, asked := range []time.Duration{time.Hour, 24 * time.Hour} {
			s := newScript(t)
			s.backend = answerWith(&outbox.Problem{Status: 503, RetryAfter: asked})
			tab := s.open(outbox.Config{})
			all := tab.insert(1, rows)
			s.Advance(time.Second)

			s.backend, s.sent = answerWith(nil), nil
			s.Advance(time.Hour - time.Second)
			wantEqual(t, "requests within the hour", len(s.sent), 0)
			tab.wantEnd(all, delivered, 2*time.Second)
		}
	}
}

func TestAKeyThatTheServerHasSeenIsKeptForARetry(t *testing.T) {
	s, tab, write := throw(t, outbox.Problem{Status: 422, Excerpt: `{"title":"Idempotency-Key is already used"}`})
	tab.wantEnd(write, outbox.CodeRejected, 0)
	tab.Retry(tab.Ticket(), tab.onlyEntry().ID)
	s.Advance(roundTrip)
	wantEqual(t, "the retry's id", s.sent[1].ID, s.sent[0].ID)
}

func todoNamed(name string) outbox.RowID { return outbox.RowID{Collection: todos, Key: fake.Key(name)} }

func tempTodo(n int) outbox.RowID { return todoNamed("temp_" + strconv.Itoa(n)) }

// assignKeys answers each insert with a row whose key has "real" in place of "temp".
func assignKeys(request outbox.Request) (reply outbox.Reply) {
	for _, flight := range request.Flights {
		var result outbox.Result
		if flight.Op == fold.Insert {
			result.StoredRow = titled(strings.Replace(flight.Key, "temp", "real", 1), "stored")
		}
		reply.Results = append(reply.Results, result)
	}
	return reply
}

// keySentFor updates a row, and returns the key under which that was sent.
func (t *tab) keySentFor(row outbox.RowID) string {
	t.wantEnd(t.write(fold.Update, row), delivered, time.Second)
	return t.script.sent[len(t.script.sent)-1].Flights[0].Key
}

func TestTheLatestTenThousandTempIDsAreRemembered(t *testing.T) {
	const limit = 10_000
	for _, batchSize := range []int{100, limit + 1} {
		s := newScript(t)
		s.backend = assignKeys
		tab := s.open(outbox.Config{Offline: true})
		tab.Handle(outbox.Handler{Collection: todos, BatchSize: batchSize})
		inserts := make([]outbox.Draft, limit+1)
		for n := range inserts {
			inserts[n] = fake.Draft(fold.Insert, tempTodo(n), fake.Row{})
		}
		all := tab.submit(inserts...)
		// No tab can send this yet, so it is still pending when the first temp id is forgotten.
		child := tab.submit(fake.Draft(fold.Insert, outbox.RowID{Collection: "notes", Key: "1"}, fake.Row{"todo": tempTodo(0).Key}))
		s.Advance(time.Second)
		tab.SetOnline(true)
		tab.wantEnd(all, delivered, time.Minute)
		s.Advance(time.Minute)

		tab.Handle(handlerOf("notes"))
		tab.wantEnd(child, delivered, time.Second)
		wantEqual(t, "the pending write's parent", fake.RowOf(s.sent[len(s.sent)-1].Flights[0].Value)["todo"], fake.Key("real_0"))
		wantEqual(t, "the oldest that is remembered", tab.keySentFor(tempTodo(1)), fake.Key("real_1"))
		wantEqual(t, "the one before it", tab.keySentFor(tempTodo(0)), tempTodo(0).Key)
	}
}

// twins returns two rows whose keys, as JSON, first differ at a byte that is counted from 1.
func twins(start string, differAt int) (first, second outbox.RowID) {
	shared := start + strings.Repeat("x", differAt-len(`"`+start)-1)
	return todoNamed(shared + "a"), todoNamed(shared + "b")
}

func TestTheFirst200BytesOfAKeyCountAsAMention(t *testing.T) {
	for differAt, sentAtOnce := range map[int]int{200: 2, 201: 1} {
		s := newScript(t)
		tab := s.open(outbox.Config{})
		parent, twin := twins("", differAt)
		tab.write(fold.Insert, parent)
		child := tab.submit(fake.Draft(fold.Insert, todoID(1), fake.Row{"parent": parent.Key}))
		stranger := tab.submit(fake.Draft(fold.Insert, todoID(2), fake.Row{"parent": twin.Key}))
		s.Advance(roundTrip / 2)
		wantEqual(t, "requests before the parent's reply", len(s.sent), sentAtOnce)
		wantEqual(t, "the child went early", s.sent[len(s.sent)-1].Flights[0].RowID == todoID(1), false)
		tab.wantEnd(child, delivered, time.Second)
		tab.wantEnd(stranger, delivered, time.Second)
	}
}

func TestAWriteNeverMovesToTheKeyOfATempIDThatStartsAlike(t *testing.T) {
	s := newScript(t)
	s.backend = assignKeys
	tab := s.open(outbox.Config{})
	first, second := twins("temp_", 201)
	for _, row := range []outbox.RowID{first, second} {
		tab.wantEnd(tab.write(fold.Insert, row), delivered, time.Second)
		wantEqual(t, "the insert's key", s.sent[len(s.sent)-1].Flights[0].Key, row.Key)
	}
}

// A long queue has its mentions indexed ahead of need, and later Entries must still join that index.
func TestADeleteInALongQueueWaitsForWhatMentionsItsRow(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{Offline: true, Concurrency: 2000})
	tab.insert(0, 1500)
	early, late := todoNamed("early parent"), todoNamed("late parent")
	var deletes []outbox.Ticket
	for n, parent := range []outbox.RowID{early, late} {
		tab.submit(fake.Draft(fold.Insert, todoID(-1-n), fake.Row{"parent": parent.Key}))
		deletes = append(deletes, tab.submit(fake.Draft(fold.Delete, parent, nil)))
		s.Advance(time.Second)
	}
	tab.SetOnline(true)
	for _, ticket := range deletes {
		tab.wantEnd(ticket, delivered, time.Minute)
	}
	sentAt := map[outbox.RowID]time.Duration{}
	for _, request := range s.sent {
		sentAt[request.Flights[0].RowID] = request.at
	}
	for n, parent := range []outbox.RowID{early, late} {
		wantBetween(t, "from the child's request to the delete's", sentAt[parent]-sentAt[todoID(-1-n)], roundTrip, time.Minute)
	}
}

func TestEachLinkOfAChainTakesOneCommit(t *testing.T) {
	const links = 20
	s := newScript(t)
	tab := s.open(outbox.Config{})
	drafts := make([]outbox.Draft, links)
	for n := range drafts {
		drafts[n] = fake.Draft(fold.Insert, todoID(n), fake.Row{})
		drafts[n].Mentions = []outbox.Mention{outbox.MentionOf(todoID(n - 1).Key)}
	}
	before := len(s.stored().Records)
	tab.wantEnd(tab.submit(drafts...), delivered, time.Second)
	wantEqual(t, "commits, with one to save and one to launch the first", len(s.stored().Records)-before, links+2)
	for n := 1; n < links; n++ {
		wantBetween(t, "the time between two links", s.sent[n].at-s.sent[n-1].at, roundTrip, 2*roundTrip)
	}
}
