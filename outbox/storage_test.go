package outbox_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func TestWritesPastTheLimitAreRefusedAtOnce(t *testing.T) {
	s := newScript(t)
	tab := s.prepare(outbox.Config{Offline: true})
	tab.Detach(todos)
	tab.Start()
	tab.insert(0, outbox.EntryLimit-1)
	tab.wantEnd(tab.insert(-2, 2), outbox.CodeLimit, 0)
	tab.insert(-1, 1)
	s.Advance(time.Second)
	wantEqual(t, "pending", tab.Status.Pending, 250_000)
	tab.wantEnd(tab.insert(-2, 1), outbox.CodeLimit, 0)
}

func TestTheStoreShrinksBackToItsReplica(t *testing.T) {
	const rows, writes = 100, 100_000
	s := newScript(t)
	tab := s.open(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: rows})
	tab.ingestList(0, rows)
	s.Advance(10 * time.Second)
	replicaBytes, _ := sizeOf(s.contents())

	drafts := make([]outbox.Draft, rows)
	for n := range drafts {
		drafts[n] = fake.Draft(fold.Update, todoID(n), fake.Row{"done": "yes"})
	}
	for range writes / rows {
		s.sent = nil
		tab.wantEnd(tab.submit(drafts...), delivered, time.Second)
	}
	_, values := sizeOf(s.contents())
	wantBetween(t, "values while the log is never quiet", values, rows, writes*3/2)

	tab.ingestList(0, rows)
	s.Advance(10 * time.Second)
	bytes, values := sizeOf(s.contents())
	wantEqual(t, "values", values, rows)
	wantBetween(t, "bytes", bytes, 1, replicaBytes+200)
}

// limitRoom makes the store hold at most so many Values.
func (t *tab) limitRoom(room int) {
	t.Intercept = func(call fake.Call) (outbox.Tail, error) {
		_, needed := sizeOf(call.Records)
		if call.Method == fake.Append {
			_, used := sizeOf(slices.Concat(t.script.contents(), asRecords(call.Records[0].Parts)))
			needed += used
		}
		if needed > room {
			return outbox.Tail{}, outbox.ErrQuota
		}
		return call.Run()
	}
}

func TestTheReplicaGivesWayToAWrite(t *testing.T) {
	for name, wait := range map[string]time.Duration{"in the log": time.Second, "in a snapshot": time.Minute} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			tab := s.open(outbox.Config{Offline: true})
			tab.ingestList(100, 100)
			tab.ingestList(0, 100)
			s.Advance(wait)
			tab.limitRoom(110)

			write := tab.insert(1000, 50)
			s.Advance(time.Minute)
			wantEqual(t, "saved", tab.Saved[write], true)
			wantEqual(t, "rows still shown", len(tab.Rows), 150)
			wantEqual(t, "rows after a reload", len(s.open(outbox.Config{Offline: true}).Rows), 50)
		})
	}
}

func TestOnlyTheWriteThatDoesNotFitIsRolledBack(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{Offline: true})
	tab.limitRoom(10)
	var before, large, dependent, after outbox.Ticket
	tab.Batch(func() {
		before, large = tab.insert(1, 2), tab.insert(100, 50)
		dependent, after = tab.write(fold.Update, todoID(100)), tab.insert(3, 2)
	})
	tab.wantEnd(large, outbox.CodeQuota, time.Second)
	tab.wantEnd(dependent, outbox.CodeDependency, time.Second)
	wantEqual(t, "rows shown", len(tab.Rows), 4)

	tab.SetOnline(true)
	tab.wantEnd(before, delivered, time.Second)
	tab.wantEnd(after, delivered, time.Second)
	wantEqual(t, "requests", len(s.sent), 4)
}

func TestAFullStoreStillDrains(t *testing.T) {
	s := newScript(t)
	s.backend = func(request outbox.Request) outbox.Reply {
		flight := request.Flights[0]
		return outbox.Reply{Results: []outbox.Result{{StoredRow: outbox.StoredRow{Key: flight.Key, Row: flight.Value}}}}
	}
	tab := s.open(outbox.Config{Offline: true})
	tab.limitRoom(50)
	all := tab.insert(1, 50)
	tab.wantEnd(tab.insert(100, 1), outbox.CodeQuota, time.Second)

	tab.SetOnline(true)
	tab.wantEnd(all, delivered, time.Minute)
	wantEqual(t, "requests", len(s.sent), 50)
}

