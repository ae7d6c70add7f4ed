package outbox

import (
	"time"
	"uuid"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/election"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

// Config is what the app chooses.
type Config struct {
	// User tells this user's Doorbell messages from others'.
	User string
	// Version is the app's data version. Default 1.
	Version uint64
	// Concurrency limits the requests in the air. Default 16.
	Concurrency int
	// MaxAttempts is how many refusals an Entry takes before it fails. Default 1.
	MaxAttempts int
	// Offline is the state at the start; see [Tab.SetOnline].
	Offline bool
	// Hidden is the state at the start; see [Tab.SetHidden].
	Hidden bool
	// DoubtOffline calls [Env.Probe] now and then while offline.
	DoubtOffline bool
	// Guest says that nobody is signed in. Once the name has had a user, a guest's rows are not stored.
	Guest bool
	// Renews says that the app answers [Update.Unauthorized].
	Renews bool
	// Migrate brings older Entries into today's shape, or sets their Problem.
	Migrate func([]Migration)
	// Background is for a service worker. The Tab never makes its user the current one, gives way to any other, leaves
	// the data version alone unless it has Migrate, and closes by itself when it can send no more: see [Notices.ShiftOver].
	Background bool
}

// Env is the world around a Tab. Store, Values and Publish are required.
type Env struct {
	Store  Store
	Values Values
	// Fields, if set, lets a delivered write give way to a source field by field, and not as a whole.
	Fields Fields
	// Publish gets each Update, one at a time. It may call the Tab, and must not block.
	Publish func(Update)
	// Lock and Doorbell may be nil where a store has only one Tab.
	Lock     Lock
	Doorbell Doorbell
	// GuestStore, if set, is the guest's store under the same name. Its rows are wiped, and its writes stay until [Tab.Adopt].
	GuestStore Store
	// Online, if set, is asked at each write, look and Flush, in case [Tab.SetOnline] was not called.
	Online func() bool
	// Probe, if set, makes a request that changes nothing, and calls reached if a server answers.
	Probe func(reached func())
	// ReadInbox decodes the writes that a page has stored by itself. All tabs of a store that has any need it.
	ReadInbox func(text string, values []Value) (transactions []InboxTransaction, ok bool)
	// Tally and GuestTally, if set, store the counts for readers that have no Tab. They must not block.
	Tally, GuestTally func(Tally)
	// Preview, if set, stores what a page needs to show rows with no Tab. It must not block.
	Preview func(Previews)
	// Clock defaults to the system's.
	Clock Clock
	// Uptime must never go back. It defaults to the system's, unless Clock is set.
	Uptime func() time.Duration
	// NewID defaults to random UUIDs. It is the only source of chance.
	NewID func() ID
	// Go runs work, which blocks on the Store, and then done. Default: on a goroutine.
	Go func(work, done func())
}

// SystemClock is the real [Clock].
type SystemClock = timer.SystemClock

func (c Config) withDefaults() Config {
	c.Version = max(c.Version, 1)
	c.MaxAttempts = max(c.MaxAttempts, 1)
	if c.Concurrency < 1 {
		c.Concurrency = 16
	}
	return c
}

func (e Env) withDefaults() Env {
	if e.Fields == nil {
		e.Fields = model.WholeRows{}
	}
	if e.Lock == nil {
		e.Lock = election.Alone{}
	}
	if e.Doorbell == nil {
		e.Doorbell = election.Alone{}
	}
	if e.Clock == nil {
		e.Clock, e.Uptime = SystemClock{}, SystemClock{}.Uptime
	}
	if e.NewID == nil {
		e.NewID = uuid.NewV4
	}
	if e.Go == nil {
		e.Go = func(work, done func()) { go func() { work(); done() }() }
	}
	return e
}
