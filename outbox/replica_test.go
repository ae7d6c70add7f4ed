package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func titled(key, title string) outbox.StoredRow {
	return outbox.StoredRow{Key: key, Row: fake.Row{"title": title}}
}

// tell gives the tab a source's change to one row.
func (t *tab) tell(row outbox.StoredRow) {
	t.Ingest(outbox.Report{Collection: todos, Changes: []outbox.SourceChange{{StoredRow: row}}, AsOf: t.Position, AskedAt: t.script.Now()})
}

func (t *tab) titleOf(n int) string { return fake.RowOf(t.Rows[todoID(n)].Row)["title"] }

func returning(row outbox.StoredRow) func(outbox.Request) outbox.Reply {
	return func(outbox.Request) outbox.Reply { return outbox.Reply{Results: []outbox.Result{{StoredRow: row}}} }
}

func TestAnOlderRowNeverReplacesANewer(t *testing.T) {
	for older, newer := range map[string]string{
		"9": "10", "0009": "10", "9.5": "10.25", "-2": "-1",
		"9007199254740992": "9007199254740993", "2030-01-09T00:00:00Z": "2030-01-10T00:00:00Z",
	} {
		tab := newScript(t).open(outbox.Config{})
		for _, version := range []string{older, newer, older} {
			row := titled("1", version)
			row.Version = version
			tab.tell(row)
		}
		wantEqual(t, "the row", tab.titleOf(1), newer)
	}
}

func TestAListAskedForEarlierUndoesNoDelete(t *testing.T) {
	const rows = 5000 // more than the Replica keeps tombstones for
	s := newScript(t)
	tab := s.open(outbox.Config{})
	tab.ingestList(0, rows)
	slow, deletes := tab.list(0, rows), make([]outbox.Draft, rows)
	for n := range deletes {
		deletes[n] = fake.Draft(fold.Delete, todoID(n), nil)
	}
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: 500})
	tab.wantEnd(tab.submit(deletes...), delivered, time.Minute)
	tab.Ingest(slow)
	wantEqual(t, "rows shown", len(tab.Rows), 0)
}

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

func TestANewerChangeOutlastsADeliveryThatIsReadAfterIt(t *testing.T) {
	s := newScript(t)
	s.DropsMessage = func() bool { return true }
	leader, follower := s.openTwo()
	leader.wantEnd(leader.write(fold.Insert, todoID(1)), delivered, time.Second)
	s.Advance(100 * time.Millisecond)
	wantEqual(t, "rows that the follower knows of", len(follower.Rows), 0)

	follower.tell(titled("1", "edited elsewhere"))
	s.Advance(10 * time.Second)
	wantEqual(t, "the follower's row", follower.titleOf(1), "edited elsewhere")
	wantEqual(t, "the leader's row", leader.titleOf(1), "edited elsewhere")
}

func TestEveryTabMovesToTheServersKey(t *testing.T) {
	for name, c := range map[string]struct {
		key      string
		volatile bool
	}{
		"from a temp id":                   {key: fake.Key("temp_1")},
		"from the app's own key":           {key: "1"},
		"with a row that cannot be stored": {key: fake.Key("temp_1"), volatile: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			stored := titled("7", "stored")
			stored.Volatile = c.volatile
			s.backend = returning(stored)
			leader, follower := s.openTwo()
			row := outbox.RowID{Collection: todos, Key: c.key}
			leader.write(fold.Insert, row)
			s.Advance(roundTrip / 2)
			follower.wantEnd(follower.write(fold.Update, row), delivered, time.Second)

			wantEqual(t, "the update's key", s.sent[1].Flights[0].Key, "7")
			for _, tab := range []*tab{leader, follower} {
				wantEqual(t, "rows shown", len(tab.Rows), 1)
				wantEqual(t, "the key shown", tab.Rows[todoID(7)].Key, "7")
			}
		})
	}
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
