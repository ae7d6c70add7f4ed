package outbox_test

// The stored copies.

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func TestAnUnchangedListStoresNothing(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	tab.ingestList(0, 10)
	s.Advance(time.Second)
	records := len(s.stored().Records)
	tab.ingestList(0, 10)
	s.Advance(time.Second)
	wantEqual(t, "records", len(s.stored().Records), records)
}

func TestRowsFetchedAsAnotherUserAreTakenBack(t *testing.T) {
	s := newScript(t)
	s.DropsMessage = func() bool { return true }
	ann := s.open(outbox.Config{User: "ann"})
	s.open(outbox.Config{User: "bob"})
	ann.tell(titled("1", "bob's"))
	ann.Claim(ann.Ticket()) // so ann is back by the time the log is read again
	s.Advance(time.Second)
	wantEqual(t, "rows shown", len(ann.Rows), 0)
	wantEqual(t, "rows after a reload", len(s.open(outbox.Config{User: "ann"}).Rows), 0)
}

func withCursor(report outbox.Report, at string) outbox.Report {
	report.Cursors = []outbox.Cursor{{Key: "after", Value: fake.Row{"at": at}}}
	return report
}

// cursor returns the one that the tab's source last started from.
func (t *tab) cursor() string {
	for _, news := range slices.Backward(t.news) {
		if news.Start && news.Cursors != nil {
			return fake.RowOf(news.Cursors[0].Value)["at"]
		} else if news.Start {
			break
		}
	}
	return ""
}

// watchValues counts the Values in the Parts that the tab stores from now on.
func (t *tab) watchValues() (stored *int) {
	stored = new(int)
	t.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method == fake.Append {
			_, values := sizeOf(asRecords(call.Records[0].Parts))
			*stored += values
		}
		return call.Run()
	}
	return stored
}

func TestAChangeThatEveryTabHearsIsStoredByItself(t *testing.T) {
	s := newScript(t)
	leader, follower := s.openTwo()
	for _, tab := range []*tab{leader, follower} {
		tab.ingestList(0, 3000)
		s.Advance(time.Second)
	}
	first, second := leader.watchValues(), follower.watchValues()
	for n := range 10 {
		leader.tell(titled("1", strconv.Itoa(n)))
		follower.tell(titled("1", strconv.Itoa(n)))
		s.Advance(time.Second)
	}
	wantBetween(t, "rows written", *first+*second, 10, 20)
	_, values := sizeOf(s.contents())
	wantEqual(t, "rows stored", values, 3010)
	wantEqual(t, "the row after a reload", s.reload("").titleOf(1), "9")
}

func TestACopyHasTheRowsAndTheCursorOfOneSource(t *testing.T) {
	s := newScript(t)
	quick, slow := s.openTwo()
	for _, tab := range []*tab{quick, slow} {
		tab.Ingest(withCursor(tab.list(0, 10), "1"))
	}
	pushed := outbox.Report{Source: todos, Kind: outbox.Pushed, Changes: []outbox.StoredRow{titled("1", "second"), titled("2", "third")}}
	quick.Ingest(withCursor(pushed, "3"))
	s.Advance(time.Second)
	pushed.Changes = pushed.Changes[:1]
	slow.Ingest(withCursor(pushed, "2"))
	reloaded := s.reload("")
	wantEqual(t, "the cursor and the rows", [3]string{reloaded.cursor(), reloaded.titleOf(1), reloaded.titleOf(2)}, [3]string{"2", "second", "listed"})
}

func TestACopyNeverGoesBackToBeforeADelivery(t *testing.T) {
	s := newScript(t)
	s.DropsMessage = func() bool { return true }
	leader, follower := s.openTwo()
	slow := follower.list(0, 1)
	leader.wantEnd(leader.write(fold.Insert, todoID(1)), delivered, time.Second)
	leader.ingestList(0, 2)
	s.Advance(100 * time.Millisecond)
	follower.Ingest(slow)
	leader.insert(100, 50)
	s.Advance(time.Minute)
	wantEqual(t, "rows after a reload", len(s.reload("").Rows), 52)
}

func TestAChangeReportedDuringTheCheckOfAnEarlierOneIsNotStoredWithIt(t *testing.T) {
	s := newScript(t)
	ann := s.open(outbox.Config{User: "ann"})
	ann.Intercept = func(call fake.Call) (outbox.Tail, error) {
		ann.Intercept = fake.Call.Run
		defer func() {
			wantEqual(t, "the claim's error", s.Stores.Open("bob").Claim(), nil)
			ann.tell(titled("1", "bob's"))
		}()
		return call.Run()
	}
	ann.tell(titled("1", "ann's"))
	wantEqual(t, "the row after a reload", s.reload("ann").titleOf(1), "ann's")
}

func TestATabThatSleptThroughADeliveryGetsItFromTheCopyAndReadsAgain(t *testing.T) {
	s := newScript(t)
	writer, sleeper := s.openTwo()
	sleeper.ingestList(0, 10)
	s.Advance(time.Second)
	sleeper.Suspend()
	writer.wantEnd(writer.insert(10, 50), delivered, time.Second)
	writer.ingestList(0, 60)
	s.Advance(time.Minute)
	sleeper.Resume()
	s.Advance(time.Second)
	wantEqual(t, "rows and starts", [2]int{len(sleeper.Rows), sleeper.starts()}, [2]int{60, 2})
}

