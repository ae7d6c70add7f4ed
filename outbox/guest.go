package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/adoption"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A visit is a signed-in Tab's use of the guest's store, through a Tab that does nothing else.
// It stores op if there is one, and finds what has been set aside for the user.
type visit struct {
	ticket Ticket
	op     wire.Operation
}

// visits go one at a time, since they share a Store.
type visits struct {
	waiting     []visit
	busy, begun bool
}

// Adopt moves the guest's Entries to the tail of this user's queue: all of them, or none.
func (t *Tab) Adopt(ticket Ticket) {
	t.call(ticket, func() {
		if t.env.GuestStore == nil {
			t.waiters.Finish(ticket, nil)
			return
		}
		t.visits.waiting = append(t.visits.waiting, visit{ticket, &adoption.Offer{ID: t.env.NewID(), To: t.config.User}})
	})
}

// visitGuest begins the next visit. The first comes unasked, to wipe the guest's rows and finish an adoption that was cut off.
func (t *Tab) visitGuest() {
	v := &t.visits
	ready := t.publisher.status.Ready
	if !v.begun && ready && t.env.GuestStore != nil && t.reading.hadOtherUser {
		v.begun = true
		v.waiting = append(v.waiting, visit{})
	}
	if v.busy || len(v.waiting) == 0 || !ready && t.phase.ended == nil {
		return
	}
	next := v.waiting[0]
	v.waiting, v.busy = v.waiting[1:], true
	if next.ticket != 0 && t.phase.ended != nil {
		t.do(func() { t.visited(next, nil, t.phase.ended) })
		return
	}
	t.openGuest(next)
}

func (t *Tab) openGuest(v visit) {
	const storing, closing Ticket = 1, 2
	var guest *Tab
	var failure *Failure
	follow := func(update Update) {
		for _, done := range update.Done {
			if done.Ticket == storing {
				failure = done.Failure
				continue
			}
			found := adoption.Waiting(guest.ledger, t.config.User)
			t.do(func() { t.visited(v, found, failure) })
		}
	}
	guest = New(Config{Guest: true, Version: t.config.Version}, Env{
		Store: t.env.GuestStore, Values: t.env.Values, Publish: follow,
		Clock: t.env.Clock, NewID: t.env.NewID, Go: t.env.Go,
	})
	guest.writer.wipeDue = true
	if v.op != nil {
		guest.commandFor(nil, storing, v.op)
	}
	guest.Close(closing) // it neither claims the store nor leads
	guest.Start()
}

func (t *Tab) visited(v visit, found *adoption.Adopt, failure *Failure) {
	t.visits.busy = false
	if v.op != nil {
		t.election.AnnounceClaim() // the guest's tabs hear no other Doorbell of this user's
	}
	if found == nil || failure != nil {
		t.waiters.Finish(v.ticket, failure)
	} else if t.accepts(v.ticket) {
		t.writer.commands = append(t.writer.commands, command{v.ticket, found})
	}
}
