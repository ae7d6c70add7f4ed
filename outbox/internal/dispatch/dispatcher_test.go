package dispatch_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/dispatch"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A leader stands in for the Tab around a Dispatcher.
type leader struct {
	*dispatch.Dispatcher
	clock    *fake.Clock
	seq      uint64
	mayStart bool
}

func newLeader(concurrency int) *leader {
	l, n := &leader{clock: &fake.Clock{}, mayStart: true}, 0
	timers := &timer.Timers{Clock: l.clock, Run: func(work func()) { work() }, Random: func() byte { return 0 }}
	l.Dispatcher = &dispatch.Dispatcher{Connection: dispatch.Connection{Online: true}, Env: dispatch.Env{
		Ledger: ledger.New(fake.Values{}, 1), Values: fake.Values{}, Timers: timers,
		TabID: wire.ID{0xff}, Version: 1, Concurrency: concurrency, MaxAttempts: 1,
		NewID: func() wire.ID {
			n++
			return wire.ID{byte(n >> 8), byte(n)}
		},
		ConfirmedRow: func(model.RowID) wire.Value { return nil },
		MayStart:     func() bool { return l.mayStart },
		LastRead:     func() dispatch.ReadState { return dispatch.ReadState{Began: timers.Now(), InStep: true, Quiet: true} },
	}}
	l.Handle(call.Handler{Collection: "todos", Insert: true, Update: true, Delete: true})
	l.StartDraining()
	return l
}

func (l *leader) apply(ops ...wire.Operation) {
	l.seq++
	h := &wire.Header{Format: wire.Format, Writer: l.TabID, Term: l.Drainer.Term, Version: 1, Seq: l.seq, Basis: l.seq - 1}
	for _, op := range ops {
		for _, ev := range l.Ledger.Apply(op.(ledger.Operation), h) {
			l.Observe(&ev)
		}
	}
}

func (l *leader) write(op fold.Op, collection string, key int) {
	draft := fake.Draft(op, model.RowID{Collection: collection, Key: strconv.Itoa(key)}, fake.Row{})
	l.apply(&ledger.Enqueue{Entries: []*ledger.Entry{entry.New(draft, l.NewID(), l.seq)}})
}

// commit makes one plan, and returns the requests that have started once it is stored or is not.
func (l *leader) commit(stored bool) []call.Request {
	l.Drainer.FlySealed()
	plan := l.Drainer.Plan()
	if stored {
		l.apply(slices.Concat(plan.First, plan.Last())...)
	}
	plan.Conclude(stored)
	return l.TakeOutput().Requests
}

func (l *leader) commitOne(t *testing.T) call.Request {
	t.Helper()
	requests := l.commit(true)
	if len(requests) != 1 {
		t.Fatalf("%d requests started, want 1", len(requests))
	}
	return requests[0]
}

func TestARandomDrainSendsOnlySealedFlightsOnceAtATimeAndForgetsNone(t *testing.T) {
	const concurrency, writing = 3, 100
	problems := []*model.Problem{nil, nil, nil, {Status: 400}, {Status: 500}, {Status: 503}}
	for seed := range uint64(30) {
		random, l := rand.New(rand.NewPCG(seed, 0)), newLeader(concurrency)
		var air []call.Request
		for step := 0; step < writing || l.Ledger.Queued > 0; step++ {
			if step > 50*writing {
				t.Fatalf("seed %d: %d Entries are never sent", seed, l.Ledger.Queued)
			}
			if step < writing {
				l.write(fold.Insert+fold.Op(random.IntN(3)), "todos", random.IntN(20))
			}
			for _, request := range l.commit(random.IntN(5) > 0) {
				sameRow := func(other call.Request) bool { return other.Flights[0].RowID == request.Flights[0].RowID }
				if l.Ledger.Flights[request.ID] == nil || slices.ContainsFunc(air, sameRow) || len(air) == concurrency {
					t.Fatalf("seed %d, step %d: %+v is unsealed, or must not go beside %+v", seed, step, request, air)
				}
				air = append(air, request)
			}
			if len(air) > 0 && random.IntN(2) == 0 {
				i := random.IntN(len(air))
				l.Drainer.Land(air[i].Number, call.Reply{Problem: problems[random.IntN(len(problems))]})
				air = slices.Delete(air, i, i+1)
			}
			l.clock.Advance(200 * time.Millisecond)
		}
	}
}

func TestAReplyFromAnEarlierTermIsIgnored(t *testing.T) {
	l := newLeader(1)
	l.write(fold.Insert, "todos", 1)
	first := l.commitOne(t)
	l.StopDraining()
	if got := l.TakeOutput().Aborted; !slices.Equal(got, []uint64{first.Number}) {
		t.Errorf("aborted %v", got)
	}
	l.StartDraining()
	second := l.commitOne(t)
	l.Drainer.Land(first.Number, call.Reply{})
	l.commit(true)
	if second.ID != first.ID || l.Ledger.Flying != 1 {
		t.Errorf("it went as %v and then as %v, and %d are in flight", first.ID, second.ID, l.Ledger.Flying)
	}
}

func TestALaunchIsTakenBackIfTheTabMayNoLongerStart(t *testing.T) {
	l := newLeader(1)
	l.write(fold.Insert, "todos", 1)
	l.mayStart = false
	sent := len(l.commit(true)) + len(l.commit(true))
	if tries := l.Ledger.Sorted()[0].Tries; sent != 0 || tries != 0 || l.Ledger.Flying != 0 {
		t.Errorf("%d sent, %d tries, %d in flight", sent, tries, l.Ledger.Flying)
	}
}

func TestAWriteWithNoHandlerGoesOnceThereIsOne(t *testing.T) {
	l, notes := newLeader(1), call.Handler{Collection: "notes", Insert: true}
	l.write(fold.Insert, "notes", 1)
	if len(l.commit(true)) > 0 || !l.Drainer.HasWorkFor([]call.Handler{notes}, 1, false) {
		t.Fatal("it must wait, as work for a tab that has the handler")
	}
	l.Handle(notes)
	if got := l.commitOne(t).Flights[0].Collection; got != "notes" {
		t.Errorf("sent a write to %s", got)
	}
}
