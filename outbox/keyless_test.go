package outbox_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// newKeylessScript has a backend whose replies hold no row, and a source that has the rows under these keys.
func newKeylessScript(t *testing.T, keys ...string) *script {
	s := newScript(t)
	s.finding, s.keysFound = outbox.FoundGone, keys
	return s
}

// insertKeyless delivers the insert of a temp todo, and returns its id.
func (t *tab) insertKeyless(n int) outbox.RowID {
	t.wantEnd(t.write(fold.Insert, tempTodo(n)), delivered, time.Second)
	return tempTodo(n)
}

func childOf(parent outbox.RowID, n int) outbox.Draft {
	return fake.Draft(fold.Insert, todoID(n), fake.Row{"parent": parent.Key})
}

func (s *script) lastSent() outbox.FlightView { return s.sent[len(s.sent)-1].Flights[0] }

func (s *script) wantTempIDsOnlyInTheirInserts() {
	s.Helper()
	for _, request := range s.sent {
		for _, f := range request.Flights {
			isOwn := f.Op == fold.Insert && strings.Contains(f.Key, "temp_") || f.Inserted != nil
			if text := fmt.Sprint(f); !isOwn && strings.Contains(text, "temp_") {
				s.Fatalf("a temp id was sent in %s", text)
			}
		}
	}
}

func TestWhatNeedsAKeylessRowGoesWithTheKeyThatTheSourceShows(t *testing.T) {
	for _, batchSize := range []int{0, 10} {
		s := newKeylessScript(t, "77")
		tab := s.open(outbox.Config{})
		tab.Handle(outbox.Handler{Collection: todos, Insert: true, Update: true, Delete: true, BatchSize: batchSize, Checks: true})
		parent := tempTodo(1)
		tab.write(fold.Insert, parent)
		s.Until(time.Second, func() bool { return len(s.sent) > 0 })
		update := fake.Draft(fold.Update, parent, fake.Row{"title": "renamed"})
		update.Metadata = fake.Row{"about": parent.Key}
		// The last could fold onto the one before it, which needs no key.
		adopt := fake.Draft(fold.Update, todoID(3), fake.Row{"parent": parent.Key})
		queued := tab.submit(update, childOf(parent, 2), fake.Draft(fold.Insert, todoID(3), fake.Row{}), adopt)

		tab.wantEnd(queued, delivered, time.Second)
		wantEqual(t, "the key of a late write", tab.keySentFor(todoID(77)), "77")
		s.wantTempIDsOnlyInTheirInserts()
		wantEqual(t, "Checks", len(s.checks), 1)
		wantEqual(t, "the Check is keyless", s.checks[0].Keyless, true)
		wantEqual(t, "the Check's fields", fake.RowOf(s.checks[0].Row)["title"], parent.Key)
		wantEqual(t, "the key of a late write to the temp id", tab.keySentFor(parent), "77")
	}
}

func TestAKeylessRowThatNothingNeedsCostsNoCheck(t *testing.T) {
	s := newKeylessScript(t)
	s.open(outbox.Config{}).insertKeyless(1)
	s.Advance(time.Minute)
	wantEqual(t, "Checks", len(s.checks), 0)
}

func TestATempIDIsSentOnceTheServerIsKnownToHaveKeptIt(t *testing.T) {
	s := newKeylessScript(t)
	s.finding = outbox.FoundDifferent
	tab := s.open(outbox.Config{})
	row := tab.insertKeyless(1)
	for range 2 {
		wantEqual(t, "the key", tab.keySentFor(row), row.Key)
		wantEqual(t, "Checks", len(s.checks), 1)
	}
}

func TestWithNoKeyToBeFoundTheDependentsFailAsOneGroup(t *testing.T) {
	for _, keys := range [][]string{nil, {"77", "78"}} {
		s := newKeylessScript(t, keys...)
		tab := s.open(outbox.Config{})
		tab.Watch(true)
		row := tab.insertKeyless(1)
		done := tab.wantEnd(tab.submit(childOf(row, 2), childOf(row, 3)), outbox.CodeDependency, time.Second)
		wantEqual(t, "it says why", strings.Contains(done.Failure.Message, "reply had no key"), true)
		s.Advance(time.Second)
		wantEqual(t, "failed Entries", len(tab.Entries), 2)

		s.keysFound = []string{"77"}
		for id := range tab.Entries {
			tab.Retry(tab.Ticket(), id)
			break
		}
		s.Advance(time.Second)
		wantEqual(t, "Entries after a retry of one", len(tab.Entries), 0)
		s.wantTempIDsOnlyInTheirInserts()
	}
}

func TestAKeyThatStandsForAnotherTempIDOfTheCollectionIsPassedOver(t *testing.T) {
	s := newKeylessScript(t, "77")
	tab := s.open(outbox.Config{})
	tab.Handle(handlerOf("notes"))
	wantEqual(t, "the first todo's key", tab.keySentFor(tab.insertKeyless(1)), "77")
	note := outbox.RowID{Collection: "notes", Key: fake.Key("temp_note")}
	tab.wantEnd(tab.write(fold.Insert, note), delivered, time.Second)
	wantEqual(t, "the note's key", tab.keySentFor(note), "77")
	s.keysFound = []string{"77", "78"}
	wantEqual(t, "the second todo's key", tab.keySentFor(tab.insertKeyless(2)), "78")
}

