package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var (
	edited     = fake.Row{"title": "old", "note": "old"}
	outdated   = &outbox.Problem{Name: "Error", Message: "stale", Status: 412}
	turnedAway = &outbox.Problem{Name: "Error", Message: "busy", Status: 429}
)

// A merging tab answers each Read with theirs, or with a failure while that has no such key.
type merging struct {
	*tab
	theirs map[string]fake.Row
	reads  int
	// hook answers each Question, after a second.
	hook func(outbox.Question) outbox.Answer
}

func (s *script) merging(batchSize int) *merging {
	m := &merging{tab: s.open(outbox.Config{}), theirs: map[string]fake.Row{"1": edited, "2": edited}}
	handler := handlerOf(todos)
	handler.OnConflict, handler.BatchSize = outbox.PolicyMerge, batchSize
	m.Handle(handler)
	answer := m.OnUpdate
	m.OnUpdate = func(update outbox.Update) {
		answer(update)
		for _, question := range update.Questions {
			m.After(time.Second, func() { m.Answer(question.ID, m.hook(question)) })
		}
		for _, read := range update.Reads {
			m.reads++
			if row, known := m.theirs[read.Key]; known {
				m.After(roundTrip, func() { m.Found(read.ID, row) })
			} else {
				m.After(roundTrip, func() { m.ReadFailed(read.ID, *unreachable) })
			}
		}
	}
	return m
}

func (m *merging) ask(hook func(outbox.Question) outbox.Answer) {
	handler := handlerOf(todos)
	handler.OnConflict = outbox.PolicyAsk
	m.hook = hook
	m.Handle(handler)
}

// whileOffline has a write made before a reconnect.
func (m *merging) whileOffline(write func() outbox.Ticket) outbox.Ticket {
	m.SetOnline(false)
	ticket := write()
	m.script.Advance(time.Second)
	m.SetOnline(true)
	return ticket
}

func (m *merging) editOffline(op fold.Op, changes fake.Row, keepFailed bool) outbox.Ticket {
	draft := fake.Draft(op, todoID(1), changes)
	draft.Original, draft.KeepFailed = edited, keepFailed
	return m.whileOffline(func() outbox.Ticket { return m.submit(draft) })
}

func (s *script) lastFlight() outbox.FlightView { return s.sent[len(s.sent)-1].Flights[0] }

func (m *merging) retitle(rows ...int) outbox.Ticket {
	var drafts []outbox.Draft
	for _, n := range rows {
		draft := fake.Draft(fold.Update, todoID(n), fake.Row{"title": "mine"})
		draft.Original = edited
		drafts = append(drafts, draft)
	}
	return m.submit(drafts...)
}

func TestAnEditMadeOnlineLeavesWithNoRead(t *testing.T) {
	m := newScript(t).merging(0)
	m.wantEnd(m.retitle(1), delivered, time.Second)
	wantEqual(t, "reads", m.reads, 0)
}

func TestAnEditThatWasTurnedAwayIsComparedBeforeItGoesAgain(t *testing.T) {
	for theirTitle, want := range map[string]outbox.Code{"old": delivered, "mine": delivered, "theirs": outbox.CodeConflict} {
		s := newScript(t)
		m := s.merging(0)
		s.backend, m.theirs = answerWith(turnedAway), nil
		write := m.retitle(1)
		s.Advance(time.Minute)
		wantEqual(t, "requests in the outage", len(s.sent), 1)
		wantBetween(t, "reads in the outage", m.reads, 4, 10)
		wantEqual(t, "status", m.Status.Blocked, outbox.BlockedUnreachable)

		s.backend, m.theirs = answerWith(nil), map[string]fake.Row{"1": edited.With(fake.Row{"title": theirTitle})}
		m.wantEnd(write, want, time.Minute)
		wantEqual(t, "whether it has a new key", s.lastFlight().ID != s.sent[0].ID, theirTitle == "mine")
	}
}

func TestABatchThatWaitsForOneRowGoesOnWithoutIt(t *testing.T) {
	s := newScript(t)
	m := s.merging(10)
	s.backend = answerWith(turnedAway)
	delete(m.theirs, "2")
	write := m.retitle(1, 2)
	s.Advance(10 * time.Second)
	wantEqual(t, "requests while a row cannot be read", len(s.sent), 1)

	s.backend, m.theirs["2"] = answerWith(nil), fake.Row{"title": "theirs"}
	m.wantEnd(write, outbox.CodeConflict, time.Minute)
	wantEqual(t, "the row that was sent", s.sent[1].Flights[0].Key, "1")
	wantEqual(t, "writes in that batch", len(s.sent[1].Flights), 1)
}

