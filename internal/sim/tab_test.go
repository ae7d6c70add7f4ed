package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A tab plays the app around one real Tab: its handlers, sources and waiters.
type tab struct {
	*fake.Page
	world   *world
	account *account
	number  int

	// shim is set until its wasm has come.
	shim *shim

	lacks     []outbox.Handler
	suspended bool
	closing   bool
	waiters   map[outbox.Ticket]*waiter
	air       map[uint64]time.Time
	lastShown table
	sources   map[string]*source
	// fetchedAsOther is set from such a fetch until the tab has noticed the switch.
	fetchedAsOther bool

	// What its store has told it.
	last          storeCall
	commitsRead   int // how many it has taken in
	slowCalls     int // in a row
	lastCommit    int
	ledAt         int
	leads         bool
	unsure        bool
	refusedWrites bool
}

type storeCall struct {
	looked    bool
	ok        bool
	otherUser bool
	commits   int // how many the account had by then
}

func (t *tab) String() string {
	kind := map[bool]string{false: "tab", true: "worker"}[t.Config.Background]
	return fmt.Sprintf("%s%d(%s v%d)", kind, t.number, t.account.user, t.Config.Version)
}

func (w *world) handlers() []outbox.Handler {
	handlers := []outbox.Handler{{Action: addItem}, {Action: renameList}}
	for _, collection := range collections {
		handlers = append(handlers, outbox.Handler{Collection: collection, Insert: true, Update: true, Delete: true, BatchSize: w.batchSizes[collection], Checks: true})
	}
	return handlers
}

// newTab fills in the rest of config, and returns a tab or a worker that has not started.
func (w *world) newTab(a *account, config outbox.Config, migrates bool) *tab {
	w.opened++
	t := &tab{
		world: w, account: a, number: w.opened,
		waiters: map[outbox.Ticket]*waiter{}, air: map[uint64]time.Time{}, sources: map[string]*source{}, lastShown: table{},
	}
	config.User, config.Concurrency, config.MaxAttempts = a.user, pick(w, []int{1, 2, 16}), pick(w, []int{1, 1, 2})
	config.Offline, config.DoubtOffline = w.strikes(outages) && w.oneIn(3), w.oneIn(2)
	if migrates {
		config.Migrate = func(batch []outbox.Migration) { migrate(batch, config.Version) }
	}
	t.Page = w.Open(config, func(env *outbox.Env) {
		if w.leavesPreviews {
			env.Preview = t.checkPreviews
		}
	})
	t.OnUpdate, t.Intercept = t.updated, t.callStore
	t.Stalls = func() (stalls, runs bool) {
		if !w.strikes(stalledStores) {
			return false, true
		}
		w.log("%v gets no answer to its store call", t)
		w.seen["stalled store"]++
		t.unsure, t.refusedWrites = true, true
		t.slowCalls++
		return true, w.oneIn(2)
	}
	t.OnAnswer = func(took time.Duration) {
		if t.last.ok && t.last.looked {
			t.commitsRead = t.last.commits
		}
		if took > staleness-4*time.Millisecond {
			t.slowCalls++
		} else if t.last.ok && t.last.looked {
			t.slowCalls = 0
		}
	}
	w.tabs = append(w.tabs, t)
	w.log("%v opens, offline=%v", t, t.Config.Offline)
	return t
}

func (w *world) open(a *account, version uint64) *tab {
	t := w.newTab(a, outbox.Config{Version: version}, true)
	for _, handler := range w.handlers() {
		if w.strikes(missingHandlers) {
			t.lacks = append(t.lacks, handler)
		} else {
			t.Handle(handler)
		}
	}
	for _, collection := range collections {
		t.Attach(w.sourceOf(collection))
		for i := 0; w.kinds[collection] == onDemand && i < len(subsets); i++ {
			t.Want(collection, subsets[i], w.oneIn(2))
		}
	}
	t.Watch(true)
	if w.strikes(lateWasm) {
		t.startWithoutWasm()
	} else {
		t.Start()
	}
	return t
}

func resistsMigration(value fake.Row) bool { return value["legacy"] != "" }

// migrate stamps each value with the version whose shape it has.
func migrate(batch []outbox.Migration, version uint64) {
	for i := range batch {
		m := &batch[i]
		convert := func(value *outbox.Value) {
			if row := fake.RowOf(*value); resistsMigration(row) {
				m.Problem = &outbox.Problem{Name: "Error", Message: "too old"}
			} else if row != nil {
				*value = row.With(fake.Row{"shape": strconv.FormatUint(version, 10)})
			}
		}
		convert(&m.Payload)
		for j := range m.Writes {
			convert(&m.Writes[j].Value)
		}
	}
}

