package ledger_test

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func pack(l *ledger.Ledger) wire.Record {
	start, ops := l.Snapshot()
	return (&wire.DecodedRecord{Ops: append([]wire.Operation{start}, ops...)}).Pack()
}

func restore(t *testing.T, snapshot wire.Record) *ledger.Ledger {
	record, err := wire.Unpack(snapshot, ledger.NewOperation)
	if err != nil {
		t.Fatal(err)
	}
	l := ledger.New(fake.Values{}, 1)
	for _, op := range record.Ops {
		l.Apply(op.(ledger.Operation), &record.Header)
	}
	return l
}

func randomDraft(random *rand.Rand) model.Draft {
	key := func() string { return []string{"a", "b", "c", "temp_a", "temp_b"}[random.IntN(5)] }
	draft := write(fold.Insert+fold.Op(random.IntN(3)), key())
	draft.Bytes = random.IntN(3000)
	if random.IntN(2) == 0 {
		draft.Original = fake.Row{}
	}
	switch random.IntN(8) {
	case 0:
		draft.Action = "act"
	case 1:
		draft.Lane = "shared"
	case 2, 3:
		draft.Mentions = []model.Mention{model.MentionOf(fake.Key(key()))}
	}
	return draft
}

// randomOperation often returns one that does not fit, as a tab that is behind would. n is new each time.
func randomOperation(random *rand.Rand, l *log, n int) ledger.Operation {
	entries := l.Sorted()
	if len(entries) == 0 || random.IntN(4) == 0 {
		return enqueue(n, randomDraft(random))
	}
	e := entries[random.IntN(len(entries))]
	run := []wire.ID{e.ID}
	if next := l.NextInLane(e); next != nil && random.IntN(2) == 0 {
		run = append(run, next.ID)
	}
	switch choice := random.IntN(16); {
	case choice == 0:
		l.header.Term++
		return &ledger.Lead{}
	case choice == 1:
		return &ledger.Discard{IDs: run, Force: random.IntN(2) == 0}
	case choice == 2:
		return &ledger.Cancel{Members: run}
	case l.KeylessFor(e) != nil && choice < 8:
		tempID := l.KeylessFor(e).Key
		answers := [][]string{nil, {tempID}, {strconv.Itoa(n)}}
		return &ledger.Identify{TempID: tempID, Keys: answers[random.IntN(len(answers))]}
	case !e.Queued:
		return &ledger.Retry{IDs: run}
	case e.Flight == nil && choice < 8:
		op := &ledger.Launch{Seals: []ledger.Seal{{ID: id(n), Members: run}}, Batch: id(n + 1000)}
		if other := entries[len(entries)-1]; other != e {
			op.Seals = append(op.Seals, ledger.Seal{ID: id(n + 2000), Members: []wire.ID{other.ID}})
		}
		return op
	case e.Flight == nil:
		return &ledger.Launch{Seals: []ledger.Seal{{ID: id(n), Members: run}}, Ahead: choice == 8}
	case !e.Flight.Flying:
		return &ledger.Launch{Seals: []ledger.Seal{ledger.SealOf(e.Flight)}}
	}
	op := settle(e.Flight.ID, model.Outcome(random.IntN(int(model.OutcomeHung)+1)))
	op.Results[0].Failing = random.IntN(4) == 0
	if op.Results[0].Outcome == model.OutcomeDelivered && e.SoleTempInsert() != nil && random.IntN(2) == 0 {
		op.Results[0].Stored = model.StoredRow{Key: strconv.Itoa(n), Row: fake.Row{}}
	}
	return op
}

// brokenInvariant names one that the ledger does not keep, if there is one.
func brokenInvariant(l *ledger.Ledger) string {
	queued, flying, size := 0, 0, len(l.Receipts.All())+len(l.AllAliases())+len(l.AllKeyless())
	flights, batches := map[wire.ID]*ledger.Flight{}, map[wire.ID]bool{}
	for _, e := range l.Entries {
		size += e.Weight()
		if e.Queued {
			queued++
		}
		if l.Receipts.Of(e.ID) != nil || !e.Queued && e.Failure == nil {
			return "an Entry is queued or failed, and has no Receipt"
		}
		f := e.Flight
		if f == nil {
			continue
		}
		flights[f.ID] = f
		if f.Flying {
			flying++
		}
		if f.Flying && !e.Queued || e.Queued != f.Head().Queued {
			return "a Flight is all queued or all failed, and flies only if queued"
		}
		if !slices.Contains(f.Members, e) || !slices.IsSortedFunc(f.Members, ledger.ByOrder) {
			return "a Flight holds its members in order"
		}
		if f.Batch != (wire.ID{}) {
			batches[f.Batch] = true
			if !slices.Contains(l.Batches[f.Batch], f) {
				return "a batch holds its Flights"
			}
		}
	}
	if !maps.Equal(flights, l.Flights) || len(batches) != len(l.Batches) {
		return "Flights and Batches hold only what Entries point to"
	}
	if l.Queued != queued || l.Flying != flying || l.Failed != len(l.Entries)-queued || l.Size() != size {
		return "the counts equal a recount"
	}
	return ""
}

// waits shows the queues, which a snapshot does not hold: each queued Entry's Lane head and blockers.
func waits(l *ledger.Ledger) (orders [][]uint64) {
	for _, e := range l.SortedWhere(func(e *ledger.Entry) bool { return e.Queued }) {
		ahead := []uint64{l.LaneHead(e).Order}
		l.Blockers(e, ledger.NothingAlong, func(blocker *ledger.Entry) { ahead = append(ahead, blocker.Order) })
		orders = append(orders, ahead)
	}
	return orders
}

func TestRandomOperationsKeepTheInvariantsAndSurviveASnapshot(t *testing.T) {
	for seed := range uint64(50) {
		random, l := rand.New(rand.NewPCG(seed, 0)), newLog()
		for step := 1; step <= 100; step++ {
			op := randomOperation(random, l, step)
			l.do(op)
			snapshot := pack(l.Ledger)
			restored := restore(t, snapshot)
			broken := cmp.Or(brokenInvariant(l.Ledger), brokenInvariant(restored))
			switch {
			case broken != "":
			case !reflect.DeepEqual(pack(restored), snapshot):
				broken = "a snapshot restores the same state"
			case !reflect.DeepEqual(waits(restored), waits(l.Ledger)):
				broken = "a snapshot restores the same queues"
			}
			if broken != "" {
				t.Fatalf("seed %d, step %d: after %T it is untrue that %s", seed, step, op, broken)
			}
		}
	}
}
