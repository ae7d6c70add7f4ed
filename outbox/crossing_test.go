package outbox_test

// Commits, replies and changes of leader that cross on their way.

import (
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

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

func TestAReplayedReplyDoesNotOutliveItsRowInASourceThatPushes(t *testing.T) {
	s := newScript(t)
	s.backend = nil
	tab := s.openWith(pushing)
	tab.Watch(true)
	tab.ingestList(1, 2)
	s.Advance(time.Second)
	tab.retitle(2, "slow") // while this is awaited, the tab remembers each push
	s.Advance(roundTrip)

	s.backend = answerWith(&outbox.Problem{Name: "TypeError", Message: "a bug, after the request had left"})
	tab.wantEnd(tab.retitle(1, "first"), outbox.CodeRejected, time.Second)
	s.backend = answerWith(nil)
	deleted := tab.write(fold.Delete, todoID(1))
	s.Advance(roundTrip / 2)
	tab.tell(outbox.StoredRow{Key: "1"})
	tab.wantEnd(deleted, delivered, time.Second)

	s.backend = returning(outbox.StoredRow{Key: "1", Row: fake.Row{"title": "first", "note": "of the deleted row"}})
	for id, entry := range tab.Entries {
		if entry.Failed {
			tab.retry(id)
		}
	}
	s.Advance(time.Second)
	tab.tell(titled("1", "another row"))
	wantEqual(t, "the new row's note", fake.RowOf(tab.Rows[todoID(1)].Row)["note"], "")
}