func (t *tab) crash() {
	t.world.log("%v is gone", t)
	t.Crash()
	t.world.tabs = slices.DeleteFunc(t.world.tabs, func(other *tab) bool { return other == t })
}

func (t *tab) hang() {
	w := t.world
	w.log("%v hangs", t)
	t.Hang()
	w.After(w.upTo(pick(w, []time.Duration{100 * time.Millisecond, 4 * time.Second, 40 * time.Second})), func() {
		w.log("%v wakes", t)
		t.Wake()
	})
}

func (t *tab) updated(update outbox.Update) {
	w, a := t.world, t.account
	if update.Status != nil {
		w.log("%v status %+v", t, t.Status)
	}
	if t.Status.Leader && !t.leads {
		t.ledAt, a.latestLead = t.lastCommit, max(a.latestLead, t.lastCommit)
	}
	t.leads = t.Status.Leader
	t.fetchedAsOther = t.fetchedAsOther && t.Status.Blocked != outbox.BlockedOtherUser
	for _, number := range update.Aborted {
		delete(t.air, number)
		w.seen["aborted request"]++
	}
	for _, request := range update.Requests {
		t.send(request)
	}
	for _, check := range update.Checks {
		t.check(check)
	}
	for _, collection := range update.Stopped {
		delete(t.sources, collection)
	}
	for _, collection := range update.Collections {
		if w.trace != nil && collection.Rows != nil {
			w.log("%v shows %v", t, collection.Rows)
		}
		t.checkNoFlicker(collection)
		t.followSource(collection)
	}
	if update.Fatal != nil {
		if t.closing = true; !t.refusedWrites {
			violated("no false failure", "%v gave up with %q", t, update.Fatal.Code)
		}
	}
	for _, ticket := range update.Saved {
		t.checkSaved(ticket)
	}
	for _, done := range update.Done {
		t.checkDone(done)
	}
	if t.Config.Background {
		t.followWorker(update)
	}
}

var errDisk = errors.New("the disk stumbled")

// callStore lets a store call through, or makes it fail, and tells the model what happened.
func (t *tab) callStore(call fake.Call) (tail outbox.Tail, err error) {
	w, a := t.world, t.account
	unsure := call.Method != fake.Read && w.strikes(unsureCommits)
	switch {
	case w.strikes(storeErrors):
		err = errDisk
	case call.Records != nil && w.strikes(quotaErrors):
		err = outbox.ErrQuota
	case unsure && w.oneIn(2):
		err = outbox.ErrUnsure
	default:
		tail, err = call.Run()
	}
	w.log("%v %s: read %d, appended %d, error %v, unsure %v", t, call.Method, len(tail.Records), tail.Appended, err, unsure)
	if err == nil {
		t.tookEffect(call, tail)
		if unsure {
			tail, err = outbox.Tail{}, outbox.ErrUnsure
		}
	}
	if err != nil && !errors.Is(err, outbox.ErrStale) {
		t.refusedWrites, a.storeHasFailed, t.unsure = true, true, t.unsure || errors.Is(err, outbox.ErrUnsure)
	}
	switch t.last.looked = false; call.Method {
	case fake.Read, fake.Append:
		t.last = storeCall{true, err == nil, tail.OtherUser || err != nil && t.last.otherUser, a.commits}
	case fake.Claim, fake.Reset:
		t.last.ok = false
	}
	return tail, err
}

func (t *tab) tookEffect(call fake.Call, tail outbox.Tail) {
	w, a := t.world, t.account
	w.seen[string(call.Method)]++
	if len(tail.Records) > 0 && tail.Records[0].Page > 0 && t.Status.Ready && len(t.waiters) > 0 {
		w.seen["waiter slept through a compaction"]++
	}
	switch call.Method {
	case fake.Claim:
		if t.Config.Background {
			violated("sent as its own user", "%v has made its user the current one", t)
		}
		if w.current != a {
			w.current, w.switchedAt = a, w.Elapsed()
			w.switches++
			a.noteUnseenSwitch()
		}
	case fake.Append:
		a.committed(t, call.Records[0])
		t.lastCommit = a.commits
	case fake.Reset:
		a.wipe()
	}
}
