package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

type problems = map[string]outbox.Problem

// throw has a handler throw, and returns the tab just after.
func throw(t *testing.T, problem outbox.Problem) (*script, *tab, outbox.Ticket) {
	s := newScript(t)
	s.backend = answerWith(&problem)
	tab := s.open(outbox.Config{})
	tab.Watch(true)
	write := tab.insert(1, 1)
	s.Advance(2 * roundTrip)
	return s, tab, write
}

func (t *tab) onlyEntry() (entry outbox.EntryView) {
	t.script.Helper()
	wantEqual(t.script, "Entries", len(t.Entries), 1)
	for _, entry = range t.Entries {
	}
	return entry
}

func TestProblemsThatKeepAWritePending(t *testing.T) {
	for blocked, cases := range map[outbox.Blocked]problems{
		outbox.BlockedUnauthorized: {"401": {Status: 401}},
		outbox.BlockedUnreachable: {
			"OutboxUnreachable": {Name: outbox.NameUnreachable},
			"a dead network":    *unreachable,
			"408":               {Status: 408},
			"425":               {Status: 425},
			"429":               {Status: 429},
			"500":               {Status: 500},
			"503":               {Status: 503},
			"a busy 409":        {Status: 409, Excerpt: `{"title":"A request is outstanding for this Idempotency-Key"}`},
			"409, Retry-After":  {Status: 409, RetryAfter: time.Second},
		},
	} {
		for name, problem := range cases {
			t.Run(name, func(t *testing.T) {
				s, tab, write := throw(t, problem)
				wantEqual(t, "status", tab.Status, outbox.Status{Ready: true, Leader: true, Blocked: blocked, Pending: 1})
				wantEqual(t, "attempts", tab.onlyEntry().Attempts, 0)

				s.backend = answerWith(nil)
				tab.wantEnd(write, delivered, 2*time.Second)
				wantEqual(t, "the second try's id", s.sent[1].ID, s.sent[0].ID)
			})
		}
	}
}

func TestProblemsThatFailAWrite(t *testing.T) {
	// Only a plain refusal shows that the server lacks the write, and frees its retry of the old id.
	for plain, cases := range map[bool]problems{
		true: {
			"400":        {Status: 400},
			"403":        {Status: 403},
			"a conflict": {Status: 409, Excerpt: `"the title is taken"`},
			"422":        {Status: 422},
		},
		false: {
			"a bug":                     {Name: "TypeError", Message: "Cannot read properties of undefined"},
			"a bug that mentions fetch": {Name: "TypeError", Message: "api.fetch is not a function"},
			"an Error":                  {Name: "Error", Message: "no"},
		},
	} {
		for name, problem := range cases {
			t.Run(name, func(t *testing.T) {
				s, tab, write := throw(t, problem)
				cause := tab.wantEnd(write, outbox.CodeRejected, 0).Failure.Cause
				wantEqual(t, "the cause", cause.Name+cause.Message, problem.Name+problem.Message)
				wantEqual(t, "rows shown", len(tab.Rows), 0)

				tab.Retry(tab.Ticket(), tab.onlyEntry().ID)
				s.Advance(roundTrip)
				wantEqual(t, "the retry has a new id", s.sent[1].ID != s.sent[0].ID, plain)
			})
		}
	}
}

func TestAnyThrowWhileOfflineKeepsAWritePending(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(&outbox.Problem{Name: "Error", Message: "something went wrong"})
	tab := s.open(outbox.Config{DoubtOffline: true})
	tab.insert(1, 1)
	s.Advance(roundTrip / 2)
	tab.SetOnline(false)
	s.Advance(time.Second)
	wantEqual(t, "requests", len(s.sent), 1)
	wantEqual(t, "status", tab.Status, outbox.Status{Ready: true, Leader: true, Blocked: outbox.BlockedOffline, Pending: 1})
}
