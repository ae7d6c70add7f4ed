package outbox

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/adoption"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/background"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/commands"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/dispatch"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/election"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/inbox"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/listing"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/loop"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/operations"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/overlay"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/preview"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/room"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wipe"
)

// pollInterval is how often a tab looks at the store with no Doorbell.
const pollInterval = 5 * time.Second

// A Tab is one page's, or one process's, part in a user's Outbox. Its methods
// may be called from any goroutine and return at once; answers come in Updates.
//
// It joins the parts, each of which owns its state. All of them run on its loop, so none needs a lock.
type Tab struct {
	id     ID
	config Config
	env    Env
	loop   loop.Loop
	timers *timer.Timers

	journal    *journal.Journal
	ledger     *ledger.Ledger
	replica    *replica.Replica
	sources    *source.Sources
	waiters    *waiters.Waiters
	screen     *overlay.Screen
	listing    *listing.Listing
	dispatcher *dispatch.Dispatcher
	election   *election.Election

	phase     phase
	reading   reading
	writer    writer
	publisher publisher
	visits    adoption.Visits
	wiper     *wipe.Wiper
	keeper    *room.Keeper
	commands  commands.Queue
	migrator  mend.Migrator
	tallier   inbox.Tallier
	previewer preview.Previewer
	shift     background.Shift
}

// A phase is where a Tab is in its life.
type phase struct {
	started, opened    bool // opened once the log has been read
	suspended, leaving bool
	ended              *Failure // why the Tab takes no more calls
	stopped            bool     // it has ended, and stored all that it could
	closers            []Ticket
}

// New returns a Tab that does nothing until [Tab.Start].
func New(config Config, env Env) *Tab {
	config, env = config.withDefaults(), env.withDefaults()
	t := &Tab{id: env.NewID(), config: config, env: env, writer: writer{claim: !config.Background}}
	t.timers = &timer.Timers{Clock: env.Clock, Uptime: env.Uptime, Run: t.do, Random: func() byte { return env.NewID()[0] }}
	t.journal = &journal.Journal{Store: env.Store, Timers: t.timers, Spawn: env.Go, MustRead: true}
	t.ledger = ledger.New(env.Values, config.Version)
	t.screen = &overlay.Screen{Ledger: t.ledger, Values: env.Values}
	t.waiters = waiters.New(t.ledger, env.NewID, t.screen.Touch)
	t.screen.Waiters = t.waiters
	deliveries := &delivered.Tables{Values: env.Values, Version: config.Version}
	t.replica = &replica.Replica{Ledger: t.ledger, Values: env.Values, Deliveries: deliveries, Version: config.Version, TabID: t.id}
	t.sources = &source.Sources{
		Ledger: t.ledger, Replica: t.replica, Deliveries: deliveries,
		Values: env.Values, Fields: env.Fields, Timers: t.timers, Hidden: config.Hidden,
		Changed: t.screen.ConfirmedChanged, Expect: t.screen.Expect, IsUnsaved: t.screen.IsUnsaved,
	}
	t.dispatcher = &dispatch.Dispatcher{
		Env: dispatch.Env{
			Ledger: t.ledger, Values: env.Values, Timers: t.timers, NewID: env.NewID,
			TabID: t.id, Version: config.Version, Concurrency: config.Concurrency, MaxAttempts: config.MaxAttempts, Renews: config.Renews,
			ConfirmedRow: t.sources.Row, MayStart: t.mayLead, LastRead: t.lastRead, Read: t.journal.Look,
		},
		Connection: dispatch.Connection{Online: !config.Offline, Doubted: config.DoubtOffline, Probe: env.Probe},
	}
	t.listing = &listing.Listing{Ledger: t.ledger, Version: config.Version, CanSend: t.anyTabCanSend}
	t.election = &election.Election{Env: election.Env{
		Lock: env.Lock, Doorbell: env.Doorbell, Timers: t.timers,
		Ledger: t.ledger, Dispatcher: t.dispatcher, User: config.User, Look: t.look, Progressed: t.listing.Progressed, GivesWay: config.Background,
	}}
	t.wiper, t.keeper = t.newWiper(), t.newKeeper()
	t.commands = commands.Queue{Waiters: t.waiters, Wiper: t.wiper, Visits: &t.visits}
	t.migrator = mend.Migrator{Ledger: t.ledger, Version: config.Version, Convert: config.Migrate}
	t.tallier = inbox.Tallier{Ledger: t.ledger, Journal: t.journal, Leave: env.Tally}
	t.previewer = preview.Previewer{Ledger: t.ledger, Journal: t.journal, Sources: t.sources, Screen: t.screen, Timers: t.timers, Leave: env.Preview}
	t.shift.Election = t.election
	t.reading.reader = journal.Reader{NewOperation: operations.Reading(env.ReadInbox), Apply: t.applyRead, Damaged: t.noteDamage, TooNew: t.refuseNewerFormat}
	return t
}