func TestAResetMayComeAtAnyPointInTheSearchForRoom(t *testing.T) {
	for delay := time.Duration(0); delay < 20*time.Millisecond; delay += time.Millisecond {
		s := newScript(t)
		tab := s.open(outbox.Config{Offline: true})
		tab.limitRoom(0)
		write, reset := tab.insert(1, 1), tab.Ticket()
		s.Advance(delay)
		tab.Reset(reset)
		tab.wantEnd(reset, delivered, time.Second)
		wantEqual(t, "the write failed", tab.Done[write].Failure != nil, true)
	}
}

func (t *tab) failStore(err error) {
	t.Intercept = func(fake.Call) (outbox.Tail, error) { return outbox.Tail{}, err }
}

func TestAStoreErrorIsNeverTheServersRefusal(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	sent := tab.insert(1, 1)
	s.Advance(roundTrip / 2)
	tab.failStore(errors.New("the disk is gone"))
	tab.wantEnd(tab.insert(2, 1), outbox.CodeStorage, time.Second)
	s.Advance(time.Minute)
	wantEqual(t, "status", tab.Status, outbox.Status{Ready: true, Leader: true, Blocked: outbox.BlockedStorage, InFlight: 1})

	tab.Intercept = fake.Call.Run
	tab.wantEnd(sent, delivered, 6*time.Second)
	wantEqual(t, "requests", len(s.sent), 1)
}

func TestAStoreThatCannotOpenEndsTheTab(t *testing.T) {
	for code, err := range map[outbox.Code]error{
		outbox.CodeStorage:     errors.New("blocked"),
		outbox.CodeUnsupported: fmt.Errorf("%w here", outbox.ErrUnsupported),
	} {
		tab := newScript(t).prepare(outbox.Config{})
		tab.failStore(err)
		early := tab.insert(1, 1)
		tab.Start()
		tab.wantEnd(early, code, time.Second)
		tab.wantEnd(tab.insert(2, 1), code, 0)
		wantEqual(t, "the fatal code", tab.Fatal.Code, code)
	}
}

func TestASlowStoreStillDrains(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	s.Latency = func() time.Duration { return 2 * time.Second }
	tab.wantEnd(tab.insert(1, 3), delivered, time.Minute)
}

// damageNext has the next record that a tab appends come back changed.
func (t *tab) damageNext(damage func(head []byte)) {
	t.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method == fake.Append {
			t.Intercept = fake.Call.Run
			damage(call.Records[0].Head)
		}
		return call.Run()
	}
}

func zeroOut(head []byte) { clear(head) }

func TestADamagedRecordFailsOnlyWhatItHolds(t *testing.T) {
	s := newScript(t)
	writer := s.open(outbox.Config{Offline: true})
	var tickets [3]outbox.Ticket
	for n := range tickets {
		if n == 1 {
			writer.damageNext(zeroOut)
		}
		tickets[n] = writer.insert(n, 1)
		s.Advance(time.Second)
	}

	reader := s.open(outbox.Config{Offline: true})
	writer.wantEnd(tickets[1], outbox.CodeLost, time.Second)
	writer.SetOnline(true)
	writer.wantEnd(tickets[0], delivered, time.Second)
	writer.wantEnd(tickets[2], delivered, time.Second)
	wantEqual(t, "requests", len(s.sent), 2)

	reader.Watch(true)
	s.Advance(time.Minute)
	wantEqual(t, "the Entry's code", reader.onlyEntry().Failure.Code, outbox.CodeStorage)
	retry, discard := reader.Ticket(), reader.Ticket()
	reader.Retry(retry, reader.onlyEntry().ID)
	reader.wantEnd(retry, outbox.CodeInvalid, time.Second)
	reader.Discard(discard, reader.onlyEntry().ID)
	reader.wantEnd(discard, delivered, time.Second)
	wantEqual(t, "failed after a reload", s.open(outbox.Config{}).Status.Failed, 0)
}

