package outbox_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// wantSent compares the requests so far, each as its keys or its action. Those that left together are joined by a space.
func (s *script) wantSent(want ...string) {
	s.Helper()
	var got []string
	for i, request := range s.sent {
		var names []string
		for _, flight := range request.Flights {
			names = append(names, flight.Action+strings.Trim(flight.Key, `"`))
		}
		name := strings.Join(names, "+")
		if i > 0 && request.at-s.sent[i-1].at < roundTrip {
			got[len(got)-1] += " " + name
		} else {
			got = append(got, name)
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("sent %q, want %q", got, want)
	}
}

func tempInsert(n int) outbox.Draft { return fake.Draft(fold.Insert, tempTodo(n), fake.Row{}) }

func TestTempIDInsertsArriveInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		batchSize int
		unordered bool
		want      []string
	}{
		"one by one":     {want: []string{"temp_1 9", "temp_2", "temp_3"}},
		"in batches":     {batchSize: 100, want: []string{"temp_1+temp_2+temp_3+9"}},
		"in two":         {batchSize: 2, want: []string{"temp_1+temp_2 9", "temp_3"}},
		"unless told so": {unordered: true, want: []string{"temp_1 temp_2 temp_3 9"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = assignKeys
			tab := s.open(outbox.Config{})
			tab.Handle(outbox.Handler{Collection: todos, Insert: true, BatchSize: c.batchSize})
			drafts := []outbox.Draft{tempInsert(1), tempInsert(2), tempInsert(3), fake.Draft(fold.Insert, todoID(9), fake.Row{})}
			for i := range drafts {
				drafts[i].Unordered = c.unordered
			}
			tab.wantEnd(tab.submit(drafts...), delivered, time.Second)
			s.wantSent(c.want...)
		})
	}
}

func TestABatchCarriesNoTempIDOfAnotherOfItsRows(t *testing.T) {
	for _, lane := range []string{"", todos} {
		s := newScript(t)
		s.backend = assignKeys
		tab := s.open(outbox.Config{})
		tab.Handle(outbox.Handler{Collection: todos, BatchSize: 100})
		drafts := []outbox.Draft{tempInsert(1), tempInsert(2), fake.Draft(fold.Update, tempTodo(2), fake.Row{"parent": tempTodo(1).Key})}
		for i := range drafts {
			drafts[i].Lane = lane
		}
		tab.wantEnd(tab.submit(drafts...), delivered, time.Second)
		s.wantSent("temp_1+temp_2", "real_2")
		wantEqual(t, "the parent", fake.RowOf(s.sent[1].Flights[0].Value)["parent"], fake.Key("real_1"))
	}
}

func TestOnlyAFailingTempIDInsertLetsTheRestPass(t *testing.T) {
	for name, c := range map[string]struct {
		problem       *outbox.Problem
		othersSucceed bool
		passes        bool
	}{
		"a 500 again and again":      {problem: serverError, passes: true},
		"a 502 while others succeed": {problem: badGateway, othersSucceed: true, passes: true},
		"a 502 alone":                {problem: badGateway},
		"a dead network":             {problem: unreachable},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = failing(c.problem, oneOf(tempTodo(1)))
			tab := s.openWithNotes(outbox.Config{})
			tab.submit(tempInsert(1))
			rest := tab.submit(tempInsert(2), tempInsert(3))
			s.Advance(100 * time.Millisecond)
			if c.othersSucceed {
				tab.write(fold.Insert, noteID(1))
			}
			s.Advance(5 * time.Second)
			wantEqual(t, "the rest went soon", tab.Done[rest].Ticket == rest, c.passes)
			s.Advance(time.Hour)
			wantEqual(t, "the rest went", tab.Done[rest].Ticket == rest, c.passes)
		})
	}
}

func TestAnOutageThatComesAndGoesChangesNoOrder(t *testing.T) {
	s := newScript(t)
	tab := s.openWithNotes(outbox.Config{})
	var arrived []string
	up := func(request outbox.Request) outbox.Reply {
		if flight := request.Flights[0]; isTodo(flight.RowID) {
			arrived = append(arrived, flight.Key)
		}
		return assignKeys(request)
	}
	s.backend = answerWith(unreachable)
	for n := range 9 {
		tab.submit(tempInsert(n))
	}
	for n := range 10 {
		s.Advance(40 * time.Second)
		s.backend = up
		tab.write(fold.Insert, noteID(n))
		s.Advance(3 * roundTrip)
		s.backend = answerWith(unreachable)
	}
	s.backend = up
	s.Advance(time.Minute)
	wantEqual(t, "inserts", len(arrived), 9)
	wantEqual(t, "in order", slices.IsSorted(arrived), true)
}

