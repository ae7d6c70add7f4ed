package election_test

import (
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/dispatch"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/election"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A lock is granted and stolen by the test.
type lock struct {
	changed        func(held bool) // of the latest request
	wanted, steals int
}

func (l *lock) Request(steal bool, changed func(bool)) func() {
	l.changed = changed
	l.wanted++
	if steal {
		l.steals++
	}
	return func() { l.wanted-- }
}

// A doorbell reaches one other tab, if it has one.
type doorbell struct {
	receive func([]byte)
	other   *doorbell
}

func (d *doorbell) Listen(receive func([]byte)) func() {
	d.receive = receive
	return func() {}
}

func (d *doorbell) Ring(message []byte) {
	if d.other != nil {
		d.other.receive(message)
	}
}

type tab struct {
	*election.Election
	lock  lock
	bell  doorbell
	looks int
}

var todos = call.Handler{Collection: "todos", Delete: true}

// newTab returns one that has asked for the lock, and has one Entry queued.
func newTab(clock *fake.Clock, user string, handlers ...call.Handler) *tab {
	t, l := &tab{}, ledger.New(fake.Values{}, 1)
	h := &wire.Header{Format: wire.Format, Version: 1}
	l.Apply(&ledger.Upgrade{}, h)
	draft := fake.Draft(fold.Delete, model.RowID{Collection: "todos", Key: "1"}, nil)
	l.Apply(&ledger.Enqueue{Entries: []*ledger.Entry{entry.New(draft, wire.ID{1}, 0)}}, h)
	timers := &timer.Timers{Clock: clock, Run: func(work func()) {
		work()
		t.Keep(true, true, false)
	}}
	t.Election = &election.Election{Env: election.Env{
		Lock: &t.lock, Doorbell: &t.bell, Timers: timers, Ledger: l, User: user, Look: func() { t.looks++ },
		Dispatcher: &dispatch.Dispatcher{
			Env:        dispatch.Env{Ledger: l, Timers: timers, Version: 1},
			Connection: dispatch.Connection{Online: true}, Handlers: handlers,
		},
	}}
	t.Listen(true)
	t.Keep(true, true, false)
	return t
}

func connect(a, b *tab) { a.bell.other, b.bell.other = &b.bell, &a.bell }

func TestThereIsADrainerOnlyWhileTheLockIsHeld(t *testing.T) {
	for name, lose := range map[string]func(*tab){
		"the lock is stolen":   func(tab *tab) { tab.lock.changed(false) },
		"the tab may not lead": func(tab *tab) { tab.Keep(false, true, false) },
		"the log has a later term": func(tab *tab) {
			tab.Dispatcher.Drainer.Confirmed = true
			tab.Ledger.Apply(&ledger.Lead{}, &wire.Header{Writer: wire.ID{2}, Term: 1, Version: 1})
			tab.Keep(true, true, false)
		},
	} {
		tab := newTab(&fake.Clock{}, "ann", todos)
		early, grant := tab.Dispatcher.Drainer, tab.lock.changed
		grant(true)
		if early != nil || tab.Dispatcher.Drainer == nil {
			t.Fatal("the Drainer must start with the grant")
		}
		lose(tab)
		grant(true) // of a request that has ended
		if tab.Dispatcher.Drainer != nil || tab.lock.wanted != 1 {
			t.Errorf("%s: it drains: %v, with %d requests for the lock", name, tab.Dispatcher.Drainer != nil, tab.lock.wanted)
		}
	}
}

func TestEachStealDoublesThePatienceUntilAnEntryEnds(t *testing.T) {
	clock := &fake.Clock{}
	tab := newTab(clock, "ann", todos)
	for i, asks := range []time.Duration{3, 6, 12, 3} {
		if i == 3 {
			tab.EntryEnded()
		}
		start := clock.Elapsed()
		clock.Until(time.Minute, func() bool { return tab.lock.steals > i })
		if got, want := clock.Elapsed()-start, (asks+1)*600*time.Millisecond; got != want {
			t.Errorf("steal %d came after %v, want %v", i+1, got, want)
		}
	}
}

func TestOnlyTheUsersOwnLeaderKeepsAFollowerFromStealing(t *testing.T) {
	for user, own := range map[string]bool{"ann": true, "bob": false} {
		clock := &fake.Clock{}
		leader, follower := newTab(clock, user, todos), newTab(clock, "ann", todos)
		leader.lock.changed(true)
		connect(leader, follower)
		clock.Advance(time.Minute)
		knows := follower.LeaderCanSend(follower.Ledger.Sorted()[0])
		if (follower.lock.steals == 0) != own || knows != own {
			t.Errorf("beside %s's leader: %d steals, and LeaderCanSend is %v", user, follower.lock.steals, knows)
		}
	}
}

func TestACommitRingsForItsUserAndAClaimForAll(t *testing.T) {
	for user, want := range map[string]int{"ann": 2, "bob": 1} {
		sender, other := newTab(&fake.Clock{}, "ann"), newTab(&fake.Clock{}, user)
		connect(sender, other)
		sender.AnnounceCommit()
		sender.AnnounceClaim()
		sender.bell.Ring([]byte("not a message"))
		if other.looks != want {
			t.Errorf("%s's tab looked %d times, want %d", user, other.looks, want)
		}
	}
}
