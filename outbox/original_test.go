package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func (t *tab) showVersion(version string) {
	t.tell(outbox.StoredRow{Key: todoID(1).Key, Row: fake.Row{"version": version, "owner": "ann"}})
	t.script.Advance(10 * time.Millisecond)
}

// edit changes the first todo in a request of its own.
func (t *tab) edit(title string) outbox.Ticket {
	draft := fake.Draft(fold.Update, todoID(1), fake.Row{"title": title})
	draft.Solo = true
	return t.submit(draft)
}

func (s *script) versionsSent() (versions string) {
	for _, request := range s.sent {
		versions += fake.RowOf(request.Flights[0].Original)["version"]
	}
	return versions
}

// countVersions answers each update with the version after its original's.
func countVersions(request outbox.Request) outbox.Reply {
	next := string(fake.RowOf(request.Flights[0].Original)["version"][0] + 1)
	return returning(outbox.StoredRow{Key: todoID(1).Key, Row: fake.Row{"version": next}})(request)
}

func TestTheOriginalIsWhatTheUserEdited(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(&outbox.Problem{Status: 412})
	tab := s.open(outbox.Config{Offline: true})
	tab.showVersion("1")
	tab.edit("first")
	tab.edit("second")
	tab.showVersion("2")
	tab.edit("third")    // the others may hide what changed
	tab.insert(10, 8000) // a record this large is compacted
	s.Advance(10 * time.Second)
	wantEqual(t, "the first page", s.stored().Records[0].Page, 1)
	tab.Crash()

	tab = s.open(outbox.Config{Offline: true})
	tab.showVersion("3")
	tab.Handle(outbox.Handler{Collection: todos, Update: true})
	tab.SetOnline(true)
	s.Advance(time.Second)
	tab.wantEnd(tab.edit("fourth"), outbox.CodeRejected, time.Minute)
	wantEqual(t, "the versions", s.versionsSent(), "1113")
}

func TestAnEditMadeAsTheOneBeforeIsRefusedPassesOverNothingThatItHid(t *testing.T) {
	for gap := time.Duration(0); gap < 4*time.Millisecond; gap += time.Millisecond / 4 {
		s := newScript(t)
		s.backend = nil
		leader, follower := s.openTwo()
		follower.showVersion("1")
		follower.edit("first")
		follower.showVersion("2")
		leader.Land(s.sent[0].Number, outbox.Reply{Problem: &outbox.Problem{Status: 412}})
		s.Advance(gap)
		want := "12"
		if follower.Rows[todoID(1)].Pending {
			want = "11"
		}
		follower.edit("second")
		s.Advance(time.Second)
		wantEqual(t, "the versions", s.versionsSent(), want)
	}
}

func TestOwnDeliveriesMoveTheOriginalOnWheneverTheNextEditIsMade(t *testing.T) {
	for gap := time.Duration(0); gap < 2*roundTrip; gap += time.Millisecond / 2 {
		for _, fromFollower := range []bool{false, true} {
			s := newScript(t)
			s.backend = countVersions
			writer, follower := s.openTwo()
			if fromFollower {
				writer = follower
			}
			writer.showVersion("1")
			for range 4 {
				writer.edit("typing")
				s.Advance(gap)
			}
			s.Advance(time.Second)
			wantEqual(t, "the versions", s.versionsSent(), "1234")
		}
	}
}

func TestAReplyIsLaidOverTheOriginalAndTheEdit(t *testing.T) {
	s := newScript(t)
	s.backend = countVersions
	tab := s.open(outbox.Config{})
	tab.showVersion("1")
	tab.edit("first")
	tab.wantEnd(tab.edit("second"), delivered, time.Second)
	original := fake.RowOf(s.sent[1].Flights[0].Original)
	wantEqual(t, "its fields", original["owner"]+original["title"]+original["version"], "annfirst2")
}

func TestAFailedEditFollowsOwnDeliveriesAndNoOthers(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(refused)
	tab := s.openWithNotes(outbox.Config{})
	tab.showVersion("1")
	tab.wantEnd(tab.edit("refused"), outbox.CodeRejected, time.Second)
	s.backend = countVersions
	tab.wantEnd(tab.edit("delivered"), delivered, time.Second)
	s.Advance(time.Minute)
	tab.showVersion("9")
	wantEqual(t, "the Entry's version", fake.RowOf(tab.onlyEntry().Original)["version"], "2")
	tab.retry(tab.onlyEntry().ID)
	s.Advance(time.Second)
	wantEqual(t, "the versions", s.versionsSent(), "112")
}