func TestAWriteWhoseReplyWasLostGoesAgainAsItWas(t *testing.T) {
	for _, batchSize := range []int{0, 10} {
		for _, theirs := range []fake.Row{{"note": "theirs"}, {"title": "mine, trimmed"}} {
			s := newScript(t)
			m := s.merging(batchSize)
			s.backend = answerWith(unreachable)
			m.theirs["1"] = edited.With(theirs)
			write := m.retitle(1, 2)
			s.Advance(100 * time.Millisecond)
			firstTries := map[outbox.ID]int{}
			for _, request := range s.sent {
				firstTries[request.ID] = len(request.Flights)
			}

			s.backend = answerWith(nil)
			m.wantEnd(write, delivered, time.Minute)
			for _, request := range s.sent {
				wantEqual(t, "writes under its key", len(request.Flights), firstTries[request.ID])
				wantEqual(t, "its original's note", fake.RowOf(request.Flights[0].Original)["note"], "old")
			}
		}
	}
}

func TestAnEditThatMetADeadNetworkUndoesNoChangeMadeMeanwhile(t *testing.T) {
	for name, c := range map[string]struct {
		theirs fake.Row
		want   outbox.Code
	}{
		"it never arrived": {edited, delivered},
		"it did arrive":    {edited.With(fake.Row{"title": "mine"}), delivered},
		"another field":    {edited.With(fake.Row{"note": "theirs"}), delivered},
		"the same field":   {edited.With(fake.Row{"title": "theirs"}), outbox.CodeConflict},
	} {
		for _, asks := range []bool{false, true} {
			s := newScript(t)
			m := s.merging(0)
			if asks {
				m.ask(nil) // its answer would go under a new key
			}
			s.backend, m.theirs = answerWith(unreachable), nil
			write := m.retitle(1)
			s.Advance(time.Hour)
			tries := len(s.sent)

			s.backend, m.theirs = answerWith(nil), map[string]fake.Row{"1": c.theirs}
			m.wantEnd(write, c.want, time.Minute)
			wantEqual(t, name+": whether it went again", len(s.sent) > tries, c.want == delivered)
			wantEqual(t, name+": its key", s.lastFlight().ID, s.sent[0].ID)
		}
	}
}

func TestKeepingMineAfterADeadNetworkTriesTheOldKeyAndAsksOnce(t *testing.T) {
	s := newScript(t)
	m := s.merging(0)
	m.Watch(true)
	s.backend, m.theirs = answerWith(unreachable), map[string]fake.Row{"1": edited.With(fake.Row{"title": "theirs"})}
	m.wantEnd(m.retitle(1), outbox.CodeConflict, time.Minute)
	first, tries := s.sent[0].ID, len(s.sent)

	s.backend = answerInTurn(outdated)
	m.retry(m.lastEntry().ID)
	s.Advance(time.Minute)
	wantEqual(t, "the retry's key", s.sent[tries].ID, first)
	wantEqual(t, "the original after its refusal", fake.RowOf(s.lastFlight().Original)["title"], "theirs")
	wantEqual(t, "Entries", len(m.Entries), 0)
}

func TestAnEditBehindOneThatMetADeadNetworkIsComparedToo(t *testing.T) {
	s := newScript(t)
	m := s.merging(0)
	s.backend, m.theirs = answerWith(unreachable), nil
	first := m.retitle(1)
	s.Advance(time.Second)
	second := m.submit(fake.Draft(fold.Update, todoID(1), fake.Row{"note": "mine"}))
	s.Advance(time.Minute)

	theirs := edited.With(fake.Row{"note": "theirs"})
	m.theirs = map[string]fake.Row{"1": theirs}
	s.backend = returning(outbox.StoredRow{Key: "1", Row: theirs.With(fake.Row{"title": "mine"})})
	m.wantEnd(first, delivered, time.Minute)
	m.wantEnd(second, outbox.CodeConflict, time.Minute)
}

func TestAConflictThatKeptItsKeyIsMetAgainUnlessTheUserWentOverIt(t *testing.T) {
	for _, putBack := range []string{"an edit", "a retry after another change"} {
		s := newScript(t)
		m := s.merging(0)
		m.Watch(true)
		s.backend, m.theirs["1"] = answerWith(unreachable), edited.With(fake.Row{"title": "theirs"})
		draft := fake.Draft(fold.Update, todoID(1), fake.Row{"title": "mine"})
		draft.Original, draft.KeepFailed = edited, true
		m.wantEnd(m.submit(draft), outbox.CodeConflict, time.Minute)

		failed := m.lastEntry().ID
		s.backend, s.sent = answerWith(nil), nil
		if putBack == "an edit" {
			m.submit(fake.Draft(fold.Update, todoID(1), fake.Row{"note": "mine"}))
		} else {
			m.theirs["1"] = edited.With(fake.Row{"title": "theirs again"})
			m.retry(failed)
		}
		s.Advance(time.Minute)
		wantEqual(t, "whether it has failed after "+putBack, m.Entries[failed].Conflict != nil, true)
	}
}

