package outbox_test

// Lists, replies and commits that cross on their way.

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func withCursor(report outbox.Report, at string) outbox.Report {
	report.Cursors = []outbox.Cursor{{Key: "after", Value: fake.Row{"at": at}}}
	return report
}

func TestAnUnconfirmedRowKeepsTheOtherFieldsOfAStaleList(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	leader.ingestList(1, 1)
	slow := leader.list(1, 1)
	slow.Changes[0].Row = fake.Row{"title": "listed", "owner": "set elsewhere"}
	leader.wantEnd(leader.write(fold.Update, todoID(1)), delivered, time.Second)
	leader.Ingest(slow)
	s.Advance(time.Second)
	for _, tab := range []*tab{leader, follower, s.open(outbox.Config{})} {
		wantEqual(t, "the written field", tab.titleOf(1), "1")
		wantEqual(t, "the other field", fake.RowOf(tab.Rows[todoID(1)].Row)["owner"], "set elsewhere")
	}
}

func TestAnEarlierListUndoesNoInsertThatWasListedBeforeItsReply(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	slow := tab.list(0, 0)
	write := tab.write(fold.Insert, todoID(1))
	s.Advance(roundTrip / 2)
	tab.ingestList(1, 1)
	tab.wantEnd(write, delivered, time.Second)
	tab.Ingest(slow)
	wantEqual(t, "the row", tab.titleOf(1), "listed")
}

func TestALateReplyUndoesNoWriteToItsNewKey(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	tab := s.open(outbox.Config{})
	insert := tab.write(fold.Insert, outbox.RowID{Collection: todos, Key: fake.Key("temp_1")})
	s.Advance(roundTrip)
	tab.ingestList(7, 1)
	s.backend = answerWith(nil)
	tab.wantEnd(tab.write(fold.Update, todoID(7)), delivered, time.Second)
	tab.Land(s.sent[0].Number, returning(titled("7", "as inserted"))(s.sent[0].Request))
	tab.wantEnd(insert, delivered, time.Second)
	wantEqual(t, "the row", tab.titleOf(7), "7")
}

func TestATabWithRowsThatTheStoreDroppedTrustsNoCursor(t *testing.T) {
	t.Run("that it had given up", func(t *testing.T) { wantNoCursor(t, false) })
	t.Run("that it had taken up again", func(t *testing.T) { wantNoCursor(t, true) })
}

func wantNoCursor(t *testing.T, listsAgain bool) {
	s := newScript(t)
	old := s.open(outbox.Config{Offline: true})
	old.Ingest(withCursor(old.list(0, 100), "1"))
	s.Advance(time.Second)
	old.limitRoom(110)
	old.insert(1000, 50)
	s.Advance(time.Second)

	fresh := s.open(outbox.Config{Offline: true})
	if listsAgain {
		old.Ingest(withCursor(old.list(0, 100), "1"))
		s.Advance(10 * time.Millisecond)
	}
	fresh.Ingest(withCursor(fresh.list(0, 10), "2"))
	s.Advance(100 * time.Millisecond)
	starts, cursors := 0, 0
	old.OnUpdate = func(update outbox.Update) {
		for _, collection := range update.Collections {
			if collection.Start {
				starts, cursors = starts+1, len(collection.Cursors)
			}
		}
	}
	old.Attach(todos)
	wantEqual(t, "starts, and cursors to start from", [2]int{starts, cursors}, [2]int{1, 0})
}