func TestWhatMentionsAFailedInsertFailsWithItAndFollowsItsRetry(t *testing.T) {
	for key, fails := range map[string]bool{
		`"trip"`: true, `"temp_1"`: true, "9007199254740991": true, "7": false, `"7"`: false, "1700000000000": false,
	} {
		s := newScript(t)
		parent := outbox.RowID{Collection: notes, Key: key}
		s.backend = failing(refused, oneOf(parent))
		tab := s.openWithNotes(outbox.Config{})
		tab.write(fold.Insert, parent)
		child := tab.submit(fake.Draft(fold.Insert, todoID(1), fake.Row{}), outbox.Draft{
			Writes: []outbox.Write{{RowID: todoID(2), Op: fold.Insert, Value: fake.Row{}}}, Mentions: []outbox.Mention{outbox.MentionOf(key)},
		})
		if !fails {
			tab.wantEnd(child, delivered, time.Second)
			continue
		}
		tab.wantEnd(child, outbox.CodeDependency, time.Second)
		s.backend, s.sent = answerWith(nil), nil
		tab.retry(tab.entriesInOrder()[0].ID)
		s.Advance(time.Second)
		s.wantSent(strings.Trim(key, `"`), "2")
	}
}

func TestAKeyWhoseInsertFailedEarlierHoldsUpNoLaterWrite(t *testing.T) {
	s := newScript(t)
	s.backend = failing(refused, oneOf(todoNamed("ann")))
	tab := s.open(outbox.Config{})
	tab.wantEnd(tab.write(fold.Insert, todoNamed("ann")), outbox.CodeRejected, time.Second)
	tab.wantEnd(tab.submit(fake.Draft(fold.Insert, todoID(1), fake.Row{"owner": fake.Key("ann")})), delivered, time.Second)
}

func TestAnActionWithNoLaneKeepsItsPlace(t *testing.T) {
	for lane, want := range map[string][]string{"": {"1 10 12", "complete", "2 11"}, "own": {"1 10 complete 2 11 12"}} {
		s := newScript(t)
		tab := s.openWithNotes(outbox.Config{})
		tab.Handle(outbox.Handler{Action: "complete"})
		list := fake.Row{"list": fake.Key("trip")}
		tab.submit(
			fake.Draft(fold.Insert, todoID(1), fake.Row{}),
			fake.Draft(fold.Insert, noteID(10), list),
			outbox.Draft{
				Action: "complete", Lane: lane, Payload: list, Writes: []outbox.Write{{RowID: todoID(0), Op: fold.Update, Value: fake.Row{}}},
				Mentions: []outbox.Mention{outbox.MentionOf(list["list"]), outbox.MentionOf(fake.Key("ann"))}, InPayload: 1,
			},
			fake.Draft(fold.Insert, todoID(2), fake.Row{}),
			fake.Draft(fold.Insert, noteID(11), list),
			fake.Draft(fold.Insert, noteID(12), fake.Row{"owner": fake.Key("ann")}),
		)
		s.Advance(time.Second)
		s.wantSent(want...)
	}
}

// refuseOnce answers a row's first request with a Problem.
func refuseOnce(problem *outbox.Problem, row outbox.RowID) func(outbox.Request) outbox.Reply {
	seen := false
	return failing(problem, func(other outbox.RowID) bool {
		first := other == row && !seen
		seen = seen || first
		return first
	})
}

