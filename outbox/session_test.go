package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var signedOut = &outbox.Problem{Name: "HTTPError", Message: "Sign in", Status: 401}

// renewing returns a tab that answers each Unauthorized after 100 ms, with what renew says.
func (s *script) renewing(renew func() bool) *tab {
	t := s.open(outbox.Config{Renews: true})
	answer := t.OnUpdate
	t.OnUpdate = func(update outbox.Update) {
		answer(update)
		if update.Unauthorized {
			t.After(100*time.Millisecond, func() { t.Renewed(renew()) })
		}
	}
	return t
}

func TestOneRenewalServesEveryRequestThatMetA401(t *testing.T) {
	s, renewals := newScript(t), 0
	tab := s.renewing(func() bool {
		renewals++
		s.backend = answerWith(nil)
		return true
	})
	for round := 1; round <= 2; round++ {
		s.backend = answerWith(signedOut)
		tab.wantEnd(tab.insert(100*round, 40), delivered, 300*time.Millisecond)
		wantEqual(t, "renewals", renewals, round)
	}
}

func TestARenewalThatDoesNotHelpBacksOff(t *testing.T) {
	for _, claimsSuccess := range []bool{true, false} {
		s, renewals := newScript(t), 0
		s.backend = answerWith(signedOut)
		tab := s.renewing(func() bool {
			renewals++
			return claimsSuccess
		})
		tab.insert(1, 40)
		s.Advance(time.Minute)
		wantBetween(t, "renewals", renewals, 3, 8)
		wantBetween(t, "requests", len(s.sent), 16, 32)
		wantEqual(t, "status", tab.Status.Blocked, outbox.BlockedUnauthorized)
	}
}

func (t *tab) adopt() outbox.Ticket {
	ticket := t.Ticket()
	t.Adopt(ticket)
	return ticket
}

func TestAdoptionKeepsOrderFailuresAndTheKeysOfFlights(t *testing.T) {
	s := newScript(t)
	first := s.open(outbox.Config{Guest: true})
	s.backend = answerWith(refused)
	first.wantEnd(first.insert(1, 1), outbox.CodeRejected, time.Second)
	s.backend = nil
	flown := first.insert(2, 1)
	s.Advance(time.Second)
	first.write(fold.Update, todoID(2))
	s.Advance(time.Second)

	s.backend = answerWith(nil)
	ann := s.signIn()
	ann.wantEnd(ann.adopt(), delivered, time.Second)
	first.wantEnd(flown, outbox.CodeClosed, time.Second)
	s.Advance(time.Second)
	wantEqual(t, "requests", len(s.sent), 4)
	wantEqual(t, "the key of the write that had flown", s.sent[2].ID, s.sent[1].ID)
	wantEqual(t, "the last write", s.sent[3].Flights[0].Op, fold.Update)
	wantEqual(t, "the user's failures", ann.Status.Failed, 1)
	wantEqual(t, "the guest's Entries", first.Status.Failed+first.Status.Pending, 0)
}

func TestAnAdoptionThatIsCutOffAnywhereMovesAllOrNone(t *testing.T) {
	seen := map[int]bool{}
	for cut := range 30 {
		s := newScript(t)
		first := s.open(guest)
		first.insert(1, 3)
		s.Advance(time.Second)
		first.Crash()
		ann := s.signIn()
		ann.adopt()
		s.Advance(time.Duration(cut) * time.Millisecond)
		ann.Crash()

		// The guest comes back first, and sends whatever is still its own.
		between := s.open(outbox.Config{Guest: true})
		s.Advance(time.Minute)
		between.Crash()
		s.signIn()
		s.Advance(time.Minute)
		keys, asGuest := map[outbox.ID]bool{}, 0
		for _, request := range s.sent {
			keys[request.ID] = true
			if request.by == between {
				asGuest++
			}
		}
		wantEqual(t, "different requests", len(keys), 3)
		wantEqual(t, "some and not all sent as the guest", asGuest%3, 0)
		seen[asGuest] = true
	}
	wantEqual(t, "ends that were seen", len(seen), 2)
}

func TestATransferSurvivesACompactionOfTheGuestsLog(t *testing.T) {
	s := newScript(t)
	first := s.open(guest)
	first.insert(1, 100)
	s.Advance(time.Second)
	ann := s.signIn()
	ann.Intercept = func(call fake.Call) (outbox.Tail, error) {
		if call.Method == fake.Append {
			return outbox.Tail{}, outbox.ErrQuota
		}
		return call.Run()
	}
	ann.wantEnd(ann.adopt(), outbox.CodeQuota, time.Minute)
	ann.Crash()
	first.Crash()
	between := s.open(guest)
	s.Advance(time.Minute)
	wantEqual(t, "the guest's Entries", between.Status.Pending, 0)
	wantEqual(t, "the first record's page", s.stored().Records[0].Page, 1)

	s.signIn()
	s.Advance(time.Minute)
	wantEqual(t, "requests", len(s.sent), 100)
}

func TestASignOutThatIsCutOffKeepsTheWritesAndEndsWithNoRows(t *testing.T) {
	for cut := 3; cut < 10; cut++ {
		s := newScript(t)
		first := s.open(outbox.Config{Offline: true})
		first.ingestList(1, 5)
		first.insert(10, 2)
		s.Advance(time.Second)
		wantEqual(t, "rows stored before", s.listedRowsStored(), 5)
		first.ResetRows(first.Ticket())
		s.Advance(time.Duration(cut) * time.Millisecond)
		first.Crash()

		next := s.open(outbox.Config{Offline: true})
		wantEqual(t, "rows stored", s.listedRowsStored(), 0)
		wantEqual(t, "rows shown", len(next.Rows), 2)
		next.ingestList(1, 5)
		s.Advance(time.Second)
		wantEqual(t, "rows shown by a later tab", len(s.open(outbox.Config{Offline: true}).Rows), 7)
	}
}
