package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var edited = fake.Row{"title": "old", "note": "old"}

// A merging tab answers each Read with theirs, or with a failure while that has no such key.
type merging struct {
	*tab
	theirs map[string]fake.Row
	reads  int
}

func (s *script) merging(batchSize int) *merging {
	m := &merging{tab: s.open(outbox.Config{}), theirs: map[string]fake.Row{"1": edited, "2": edited}}
	handler := handlerOf(todos)
	handler.OnConflict, handler.BatchSize = outbox.PolicyMerge, batchSize
	m.Handle(handler)
	answer := m.OnUpdate
	m.OnUpdate = func(update outbox.Update) {
		answer(update)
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

func TestAnEditThatMetAnOutageIsComparedBeforeItGoesAgain(t *testing.T) {
	for theirTitle, want := range map[string]outbox.Code{"old": delivered, "mine": delivered, "theirs": outbox.CodeConflict} {
		s := newScript(t)
		m := s.merging(0)
		s.backend, m.theirs = answerWith(unreachable), nil
		write := m.retitle(1)
		s.Advance(time.Minute)
		wantEqual(t, "requests in the outage", len(s.sent), 1)
		wantBetween(t, "reads in the outage", m.reads, 4, 10)
		wantEqual(t, "status", m.Status.Blocked, outbox.BlockedUnreachable)

		s.backend, m.theirs = answerWith(nil), map[string]fake.Row{"1": edited.With(fake.Row{"title": theirTitle})}
		m.wantEnd(write, want, time.Minute)
		wantEqual(t, "the key of its last try", s.sent[len(s.sent)-1].ID, s.sent[0].ID)
	}
}

func TestABatchThatWaitsForOneRowGoesOnWithoutIt(t *testing.T) {
	s := newScript(t)
	m := s.merging(10)
	s.backend = answerWith(unreachable)
	delete(m.theirs, "2")
	write := m.retitle(1, 2)
	s.Advance(10 * time.Second)
	wantEqual(t, "requests while a row cannot be read", len(s.sent), 1)

	s.backend, m.theirs["2"] = answerWith(nil), fake.Row{"title": "theirs"}
	m.wantEnd(write, outbox.CodeConflict, time.Minute)
	wantEqual(t, "the row that was sent", s.sent[1].Flights[0].Key, "1")
	wantEqual(t, "writes in that batch", len(s.sent[1].Flights), 1)
}