func TestAWriteThatOvertookAnotherGetsOneMoreTry(t *testing.T) {
	for name, c := range map[string]struct {
		problem outbox.Problem
		want    outbox.Code
	}{
		"a plain refusal":   {outbox.Problem{Status: 409}, delivered},
		"a 412":             {outbox.Problem{Status: 412}, outbox.CodeRejected},
		"a partial handler": {outbox.Problem{Status: 409, Partial: true}, outbox.CodeRejected},
		"unseen requests":   {outbox.Problem{Status: 409, Unseen: true}, outbox.CodeRejected},
		"a bug":             {outbox.Problem{Name: "TypeError"}, outbox.CodeRejected},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t)
			s.backend = refuseOnce(&c.problem, todoID(2))
			tab := s.open(outbox.Config{})
			var insert outbox.Ticket
			tab.Batch(func() {
				tab.submit(outbox.Draft{Writes: []outbox.Write{{RowID: todoID(1), Op: fold.Update, Value: fake.Row{}}}, Solo: true})
				tab.write(fold.Delete, todoID(1))
				insert = tab.insert(2, 1)
			})
			tab.wantEnd(insert, c.want, time.Second)
			if c.want == delivered {
				s.wantSent("1 2", "1", "2")
				wantEqual(t, "the second try has the first's id", s.sent[3].ID == s.sent[1].ID, false)
			}
		})
	}
}

func TestThereIsNoThirdTryAndNoneAfterAnUnknownOutcome(t *testing.T) {
	for first, tries := range map[*outbox.Problem]int{refused: 2, unreachable: 2, {Status: 429}: 3} {
		s := newScript(t)
		s.backend = nil
		tab := s.open(outbox.Config{})
		tab.write(fold.Update, todoID(1))
		second := tab.write(fold.Update, todoID(2))
		s.Advance(roundTrip)
		s.backend = answerWith(refused)
		tab.Land(s.sent[1].Number, outbox.Reply{Problem: first})
		s.Advance(time.Second)
		tab.Land(s.sent[0].Number, outbox.Reply{})
		tab.wantEnd(second, outbox.CodeRejected, time.Second)
		wantEqual(t, "tries", len(s.sent)-1, tries)
	}
}

func TestASecondTryWaitsForNothingThatIsStuck(t *testing.T) {
	s := newScript(t)
	s.backend = func(request outbox.Request) outbox.Reply {
		if request.Flights[0].RowID == todoID(1) {
			return outbox.Reply{Problem: serverError}
		}
		return outbox.Reply{Problem: refused}
	}
	tab := s.open(outbox.Config{})
	tab.write(fold.Insert, noteID(1)) // no tab has its handler
	tab.write(fold.Update, todoID(1))
	s.Advance(roundTrip / 2)
	tab.write(fold.Delete, todoID(1))
	tab.wantEnd(tab.insert(2, 1), outbox.CodeRejected, 3*time.Second)
}

func TestSecondTriesGoInOneBatch(t *testing.T) {
	s := newScript(t)
	s.backend = failing(refused, isTodo)
	tab := s.openWithNotes(outbox.Config{})
	tab.Handle(outbox.Handler{Collection: todos, BatchSize: 100})
	tab.write(fold.Delete, noteID(9))
	tab.wantEnd(tab.insert(1, 3), outbox.CodeRejected, time.Second)
	s.wantSent("9 1+2+3", "1+2+3")
}

func TestAFoldThatOvertookAnotherWriteGetsOneMoreTry(t *testing.T) {
	s := newScript(t)
	s.backend = refuseOnce(&outbox.Problem{Status: 409}, todoID(1))
	tab := s.open(outbox.Config{})
	all := tab.submit(
		fake.Draft(fold.Update, todoID(1), fake.Row{"done": "yes"}),
		outbox.Draft{Writes: []outbox.Write{{RowID: todoID(2), Op: fold.Update, Value: fake.Row{}}}, Solo: true},
		fake.Draft(fold.Delete, todoID(2), nil),
		fake.Draft(fold.Update, todoID(1), fake.Row{"name": "that of the second"}),
	)
	tab.wantEnd(all, delivered, time.Second)
	s.wantSent("1 2", "2", "1")
}

func TestASecondTryOutlastsAReloadAfterA401(t *testing.T) {
	s := newScript(t)
	s.backend = answerWith(&outbox.Problem{Status: 401})
	tab := s.open(outbox.Config{})
	tab.write(fold.Delete, todoID(1))
	tab.insert(2, 1)
	s.Advance(10 * roundTrip)
	tab.Crash()
	s.backend, s.sent = refuseOnce(&outbox.Problem{Status: 409}, todoID(2)), nil
	wantEqual(t, "the status", s.open(outbox.Config{}).Status, outbox.Status{Ready: true, Leader: true})
	s.wantSent("1 2", "2")
}
