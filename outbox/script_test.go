package outbox_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

const (
	todos     = "todos"
	roundTrip = 20 * time.Millisecond
)

var (
	unreachable = &outbox.Problem{Name: "TypeError", Message: "Failed to fetch", Kind: outbox.KindUnreachable}
	listing     = outbox.Source{Collection: todos, Refetches: true, CatchesUp: true}
	refused     = &outbox.Problem{Name: "Error", Message: "no", Status: 400}
)

// A script runs tabs by a fake clock, so its timings are exact on any machine.
type script struct {
	testing.TB
	*fake.Browser
	// backend answers each request; nil never does.
	backend func(outbox.Request) outbox.Reply
	sent    []sending
	aborted []uint64
	// finding answers each Check; the empty one never does.
	finding outbox.Finding
	// keysFound go with each finding.
	keysFound []string
	checks    []outbox.Check
}

type sending struct {
	outbox.Request
	by *tab
	at time.Duration
}

type tab struct {
	*fake.Page
	script *script
	// news has what its sources have been told, other than rows.
	news []outbox.CollectionUpdate
}

func newScript(t testing.TB) *script {
	return &script{TB: t, Browser: fake.NewBrowser(1), backend: answerWith(nil), finding: outbox.FoundDifferent}
}

func answerWith(problem *outbox.Problem) func(outbox.Request) outbox.Reply {
	return func(outbox.Request) outbox.Reply { return outbox.Reply{Problem: problem} }
}

func handlerOf(collection string) outbox.Handler {
	return outbox.Handler{Collection: collection, Insert: true, Update: true, Delete: true, Checks: true}
}

// prepare returns a tab that can send todos, and has not started.
func (s *script) prepare(config outbox.Config, adjust ...func(*outbox.Env)) *tab {
	t := &tab{Page: s.Open(config, adjust...), script: s}
	t.OnUpdate = func(update outbox.Update) {
		s.aborted = append(s.aborted, update.Aborted...)
		for _, news := range update.Collections {
			if news.Rows = nil; !news.IsEmpty() {
				t.news = append(t.news, news)
			}
		}
		for _, check := range update.Checks {
			s.checks = append(s.checks, check)
			if finding := s.finding; finding != "" {
				t.After(roundTrip, func() { t.Checked(check.Number, finding, s.keysFound...) })
			}
		}
		for _, request := range update.Requests {
			s.sent = append(s.sent, sending{request, t, s.Elapsed()})
			if s.backend != nil {
				reply := s.backend(request)
				t.After(roundTrip, func() { t.Land(request.Number, reply) })
			}
		}
	}
	t.Handle(handlerOf(todos))
	t.Attach(listing)
	return t
}

func (s *script) open(config outbox.Config, adjust ...func(*outbox.Env)) *tab {
	t := s.prepare(config, adjust...)
	t.Start()
	s.Advance(100 * time.Millisecond)
	return t
}

func todoID(n int) outbox.RowID { return outbox.RowID{Collection: todos, Key: strconv.Itoa(n)} }

func (t *tab) submit(drafts ...outbox.Draft) outbox.Ticket {
	ticket := t.Ticket()
	t.Submit(ticket, drafts, false)
	return ticket
}

func (t *tab) write(op fold.Op, row outbox.RowID) outbox.Ticket {
	return t.submit(fake.Draft(op, row, fake.Row{"title": row.Key}))
}

// insert adds todos from one number on, in one transaction.
func (t *tab) insert(from, count int) outbox.Ticket {
	drafts, row := make([]outbox.Draft, count), fake.Row{}
	for i := range drafts {
		drafts[i] = fake.Draft(fold.Insert, todoID(from+i), row)
	}
	return t.submit(drafts...)
}

// ingestList gives the tab a full list of todos.
func (t *tab) ingestList(from, count int) { t.Ingest(t.list(from, count)) }

// list returns a full list of todos, as asked for now.
func (t *tab) list(from, count int) outbox.Report {
	report := outbox.Report{Source: todos, Kind: outbox.Listed, AsOf: t.Position}
	for n := from; n < from+count; n++ {
		report.Changes = append(report.Changes, titled(todoID(n).Key, "listed"))
	}
	return report
}

const delivered outbox.Code = ""

// wantEnd lets time pass until a call has ended, and returns how.
func (t *tab) wantEnd(ticket outbox.Ticket, want outbox.Code, within time.Duration) outbox.Done {
	t.script.Helper()
	if !t.script.Until(within, func() bool { return t.Done[ticket].Ticket != 0 }) {
		t.script.Fatalf("call %d has not ended within %v; status %+v", ticket, within, t.Status)
	}
	done, got := t.Done[ticket], delivered
	if done.Failure != nil {
		got = done.Failure.Code
	}
	wantEqual(t.script, "the call's code", got, want)
	return done
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantBetween[T int | time.Duration](t testing.TB, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("%s: got %v, want %v to %v", what, got, least, most)
	}
}

// stored returns the log of the user that tabs have by default.
func (s *script) stored() outbox.Tail {
	tail, err := s.Stores.Open("").Read(0)
	wantEqual(s, "the store's error", err, nil)
	return tail
}

func sizeOf(records []outbox.Record) (bytes, values int) {
	for _, record := range records {
		bytes, values = bytes+len(record.Head), values+len(record.Values)
	}
	return bytes, values
}

// contents returns the log, and each Part that is still there as if it were a record.
func (s *script) contents() []outbox.Record {
	records := s.stored().Records
	parts, err := s.Stores.Open("").ReadParts(s.PartNames)
	wantEqual(s, "the store's error", err, nil)
	return append(records, asRecords(parts)...)
}

func asRecords(parts []outbox.Part) (records []outbox.Record) {
	for _, part := range parts {
		if part.Head != nil {
			records = append(records, outbox.Record{Head: part.Head, Values: part.Values})
		}
	}
	return records
}