func TestTheNextLeaderKeepsTheKeyOfAWriteThatWasInTheAir(t *testing.T) {
	s := newScript(t)
	first, second := s.merging(0), s.merging(0)
	second.theirs["1"] = edited.With(fake.Row{"note": "theirs", "title": "mine, trimmed"})
	s.backend = nil
	write := second.retitle(1)
	s.Advance(time.Second)
	s.backend = answerWith(nil)
	first.Crash()
	second.wantEnd(write, delivered, time.Minute)
	wantEqual(t, "its key", s.lastFlight().ID, s.sent[0].ID)
}

func TestARefusalAfterALostReplyStartsTheMerge(t *testing.T) {
	s := newScript(t)
	m := s.merging(0)
	m.theirs["1"] = edited.With(fake.Row{"note": "theirs"})
	s.backend = answerInTurn(unreachable, outdated)
	m.wantEnd(m.retitle(1), delivered, time.Minute)
	wantEqual(t, "the second try's key", s.sent[1].ID, s.sent[0].ID)
	wantEqual(t, "the third's note", fake.RowOf(s.sent[2].Flights[0].Original)["note"], "theirs")
}

// answerInTurn delivers once the problems are used up.
func answerInTurn(problems ...*outbox.Problem) func(outbox.Request) outbox.Reply {
	return func(outbox.Request) (reply outbox.Reply) {
		if len(problems) > 0 {
			reply.Problem, problems = problems[0], problems[1:]
		}
		return reply
	}
}

func TestARefusalAfterACleanReadIsMerged(t *testing.T) {
	s := newScript(t)
	m := s.merging(0)
	answer := answerInTurn(outdated)
	s.backend = func(request outbox.Request) outbox.Reply {
		m.theirs["1"] = edited.With(fake.Row{"note": "theirs"})
		return answer(request)
	}
	m.wantEnd(m.editOffline(fold.Update, fake.Row{"title": "mine"}, false), delivered, time.Minute)
}

func TestAnEditOnTopOfOneThatEndsUnsentIsComparedToo(t *testing.T) {
	for code, answer := range map[outbox.Code]outbox.Answer{outbox.CodeDiscarded: {Drop: true}, outbox.CodeConflict: {Problem: refused}} {
		for delay := 990; delay < 1040; delay++ { // around the answer
			s := newScript(t)
			m := s.merging(0)
			m.ask(func(outbox.Question) outbox.Answer { return answer })
			m.theirs["1"] = edited.With(fake.Row{"title": "theirs"})
			m.editOffline(fold.Update, fake.Row{"title": "mi"}, false)
			s.Advance(time.Duration(delay) * time.Millisecond)
			m.wantEnd(m.retitle(1), code, time.Minute)
			wantEqual(t, "requests", len(s.sent), 0)
		}
	}
}

func TestACorrectionOfAMergedWriteIsComparedAgain(t *testing.T) {
	s := newScript(t)
	m := s.merging(0)
	s.backend = refuseBadTitles
	m.theirs["1"] = edited.With(fake.Row{"note": "theirs"})
	m.editOffline(fold.Update, fake.Row{"title": "bad"}, true)
	s.Until(time.Second, func() bool { return len(s.sent) > 0 })
	m.wantEnd(m.writeKept(fold.Update, "good", false), delivered, time.Minute)
	for _, request := range s.sent {
		wantEqual(t, "its original's note", fake.RowOf(request.Flights[0].Original)["note"], "theirs")
	}
}

func TestAHookNeverRunsOnItsOwnOutputOverTheSameRow(t *testing.T) {
	s := newScript(t)
	m := s.merging(0)
	m.ask(func(q outbox.Question) outbox.Answer {
		return outbox.Answer{Changes: fake.Row{"title": fake.RowOf(q.Theirs)["title"] + "|" + fake.RowOf(q.Value)["title"]}}
	})
	s.backend = answerInTurn(refused)
	m.theirs["1"] = edited.With(fake.Row{"title": "theirs"})
	m.Watch(true)
	m.wantEnd(m.editOffline(fold.Update, fake.Row{"title": "mine"}, false), outbox.CodeRejected, time.Minute)
	m.Retry(m.Ticket(), m.failedEntry())
	s.Advance(time.Minute)
	wantEqual(t, "requests", len(s.sent), 2)
	wantEqual(t, "the title", fake.RowOf(s.lastFlight().Value)["title"], "theirs|mine")
}

func TestADeleteIgnoresFieldsThatItsOriginalLacks(t *testing.T) {
	for note, want := range map[string]outbox.Code{"old": delivered, "theirs": outbox.CodeConflict} {
		m := newScript(t).merging(0)
		m.theirs["1"] = edited.With(fake.Row{"note": note, "body": "long"})
		m.wantEnd(m.editOffline(fold.Delete, nil, false), want, time.Minute)
	}
}
