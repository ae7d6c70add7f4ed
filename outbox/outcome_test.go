package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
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
			"OutboxUnreachable":   {Name: outbox.NameUnreachable},
			"a dead network":      *unreachable,
			"408":                 {Status: 408},
			"425":                 {Status: 425},
			"429":                 {Status: 429},
			"500":                 {Status: 500},
			"503":                 {Status: 503},
			"a busy 409":          {Status: 409, Excerpt: `{"title":"A request is outstanding for this Idempotency-Key"}`},
			"Stripe's busy 409":   {Status: 409, Excerpt: `{"error":{"code":"idempotency_key_in_use"}}`},
			"a 409 with a Link":   {Status: 409, Excerpt: `<https://example.com/idempotency>; rel="describedby"`},
			"a 400 classified so": {Status: 400, Kind: outbox.KindUnreachable},
			"409, Retry-After":    {Status: 409, RetryAfter: time.Second},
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
			"400":                   {Status: 400},
			"403":                   {Status: 403},
			"a conflict":            {Status: 409, Excerpt: `"the title is taken"`},
			"an order in progress":  {Status: 409, Excerpt: `{"message":"the order is in progress","requestId":"r1"}`},
			"a request in progress": {Status: 409, Excerpt: `{"message":"the return request is in progress"}`},
			"a column's name":       {Status: 409, Excerpt: `{"message":"duplicate key violates \"orders_idempotency_key_key\""}`},
			"a 401 classified so":   {Status: 401, Kind: outbox.KindRefused},
			"422":                   {Status: 422},
		},
		false: {
			"a bug":                     {Name: "TypeError", Message: "Cannot read properties of undefined"},
			"a bug that mentions fetch": {Name: "TypeError", Message: "api.fetch is not a function"},
			"a reused key":              {Status: 409, Excerpt: `"Idempotency key reused with a different body"`},
			"a 500 classified so":       {Status: 500, Kind: outbox.KindRefused},
			"a partial handler":         {Status: 400, Partial: true},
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

func TestVagueWordsMeanABusyKeyOnceARequestMayBeRunning(t *testing.T) {
	s, tab, write := throw(t, *unreachable)
	s.backend = answerWith(&outbox.Problem{Status: 409, Excerpt: `"The request is still processing"`})
	s.Advance(time.Minute)
	s.backend = answerWith(nil)
	tab.wantEnd(write, delivered, time.Minute)
}

func TestARetryOfAPartlyAppliedHandlerNamesTheRequestsThatWereRefused(t *testing.T) {
	s, tab, _ := throw(t, outbox.Problem{Status: 400, Partial: true, Refused: []int{1}})
	for range 2 {
		tab.retry(tab.onlyEntry().ID)
		s.Advance(2 * roundTrip)
	}
	wantEqual(t, "the id", s.sent[2].ID, s.sent[0].ID)
	wantEqual(t, "the refused requests", [2]int(s.sent[2].Refused), [2]int{1, 1})
}

func TestADeletesDoubtful404IsDeliveredOnlyOnceTheRowIsGone(t *testing.T) {
	for _, finding := range []outbox.Finding{outbox.FoundSame, outbox.FoundDifferent, outbox.FoundUnknown, ""} {
		s := newScript(t)
		s.backend, s.finding = answerWith(&outbox.Problem{Status: 404}), finding
		tab := s.open(outbox.Config{})
		tab.ingestList(1, 1)
		write := tab.write(fold.Delete, todoID(1))
		s.Advance(time.Hour)
		wantEqual(t, "unsent", tab.Status.Pending+tab.Status.InFlight, 1)
		wantEqual(t, "the row to look for", s.checks[0].RowID, todoID(1))

		s.finding = outbox.FoundGone
		tab.wantEnd(write, delivered, 2*time.Minute)
	}
}

func TestAnInsertThatIsRefusedAsItsOwnDuplicateIsDelivered(t *testing.T) {
	for finding, want := range map[outbox.Finding]outbox.Code{
		outbox.FoundSame: delivered, outbox.FoundDifferent: outbox.CodeRejected,
		outbox.FoundGone: outbox.CodeRejected, outbox.FoundUnknown: outbox.CodeRejected,
	} {
		s, tab, write := throw(t, *unreachable)
		s.backend, s.finding = answerWith(&outbox.Problem{Status: 409}), finding
		tab.wantEnd(write, want, time.Minute)
	}
}

func TestOnlyATryOfUnknownOutcomeLeadsToACheck(t *testing.T) {
	for name, c := range map[string]struct {
		first  func(*script, *tab)
		checks int
	}{
		"a 401": {func(s *script, tab *tab) {
			tab.Land(s.sent[0].Number, outbox.Reply{Problem: &outbox.Problem{Status: 401}})
		}, 0},
		"a 502":   {func(s *script, tab *tab) { tab.Land(s.sent[0].Number, outbox.Reply{Problem: badGateway}) }, 1},
		"a crash": {func(_ *script, tab *tab) { tab.Crash() }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = nil
			leader, follower := s.openTwo()
			write := follower.insert(1, 1)
			s.Advance(roundTrip)
			s.backend = answerWith(&outbox.Problem{Status: 409})
			c.first(s, leader)
			follower.wantEnd(write, outbox.CodeRejected, time.Minute)
			wantEqual(t, "Checks", len(s.checks), c.checks)
		})
	}
}

func TestAHandlerThatAnswersNoChecksIsAskedNone(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(&outbox.Problem{Status: 404})
	tab := s.open(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, Delete: true})
	tab.wantEnd(tab.write(fold.Delete, todoID(1)), outbox.CodeRejected, time.Second)
	wantEqual(t, "Checks", len(s.checks), 0)
}