func TestAWriteWhoseCommitGaveNoAnswerLeavesNoTempRow(t *testing.T) {
	s := newScript(t)
	s.backend = returning(titled("7", "stored"))
	leader, follower := s.openTwo()
	follower.Intercept = func(call fake.Call) (outbox.Tail, error) {
		follower.Intercept = fake.Call.Run
		_, err := call.Run()
		wantEqual(t, "the commit's error", err, nil)
		follower.Hang()
		return outbox.Tail{}, outbox.ErrUnsure
	}
	// A snapshot that the follower has not read comes before its write.
	follower.Suspend()
	for n := range 40 {
		leader.tell(titled("1", strconv.Itoa(n)))
		s.Advance(10 * time.Millisecond)
	}
	s.Advance(10 * time.Second)
	wantEqual(t, "the first record's page", s.stored().Records[0].Page, 1)
	write := follower.write(fold.Insert, outbox.RowID{Collection: todos, Key: fake.Key("temp_1")})
	s.Advance(roundTrip)
	leader.Look()
	s.Advance(5 * roundTrip)
	follower.Resume()
	follower.Wake()
	follower.wantEnd(write, delivered, time.Second)
	_, shown := follower.Rows[outbox.RowID{Collection: todos, Key: fake.Key("temp_1")}]
	wantEqual(t, "whether the temp row is shown", shown, false)
}

func TestANewLeaderSendsNoFlightThatWentToTheTailUnseen(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	leader, follower := s.openTwo()
	leader.Watch(true)
	for n := range 2 {
		draft := fake.Draft(fold.Insert, todoID(n), fake.Row{})
		draft.Lane = "ordered"
		leader.submit(draft)
		s.Advance(roundTrip)
	}

	s.DropsMessage = func() bool { return true }
	leader.Land(s.sent[0].Number, outbox.Reply{Problem: &outbox.Problem{Name: "TypeError", Message: "a bug"}})
	s.Advance(roundTrip)
	for id, entry := range leader.Entries {
		if entry.Failed {
			leader.wantEnd(leader.retry(id), delivered, time.Second)
		}
	}
	s.sent, s.backend = nil, answerWith(nil)
	leader.Crash()
	s.Advance(time.Second)
	wantEqual(t, "pending", follower.Status.Pending, 0)
	wantEqual(t, "the keys sent", [2]string{s.sent[0].Flights[0].Key, s.sent[1].Flights[0].Key}, [2]string{"1", "0"})
}

func (t *tab) retry(id outbox.ID) outbox.Ticket {
	ticket := t.Ticket()
	t.Retry(ticket, id)
	return ticket
}

// push gives the tab changes from a source that cannot refetch, with its cursor.
func (t *tab) push(at string, rows ...outbox.StoredRow) {
	report := outbox.Report{Collection: todos, Pushed: true, AsOf: t.Position, AskedAt: t.script.Now()}
	for _, row := range rows {
		report.Changes = append(report.Changes, outbox.SourceChange{StoredRow: row})
	}
	t.Ingest(withCursor(report, at))
}

func (s *script) reload(user string) *tab {
	s.Advance(time.Second)
	return s.open(outbox.Config{User: user})
}

func TestAChangePushedJustBeforeTheReplyIsKept(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	tab := s.open(outbox.Config{})
	write := tab.write(fold.Insert, todoID(1))
	s.Advance(roundTrip)
	tab.push("1", titled("1", "echo"))
	s.Advance(roundTrip)
	tab.push("2", titled("1", "final"))
	s.Advance(time.Millisecond)
	tab.Land(s.sent[0].Number, outbox.Reply{})
	tab.wantEnd(write, delivered, time.Second)
	wantEqual(t, "the row after a reload", s.reload("").titleOf(1), "final")
}

func TestAFirstListIsStoredOnce(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	list := tab.list(0, 10)
	rows := list
	rows.Full = false
	tab.Ingest(rows)
	tab.Ingest(list)
	s.Advance(time.Second)
	_, values := sizeOf(s.stored().Records)
	wantEqual(t, "values", values, 10)
}

func TestASlowFirstListKeepsALaterChange(t *testing.T) {
	s := newScript(t)
	s.backend = returning(titled("1", "reply"))
	tab := s.open(outbox.Config{})
	slow := tab.list(1, 2)
	tab.wantEnd(tab.write(fold.Insert, todoID(1)), delivered, time.Second)
	s.Advance(roundTrip)
	tab.push("1", titled("1", "newer"))
	tab.Ingest(slow)
	wantEqual(t, "the row after a reload", s.reload("").titleOf(1), "newer")
}