func TestDamagedRowsCostOnlyAFetch(t *testing.T) {
	s := newScript(t)
	writer := s.open(outbox.Config{Offline: true})
	writer.damageNext(func(head []byte) { head[len(head)-1] = 0xff })
	writer.ingestList(1, 10)
	s.Advance(time.Second)
	writer.insert(100, 1)
	s.Advance(time.Second)
	writer.Crash()

	reader := s.open(outbox.Config{Offline: true})
	wantEqual(t, "status", reader.Status, outbox.Status{Ready: true, Leader: true, Blocked: outbox.BlockedOffline, Pending: 1})
	wantEqual(t, "rows shown", len(reader.Rows), 1)
}

func TestAStoreOfANewerReleaseIsLeftAlone(t *testing.T) {
	s := newScript(t)
	writer := s.open(outbox.Config{Offline: true})
	writer.damageNext(func(head []byte) { head[2] = outbox.Format + 1 })
	writer.insert(1, 1)
	s.Advance(time.Second)
	writer.Crash()
	records := len(s.stored().Records)

	reader := s.open(outbox.Config{})
	reader.wantEnd(reader.insert(2, 1), outbox.CodeVersion, time.Minute)
	s.Advance(time.Minute)
	wantEqual(t, "records", len(s.stored().Records), records)
}

func TestATabThatSleptThroughACompactionLearnsEachOutcome(t *testing.T) {
	s := newScript(t)
	s.backend = func(request outbox.Request) (reply outbox.Reply) {
		if request.Flights[0].Op != fold.Insert {
			reply.Problem = refused
		}
		return reply
	}
	leader, sleeper := s.open(outbox.Config{Offline: true}), s.open(outbox.Config{Offline: true})
	leader.Watch(true)
	dropped := sleeper.insert(1, 1)
	s.Advance(time.Second)
	unwanted := leader.onlyEntry().ID
	accepted, turnedDown := sleeper.insert(100, 50), sleeper.write(fold.Update, todoID(2))
	s.Advance(time.Second)
	sleeper.Hang()

	leader.Discard(leader.Ticket(), unwanted)
	s.Advance(time.Second)
	leader.SetOnline(true)
	s.Advance(time.Hour)
	wantEqual(t, "the first record's page", s.stored().Records[0].Page, 1)

	sleeper.Wake()
	sleeper.wantEnd(accepted, delivered, time.Second)
	sleeper.wantEnd(turnedDown, outbox.CodeRejected, 0)
	sleeper.wantEnd(dropped, outbox.CodeDiscarded, 0)
}

func TestOneLargeTransactionIsRewrittenAsPages(t *testing.T) {
	const writes = 10_000
	s := newScript(t)
	tab := s.open(outbox.Config{Offline: true})
	tab.insert(0, writes)
	s.Advance(time.Second)
	wantEqual(t, "rows after a reload", len(s.open(outbox.Config{Offline: true}).Rows), writes)

	s.Advance(10 * time.Second)
	for _, record := range s.stored().Records {
		wantBetween(t, "values in a record", len(record.Values), 0, 1000)
	}
	wantEqual(t, "rows after a reload", len(s.open(outbox.Config{Offline: true}).Rows), writes)
}

// SQLite's store writes a value out each time that it occurs.
func TestManyEditsOfARowStoreTheConfirmedRowOnce(t *testing.T) {
	s := newScript(t)
	page := s.open(outbox.Config{Offline: true})
	page.ingestList(0, 2)
	s.Advance(time.Second)
	_, before := sizeOf(s.contents())
	page.Batch(func() {
		for n := range 20 {
			page.write(fold.Update, todoID(n%2))
		}
	})
	s.Advance(time.Second)
	_, after := sizeOf(s.contents())
	wantEqual(t, "values stored", after-before, 20+2)
}

func TestATabThatSleptThroughTooManyDiscardsIsNotToldOfADelivery(t *testing.T) {
	for later, want := range map[int]outbox.Code{999: outbox.CodeDiscarded, 1000: outbox.CodeLost} {
		s := newScript(t)
		leader := s.open(outbox.Config{Offline: true})
		sleeper := s.open(leader.Config)
		leader.Watch(true)
		write := sleeper.insert(0, 1)
		s.Advance(time.Second)
		sleeper.Hang()
		leader.Discard(leader.Ticket(), leader.onlyEntry().ID)
		leader.insert(1, later)
		s.Advance(time.Second)
		leader.Discard(leader.Ticket(), slices.Collect(maps.Keys(leader.Entries))...)
		s.Advance(time.Minute)
		sleeper.Wake()
		sleeper.wantEnd(write, want, time.Second)
	}
}