func TestAnOutageOnlyDelaysTheSearchForAKey(t *testing.T) {
	for _, finding := range []outbox.Finding{outbox.FoundUnknown, ""} {
		s := newKeylessScript(t, "77")
		s.finding = finding
		tab := s.open(outbox.Config{})
		child := tab.submit(childOf(tab.insertKeyless(1), 2))
		s.Advance(10 * time.Minute)
		wantBetween(t, "Checks", len(s.checks), 5, 40)
		wantEqual(t, "a bystander's key", tab.keySentFor(todoID(9)), "9")

		tab.SetOnline(false)
		asked := len(s.checks)
		s.Advance(10 * time.Minute)
		wantEqual(t, "Checks while offline", len(s.checks), asked)
		s.finding = outbox.FoundGone
		tab.SetOnline(true)
		tab.wantEnd(child, delivered, 200*time.Millisecond)
		s.wantTempIDsOnlyInTheirInserts()
	}
}

func TestAHandlerWithoutChecksFindsNoKey(t *testing.T) {
	s := newKeylessScript(t, "77")
	tab := s.open(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, Insert: true, Update: true})
	tab.wantEnd(tab.write(fold.Update, tab.insertKeyless(1)), outbox.CodeDependency, time.Second)
	wantEqual(t, "Checks", len(s.checks), 0)
}

func actionInserting(row outbox.RowID) outbox.Draft {
	draft := fake.Draft(fold.Insert, row, fake.Row{"title": "made"})
	draft.Action, draft.Payload = "make", fake.Row{}
	return draft
}

func TestAnActionsTempRowGetsItsKeyFromTheReplyOrTheSource(t *testing.T) {
	for replied, want := range map[string]string{"55": "55", "": "77"} {
		s := newKeylessScript(t, "77")
		s.backend = func(outbox.Request) outbox.Reply {
			return outbox.Reply{Results: []outbox.Result{{StoredRow: outbox.StoredRow{Key: replied}}}}
		}
		tab := s.open(outbox.Config{})
		tab.Handle(outbox.Handler{Action: "make"})
		tab.submit(actionInserting(tempTodo(1)))
		wantEqual(t, "the update's key", tab.keySentFor(tempTodo(1)), want)
		wantEqual(t, "the source was asked", len(s.checks) > 0, replied == "")
	}
}

func TestTheSearchForAKeyIsLeftToATabThatHasTheCollection(t *testing.T) {
	s := newKeylessScript(t, "77")
	leader := s.open(outbox.Config{})
	leader.Handle(outbox.Handler{Action: "make"})
	note := outbox.RowID{Collection: "notes", Key: fake.Key("temp_note")}
	leader.submit(actionInserting(note))
	child := leader.submit(childOf(note, 2))
	s.Advance(time.Minute)
	wantEqual(t, "pending writes", leader.Status.Pending, 1)

	s.open(outbox.Config{}).Handle(handlerOf("notes"))
	leader.wantEnd(child, delivered, time.Minute)
	s.wantTempIDsOnlyInTheirInserts()
}

func TestAKeylessRowOutlastsACompactionAndItsLeader(t *testing.T) {
	s := newKeylessScript(t, "77")
	first := s.open(outbox.Config{})
	gone, needed := first.insertKeyless(1), first.insertKeyless(2)
	s.Advance(time.Second)
	first.ingestList(0, 0)
	shown := first.insertKeyless(3)
	first.SetOnline(false)
	first.submit(childOf(needed, 4))
	first.insert(100, 8000) // a record this large is compacted
	s.Advance(10 * time.Second)
	wantEqual(t, "the first page", s.stored().Records[0].Page, 1)
	first.Crash()

	s.finding = outbox.FoundUnknown
	second := s.open(outbox.Config{})
	second.submit(childOf(gone, 5), childOf(shown, 6))
	s.Advance(time.Minute)
	for row, hasFields := range map[outbox.RowID]bool{gone: false, needed: true, shown: true} {
		at := slices.IndexFunc(s.checks, func(check outbox.Check) bool { return check.RowID == row })
		wantEqual(t, "there was a Check of "+row.Key, at >= 0, true)
		wantEqual(t, "it has the fields of "+row.Key, s.checks[at].Row != nil, hasFields)
	}
	s.wantTempIDsOnlyInTheirInserts()
}

func TestAPendingWriteKeepsItsKeylessRowBeyondTheLimit(t *testing.T) {
	s := newKeylessScript(t, "77")
	tab := s.open(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: 1000, Checks: true})
	note := outbox.RowID{Collection: "notes", Key: "1"}
	child := tab.submit(fake.Draft(fold.Insert, note, fake.Row{"todo": tab.insertKeyless(0).Key}))
	inserts := make([]outbox.Draft, 10_001)
	for n := range inserts {
		inserts[n] = fake.Draft(fold.Insert, tempTodo(n+1), fake.Row{})
	}
	tab.wantEnd(tab.submit(inserts...), delivered, time.Minute)
	tab.Handle(handlerOf("notes"))
	tab.wantEnd(child, delivered, time.Second)
	wantEqual(t, "its parent", fake.RowOf(s.lastSent().Value)["todo"], "77")
}
