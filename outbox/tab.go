package outbox

import (
	"slices"
	"time"
)

// pollInterval is how often a tab looks at the store with no Doorbell.
const pollInterval = 5 * time.Second

// A Tab is one page's, or one process's, part in a user's Outbox. Its methods
// may be called from any goroutine and return at once; answers come in Updates.
type Tab struct {
	id     ID
	config Config
	env    Env
	loop   loop

	// What has been read.
	life         Life
	position     uint64
	ledger       *ledger
	replica      replica
	otherUser    bool
	hadOtherUser bool
	mixedUp      bool     // the Replica in memory may hold what a source fetched as another user
	outdated     []*entry // queued Entries that may need a migration
	damaged      []Address

	// What is to be stored.
	unsaved  []*submission
	commands []command
	resets   []Done
	words    wordQueue
	pump
	upkeep  upkeep
	wipeDue bool // the log holds rows that must stay in memory only

	waiters
	handlers       []Handler
	handlerChanges uint64
	seat           seat
	drainer        *drainer // set while this tab holds the lock
	requests       uint64
	checks         uint64
	sources        []*source
	view           view
	out            Update

	started, opened bool
	suspended       bool
	leaving         bool
	online          bool
	overruled       bool // a probe got through although online is false
	closers         []Ticket
	ended           *Failure // why the Tab takes no more calls
	stopped         bool
	stopListening   func()
	poll            alarm
	indexing        alarm
}

// New returns a Tab that does nothing until [Tab.Start].
func New(config Config, env Env) *Tab {
	t := &Tab{config: config.withDefaults(), env: env.withDefaults(), online: !config.Offline}
	t.id = t.env.NewID()
	t.ledger = newLedger(t, t.env.Values)
	t.waiting = map[ID]*submission{}
	t.claim, t.mustRead = true, true
	return t
}

// Start makes the Tab's user the current one, and reads the store.
func (t *Tab) Start() { t.do(func() { t.started = true }) }

// Claim makes the Tab's user the current one again.
func (t *Tab) Claim(ticket Ticket) {
	t.call(ticket, func() { t.claim, t.claims = true, append(t.claims, ticket) })
}

// Handle registers a handler, in place of any for the same collection or action.
func (t *Tab) Handle(handler Handler) {
	t.do(func() {
		t.handlers = append(slices.DeleteFunc(t.handlers, func(old Handler) bool {
			return old.Collection == handler.Collection && old.Action == handler.Action
		}), handler)
		t.handlerChanges++
		if t.drainer != nil {
			t.drainer.reconsiderStuck()
		}
	})
}

// Flush tries now, and is done when nothing is pending or in flight.
func (t *Tab) Flush(ticket Ticket) { t.command(ticket, &flush{}) }

// A command is an operation that a call waits for.
type command struct {
	ticket Ticket
	op     refusable
}

type refusable interface {
	operation
	refused() *Failure
}

func (t *Tab) command(ticket Ticket, op refusable) {
	t.call(ticket, func() { t.commands = append(t.commands, command{ticket, op}) })
}

// call runs work that needs the store, unless the Tab has ended.
func (t *Tab) call(ticket Ticket, work func()) {
	t.do(func() {
		if t.accepts(ticket) {
			work()
		}
	})
}

func (t *Tab) accepts(ticket Ticket) bool {
	if t.ended != nil {
		t.finish(ticket, t.ended)
		return false
	}
	t.pause.clear()
	return true
}

// Reset wipes the user's store, in every tab.
func (t *Tab) Reset(ticket Ticket) {
	t.call(ticket, func() {
		t.resets = append(t.resets, Done{Ticket: ticket, Dropped: t.refuseUnsaved(resetFailure)})
		t.words = wordQueue{}
		t.stopSources()
	})
}

// Look reads the store, in case a Doorbell was missed.
func (t *Tab) Look() { t.do(t.lookAround) }

func (t *Tab) lookAround() {
	t.checkConnection()
	t.look()
}

// Suspend lets go of all that a frozen page must not hold. Resume takes it up again.
func (t *Tab) Suspend() {
	t.do(func() {
		if t.suspended = true; t.busy {
			t.env.Store.Disconnect() // a frozen page will not see the call end
		}
	})
}

// Leave is [Tab.Suspend] for a page that is being destroyed. It stays connected
// to the store, because a last write has no time to connect again.
func (t *Tab) Leave() { t.do(func() { t.suspended, t.leaving = true, true }) }

// Resume ends [Tab.Suspend].
func (t *Tab) Resume() {
	t.do(func() {
		t.suspended, t.leaving = false, false
		t.look()
	})
}

// Close stores what was submitted, and then stops. Stored Entries stay.
func (t *Tab) Close(ticket Ticket) {
	t.do(func() {
		t.closers = append(t.closers, ticket)
		if t.ended == nil {
			t.ended = &Failure{Code: CodeClosed, Message: "The Outbox is closed, so this was not saved. Create a new Outbox."}
		}
		t.claim = false // whoever replaces this tab may have claimed already
		t.refuseClaims(t.ended)
		t.stopSources()
	})
}

// abandon ends a Tab that cannot use its store.
func (t *Tab) abandon(failure *Failure) {
	t.ended, t.out.Fatal = failure, failure
	t.refuseAll(failure)
	t.words, t.wipeDue = wordQueue{}, false
}

func (t *Tab) awake() bool { return t.started && !t.suspended && t.ended == nil }

// step brings everything into line with what has just happened.
func (t *Tab) step() {
	if t.started && !t.stopped {
		t.keepListening()
		t.keepSeat()
		t.keepSources()
		if t.drainer != nil {
			t.drainer.flySealed()
		}
		t.runPump()
		if t.ended != nil && !t.busy && !t.hasWork() {
			t.stopped = true
			t.pause.clear()
			t.upkeep.quiet.clear()
			t.releaseWaiters(&Failure{Code: CodeClosed, Message: "The Outbox was closed, or its user changed, before this write was delivered. It is still stored, and goes when this user is back."})
		}
	}
	if t.stopped {
		for _, ticket := range t.closers {
			t.finish(ticket, nil)
		}
		t.closers = nil
	}
	if t.connected && !t.busy && (t.suspended && !t.leaving || t.stopped) {
		t.connected = false
		t.env.Store.Disconnect()
	}
	t.publish()
	t.wipeGuest()
}

func (t *Tab) keepListening() {
	switch {
	case !t.awake():
		t.poll.clear()
		if t.stopListening != nil {
			t.stopListening()
			t.stopListening = nil
		}
		return
	case t.stopListening == nil:
		t.stopListening = t.env.Doorbell.Listen(func(message []byte) { t.do(func() { t.receive(message) }) })
	}
	if !t.poll.isSet() {
		t.set(&t.poll, pollInterval, func() {
			t.ledger.recent.age()
			t.lookAround()
		})
	}
}
