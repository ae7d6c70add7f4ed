package outbox_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var guest = outbox.Config{Guest: true, Offline: true}

func (s *script) signIn() *tab {
	return s.open(outbox.Config{User: "ann"}, func(env *outbox.Env) { env.GuestStore = s.Stores.Open("") })
}

// listedRowsStored counts the rows from a source in the guest's store.
func (s *script) listedRowsStored() (count int) {
	for _, record := range s.contents() {
		for _, value := range record.Values {
			if fake.RowOf(value)["title"] == "listed" {
				count++
			}
		}
	}
	return count
}

func TestASignInWipesTheGuestsRowsAndKeepsTheirWrites(t *testing.T) {
	for _, staysOpen := range []bool{false, true} {
		s := newScript(t)
		first := s.open(guest)
		first.ingestList(1, 3)
		first.insert(9, 1)
		s.Advance(time.Second)
		wantEqual(t, "rows stored where nobody has signed in", s.listedRowsStored(), 3)
		if !staysOpen {
			first.Crash()
		}

		s.signIn()
		wantEqual(t, "rows stored after a sign-in", s.listedRowsStored(), 0)
		wantEqual(t, "requests", len(s.sent), 0)
		second := s.open(guest)
		wantEqual(t, "rows shown to the next guest", len(second.Rows), 1)
		wantEqual(t, "pending", second.Status.Pending, 1)
		if staysOpen {
			wantEqual(t, "rows left in the first tab", len(first.Rows), 1)
		}
	}
}

func TestOnceANameHasHadAUserAGuestsRowsStayInMemory(t *testing.T) {
	s := newScript(t)
	s.signIn()
	tab := s.open(outbox.Config{Guest: true})
	tab.ingestList(1, 3)
	tab.wantEnd(tab.insert(10, 100), delivered, time.Second)
	s.Advance(time.Minute)
	wantEqual(t, "rows shown", len(tab.Rows), 103)
	_, values := sizeOf(s.contents())
	wantEqual(t, "values stored", values, 0)
}

func TestAGuestWipesTheRowsThatASignInLeft(t *testing.T) {
	s := newScript(t)
	first := s.open(guest)
	first.ingestList(1, 3)
	s.Advance(time.Second)
	first.Crash()
	s.open(outbox.Config{User: "ann"}).Crash()

	wantEqual(t, "rows shown", len(s.open(guest).Rows), 0)
	wantEqual(t, "rows stored", s.listedRowsStored(), 0)
}
