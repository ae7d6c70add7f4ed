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

var partlyRefused = &outbox.Problem{Name: "Error", Message: "no", Status: 422, Partial: true, Refused: []int{1}}

// failedEntry needs a tab that watches.
func (t *tab) failedEntry() outbox.ID {
	t.script.Advance(100 * time.Millisecond)
	for _, e := range t.Entries {
		if e.Failed {
			return e.ID
		}
	}
	t.script.Fatal("no Entry has failed")
	return outbox.ID{}
}

func TestACorrectionKeepsTheKeyOfAPartlyAppliedWrite(t *testing.T) {
	good := fake.Row{"title": "good"}
	for name, correct := range map[string]func(*tab){
		"retry":           func(p *tab) { p.Correct(p.Ticket(), p.failedEntry(), outbox.Correction{Changes: good}) },
		"edit in the air": func(p *tab) { p.writeKept(fold.Update, "good", false) },
		"later edit": func(p *tab) {
			p.failedEntry()
			p.writeKept(fold.Update, "good", false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = answerInTurn(partlyRefused)
			p := s.open(outbox.Config{})
			p.Watch(true)
			p.writeKept(fold.Insert, "bad", false)
			s.Until(time.Second, func() bool { return len(s.sent) > 0 })
			correct(p)
			s.Advance(time.Second)
			wantEqual(t, "Entries left", p.Status.Failed+p.Status.Pending, 0)
			wantEqual(t, "its key", s.sent[1].ID, s.sent[0].ID)
			wantEqual(t, "its title", fake.RowOf(s.sent[1].Flights[0].Value)["title"], "good")
			wantEqual(t, "requests with a new key", len(s.sent[1].Refused), 1)
		})
	}
}

func TestAPartlyAppliedActionKeepsItsKeyThroughEveryCorrection(t *testing.T) {
	s := newScript(t)
	s.backend = answerInTurn(partlyRefused, refused) // the second time, its first request is refused
	p := s.open(outbox.Config{})
	p.Handle(outbox.Handler{Action: "order"})
	p.Watch(true)
	p.submit(outbox.Draft{Action: "order", Payload: fake.Row{"note": "bad"}})
	for _, note := range []string{"worse", "good"} {
		p.Correct(p.Ticket(), p.failedEntry(), outbox.Correction{Payload: fake.Row{"note": note}})
		s.Advance(time.Second)
		wantEqual(t, "its note", fake.RowOf(s.lastFlight().Value)["note"], note)
		wantEqual(t, "its key", s.lastFlight().ID, s.sent[0].ID)
	}
}

func TestAnEditLeavesAWriteWhoseOutcomeIsUnknownAsItIs(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second} {
		s := newScript(t)
		s.backend = answerInTurn(&outbox.Problem{Name: "SyntaxError", Message: "The reply is not JSON"})
		p := s.open(outbox.Config{})
		p.writeKept(fold.Insert, "first", false)
		s.Until(time.Second, func() bool { return len(s.sent) > 0 })
		s.Advance(delay)
		p.writeKept(fold.Update, "second", false)
		s.Advance(time.Second)
		p.wantEnd(p.writeKept(fold.Update, "third", false), delivered, time.Second)
		wantEqual(t, "its key", s.sent[1].ID, s.sent[0].ID)
		wantEqual(t, "its title", fake.RowOf(s.sent[1].Flights[0].Value)["title"], "first")
		wantEqual(t, "the last title", fake.RowOf(s.lastFlight().Value)["title"], "third")
	}
}

func TestAnEditThatHasCorrectedAWriteCannotBeTakenBack(t *testing.T) {
	for _, delay := range []time.Duration{0, time.Second} {
		s := newScript(t)
		s.backend = refuseBadTitles
		p := s.open(outbox.Config{})
		p.Watch(true)
		p.writeKept(fold.Update, "bad", false)
		s.Until(time.Second, func() bool { return len(s.sent) > 0 })
		s.backend = nil
		s.Advance(delay)
		edit := p.writeKept(fold.Update, "oops", true)
		s.Advance(time.Second)

		undo, discard := p.Ticket(), p.Ticket()
		p.Undo(undo, edit)
		wantEqual(t, "undone", p.wantEnd(undo, delivered, time.Second).Dropped, 0)
		var last outbox.EntryView
		for _, e := range p.Entries {
			if e.Order > last.Order {
				last = e
			}
		}
		p.Discard(discard, last.ID)
		p.wantEnd(discard, outbox.CodeInvalid, time.Second)
	}
}