func TestASleeperKeepsItsRowsButNoCursorIfTheCopyWasDropped(t *testing.T) {
	s := newScript(t)
	writer, sleeper := s.openTwo()
	sleeper.Ingest(withCursor(sleeper.list(0, 10), "1"))
	s.Advance(time.Second)
	sleeper.Suspend()
	writer.wantEnd(writer.write(fold.Delete, todoID(0)), delivered, time.Second)
	writer.limitRoom(5)
	writer.wantEnd(writer.insert(100, 50), outbox.CodeQuota, time.Second)
	sleeper.Resume()
	s.Advance(time.Second)
	wantEqual(t, "rows, starts and cursor", [3]any{len(sleeper.Rows), sleeper.starts(), sleeper.cursor()}, [3]any{10, 2, ""})
}

func TestDeliveriesGoIntoACopyThatNoSourceRenews(t *testing.T) {
	s := newScript(t)
	tab := s.open(outbox.Config{})
	tab.ingestList(0, 1)
	s.Advance(time.Second)
	tab.Detach(todos)
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: 500})
	tab.wantEnd(tab.insert(1, 2500), delivered, time.Minute)
	s.Advance(time.Minute)
	_, values := sizeOf(s.stored().Records)
	wantEqual(t, "values in the log", values, 0)
	wantEqual(t, "rows after a reload", len(s.reload("").Rows), 2501)
}

var onDemand = outbox.Source{Collection: todos, OnDemand: true, Refetches: true, CatchesUp: true}

// visit has the tab list a subset of one row, and let it go.
func (t *tab) visit(n int) {
	report := t.list(n, 1)
	report.Subset = strconv.Itoa(n)
	t.Want(todos, report.Subset, false)
	t.Ingest(report)
	t.script.Advance(20 * time.Millisecond)
	t.Unwant(todos, report.Subset)
	t.Ingest(outbox.Report{Source: todos, Kind: outbox.Unloaded, Changes: []outbox.StoredRow{{Key: report.Subset}}})
}

func TestTheLatest200SubsetsAreKeptAndEachLoadsByItself(t *testing.T) {
	s := newScript(t)
	tab := s.openWith(onDemand)
	for n := range 1000 {
		if tab.visit(n); n%199 == 0 {
			tab.visit(0)
		}
	}
	s.Advance(time.Minute)
	_, values := sizeOf(s.contents())
	wantEqual(t, "rows stored", values, 400)

	reloaded := s.openWith(onDemand)
	for n, want := range map[int]int{0: 1, 1: 0, 800: 1} {
		reloaded.Want(todos, strconv.Itoa(n), false)
		s.Advance(time.Second)
		wantEqual(t, "rows shown", len(reloaded.Rows), want)
		reloaded.Unwant(todos, strconv.Itoa(n))
	}
}

func TestOtherSubsetsStandInOnlyDuringAnOutage(t *testing.T) {
	for problem, want := range map[*outbox.Problem]int{unreachable: 2, refused: 0} {
		s := newScript(t)
		tab := s.openWith(onDemand)
		tab.visit(1)
		tab.visit(2)
		tab.Want(todos, "all", false)
		s.Advance(time.Minute)
		isAnswered := func(u outbox.CollectionUpdate) bool {
			return slices.Contains(slices.Concat(u.Released, u.Refused), "all")
		}
		wantEqual(t, "rows and answers while the source may answer", [2]int{len(tab.Rows), tab.count(isAnswered)}, [2]int{})

		tab.SourceFailed(outbox.SourceFailure{Source: todos, Subset: "all", Problem: *problem})
		s.Advance(100 * time.Millisecond)
		last := tab.news[len(tab.news)-1]
		wantEqual(t, "rows, and whether it is refused", [2]any{len(tab.Rows), last.Refused != nil}, [2]any{want, want == 0})
		wantEqual(t, "answers", tab.count(isAnswered), 1)
	}
}

func TestAHealthySubsetDoesNotEndAFailingOnesBackOff(t *testing.T) {
	s := newScript(t)
	tab := s.openWith(onDemand)
	tab.Want(todos, "1", false)
	tab.Want(todos, "down", false)
	for answered := 0; s.Elapsed() < 10*time.Minute; s.Advance(100 * time.Millisecond) {
		if answered < tab.starts() {
			answered++
			report := tab.list(1, 1)
			report.Subset = "1"
			tab.Ingest(report)
			tab.SourceFailed(outbox.SourceFailure{Source: todos, Subset: "down", Problem: *unreachable, Restart: true})
		}
	}
	wantBetween(t, "starts", tab.starts(), 20, 35)
}

func TestAPushToASubsetStoresOnlyThatRow(t *testing.T) {
	s := newScript(t)
	tab := s.openWith(outbox.Source{Collection: todos, OnDemand: true})
	tab.Want(todos, "all", false)
	report := tab.list(0, 100)
	report.Subset = "all"
	tab.Ingest(report)
	s.Advance(time.Second)
	stored := tab.watchValues()
	tab.tell(titled("1", "changed"), titled("100", "new"), outbox.StoredRow{Key: "2"})
	s.Advance(time.Minute)
	wantEqual(t, "rows written", *stored, 2)

	reloaded := s.openWith(onDemand)
	reloaded.Want(todos, "all", false)
	s.Advance(time.Second)
	wantEqual(t, "rows", [4]any{len(reloaded.Rows), reloaded.titleOf(1), reloaded.titleOf(2), reloaded.titleOf(100)}, [4]any{100, "changed", "", "new"})
}
