package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func (t *tab) writeKept(op fold.Op, title string, solo bool) outbox.Ticket {
	draft := fake.Draft(op, todoID(1), fake.Row{"title": title})
	draft.KeepFailed, draft.Solo = true, solo
	return t.submit(draft)
}

func refuseBadTitles(request outbox.Request) outbox.Reply {
	if fake.RowOf(request.Flights[0].Value)["title"] == "bad" {
		return outbox.Reply{Problem: refused}
	}
	return outbox.Reply{}
}

func TestAnEditCorrectsAKeptWriteWheneverItComes(t *testing.T) {
	for _, solo := range []bool{false, true} {
		for delay := range 30 {
			s := newScript(t)
			s.backend = refuseBadTitles
			leader, follower := s.open(outbox.Config{}), s.open(outbox.Config{})
			follower.writeKept(fold.Insert, "bad", solo)
			s.Advance(time.Duration(delay+1) * time.Millisecond)
			follower.wantEnd(follower.writeKept(fold.Update, "good", solo), delivered, time.Second)
			s.Advance(time.Second)
			wantEqual(t, "Entries left", leader.Status.Failed+leader.Status.Pending, 0)
			wantEqual(t, "the title", fake.RowOf(leader.Rows[todoID(1)].Row)["title"], "good")
		}
	}
}

func TestACorrectionThatIsRefusedTooEndsAsAFailureThatASnapshotKeeps(t *testing.T) {
	for _, solo := range []bool{false, true} {
		s := newScript(t)
		s.backend = refuseBadTitles
		first := s.open(outbox.Config{})
		first.writeKept(fold.Insert, "bad", solo)
		s.Advance(5 * time.Millisecond)
		first.writeKept(fold.Update, "bad", solo)
		s.Advance(time.Second)
		wantEqual(t, "requests", len(s.sent), 2)
		first.wantEnd(first.insert(100, 50), delivered, time.Second)
		s.Advance(time.Minute)
		wantEqual(t, "the first record's page", s.stored().Records[0].Page, 1)

		later := s.open(outbox.Config{})
		wantEqual(t, "failures", later.Status.Failed, 2)
		wantEqual(t, "the title", fake.RowOf(later.Rows[todoID(1)].Row)["title"], "bad")
	}
}

func TestUndoSaysTrulyWhetherATransactionWasSent(t *testing.T) {
	seen := map[int]bool{}
	for delay := range 12 {
		s := newScript(t)
		s.open(outbox.Config{})
		follower := s.open(outbox.Config{})
		write := follower.insert(1, 2)
		s.Advance(time.Duration(delay) * time.Millisecond)
		undo := follower.Ticket()
		follower.Undo(undo, write)
		dropped := follower.wantEnd(undo, delivered, time.Second).Dropped
		s.Advance(time.Second)
		wantEqual(t, "dropped and sent", dropped+len(s.sent), 2)
		seen[dropped] = true
	}
	wantEqual(t, "ends that were seen", len(seen), 2)
}