func TestAFirstListKeepsDeletesThatItHasForgotten(t *testing.T) {
	const rows = 5000 // more than the Replica keeps tombstones for
	s := newScript(t)
	tab := s.open(outbox.Config{})
	earlier, gone := tab.list(0, rows), make([]outbox.StoredRow, rows)
	earlier.Full = false
	tab.Ingest(earlier)
	s.Advance(time.Minute)
	for n := range gone {
		gone[n].Key = todoID(n).Key
	}
	tab.push("1", gone...)
	tab.ingestList(rows, 1)
	wantEqual(t, "rows after a reload", len(s.reload("").Rows), 1)
}

func TestAChangeReportedDuringTheCheckOfAnEarlierOneIsNotStoredWithIt(t *testing.T) {
	stamped := func(title, version string) outbox.StoredRow {
		return outbox.StoredRow{Key: "1", Row: fake.Row{"title": title}, Version: version}
	}
	s := newScript(t)
	s.backend = returning(stamped("reply", "2"))
	ann := s.open(outbox.Config{User: "ann"})
	slow := outbox.Report{Collection: todos, AsOf: ann.Position, AskedAt: s.Now(), Changes: []outbox.SourceChange{{StoredRow: stamped("ann's", "3")}}}
	ann.wantEnd(ann.write(fold.Insert, todoID(1)), delivered, time.Second)
	ann.Intercept = func(call fake.Call) (outbox.Tail, error) {
		ann.Intercept = fake.Call.Run
		defer func() {
			wantEqual(t, "the claim's error", s.Stores.Open("bob").Claim(), nil)
			ann.tell(stamped("bob's", "9"))
		}()
		return call.Run()
	}
	ann.Ingest(slow)
	wantEqual(t, "the row after a reload", s.reload("ann").titleOf(1), "ann's")
}

func TestANewerChangeOutlastsADeliveryAndAnOlderChangeThatAreReadAfterIt(t *testing.T) {
	s := newScript(t)
	s.DropsMessage = func() bool { return true }
	s.backend = returning(titled("1", "reply"))
	leader, follower := s.openTwo()
	leader.wantEnd(leader.write(fold.Insert, todoID(1)), delivered, time.Second)
	leader.tell(titled("1", "older"))
	s.Advance(100 * time.Millisecond)
	follower.tell(titled("1", "newer"))
	s.Advance(100 * time.Millisecond)
	wantEqual(t, "the follower's row", follower.titleOf(1), "newer")
}

func TestARowFirstListedJustBeforeItsUpdateLandsKeepsTheUpdate(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	leader, follower := s.openTwo()
	write := leader.write(fold.Update, todoID(1))
	s.Advance(roundTrip)
	leader.Land(s.sent[0].Number, outbox.Reply{})
	leader.tell(titled("1", "before the update"))
	leader.wantEnd(write, delivered, time.Second)
	for _, tab := range []*tab{s.reload(""), leader, follower} {
		wantEqual(t, "the row", tab.titleOf(1), "1")
	}
}

func TestASourceStartsAgainAfterASnapshotThatHeldNoRows(t *testing.T) {
	s := newScript(t)
	writer, sleeper := s.openTwo()
	writer.Ingest(withCursor(writer.list(0, 10), "1"))
	s.Advance(time.Second)
	sleeper.Suspend()
	writer.wantEnd(writer.submit(fake.Draft(fold.Delete, todoID(0), nil)), delivered, time.Second)
	writer.limitRoom(5)
	writer.wantEnd(writer.insert(100, 50), outbox.CodeQuota, time.Second)

	var restarts []int
	sleeper.OnUpdate = func(update outbox.Update) {
		for _, collection := range update.Collections {
			if collection.Start {
				restarts = append(restarts, len(collection.Cursors))
			}
		}
	}
	sleeper.Resume()
	s.Advance(time.Second)
	wantEqual(t, "whether it started once, with no cursor", slices.Equal(restarts, []int{0}), true)
}