// do runs work on the Tab's loop.
func (t *Tab) do(work func()) { t.loop.Do(work, t.step) }

// Batch makes the calls inside it count as one, so that they share a commit and an Update.
func (t *Tab) Batch(calls func()) { t.do(calls) }

func (t *Tab) awake() bool { return t.phase.started && !t.phase.suspended && t.phase.ended == nil }

func (t *Tab) mayLead() bool { return t.awake() && !t.reading.otherUser && len(t.writer.resets) == 0 }

// mayMigrate keeps a worker that has no Migrate from failing the Entries that its page would convert.
func (t *Tab) mayMigrate() bool {
	return t.phase.ended == nil && (!t.config.Background || t.config.Migrate != nil)
}

// inStep tells whether the ledger is the store's, as of the last read.
func (t *Tab) inStep() bool {
	return t.phase.opened && !t.journal.IsBehind() && len(t.writer.resets) == 0
}

func (t *Tab) lastRead() dispatch.ReadState {
	j := t.journal
	return dispatch.ReadState{Number: j.Reads, Began: j.ReadAt, InStep: t.inStep(), Quiet: !j.WantsRead && j.Failures == 0}
}

func (t *Tab) anyTabCanSend(e *ledger.Entry) bool {
	return t.dispatcher.CanSend(e) || t.election.LeaderCanSend(e)
}

// look asks for a read of the store, and notices a change of connection that came with no event.
func (t *Tab) look() {
	t.checkConnection()
	t.journal.Look()
}

func (t *Tab) checkConnection() {
	if online := t.dispatcher.Connection.Online; t.env.Online != nil && t.env.Online() != online {
		t.setOnline(!online)
	}
}

func (t *Tab) setOnline(online bool) {
	if !online && !t.dispatcher.Connection.Online {
		return
	}
	t.dispatcher.SetOnline(online)
	t.journal.Look()
	if online {
		t.sources.Revive()
	}
}

// abandon ends a Tab that cannot use its store.
func (t *Tab) abandon(failure *Failure) {
	t.phase.ended, t.publisher.out.Fatal = failure, failure
	t.refuseAll(failure)
	t.dropUnstoredRows()
}

var closedFailure = &Failure{Code: CodeClosed, Message: "The Outbox was closed, or its user changed, before this write was delivered. It is still stored, and goes when this user is back."}

// step brings every part into line with what has just happened, and publishes the result.
func (t *Tab) step() {
	p := &t.phase
	if p.started && !p.stopped {
		t.keepShift()
		t.keepListening()
		t.election.Keep(t.mayLead(), t.inStep(), t.journal.RereadAll)
		t.wiper.Follow(p.opened)
		t.keepSources()
		if d := t.dispatcher.Drainer; d != nil {
			d.FlySealed()
		}
		t.election.AnnounceProgress()
		t.callStoreIfDue()
		if t.inStep() {
			t.tallier.Keep(t.dispatcher.Leads() || t.config.Background)
			t.previewer.Keep()
		}
		if p.ended != nil && !t.journal.Busy && !t.hasWork() {
			p.stopped = true
			t.journal.Stop()
			t.waiters.Release(closedFailure)
			t.shift.End()
			t.publisher.out.ShiftOver = t.config.Background
		}
	}
	if p.stopped {
		for _, ticket := range p.closers {
			t.waiters.Finish(ticket, nil)
		}
		p.closers = nil
	}
	if p.suspended && !p.leaving || p.stopped {
		t.journal.Disconnect()
	}
	t.publish()
	t.visitGuest()
}

// keepShift closes a service worker's Tab when its time is up.
func (t *Tab) keepShift() {
	if !t.config.Background || !t.phase.opened || t.phase.ended != nil {
		return
	}
	storing := t.hasWork() || !t.inStep() || t.journal.WantsRead || t.mayMigrate() && t.migrator.HasOutdated()
	if t.shift.IsOver(t.reading.otherUser, storing && !t.journal.HasGivenUp()) {
		t.phase.ended = closedFailure
	}
}

func (t *Tab) keepListening() {
	poll := &t.reading.poll
	t.election.Listen(t.awake())
	switch {
	case !t.awake():
		poll.Clear()
	case !poll.IsSet():
		t.timers.Set(poll, pollInterval, func() {
			t.ledger.AgeDeliveries()
			t.sources.Tidy()
			t.look()
		})
	}
}
