package overlay_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/overlay"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const todos = "todos"

// A page joins a Screen to its three layers, and keeps what it has published.
type page struct {
	*overlay.Screen
	view  *source.View
	shown map[string]source.ShownRow
}

func newPage() *page {
	l, n := ledger.New(fake.Values{}, 1), 0
	s := &overlay.Screen{Ledger: l, Values: fake.Values{}}
	deliveries := &delivered.Tables{}
	sources := &source.Sources{
		Ledger: l, Replica: &replica.Replica{Ledger: l, Deliveries: deliveries}, Deliveries: deliveries,
		Values: s.Values, Fields: fake.Values{}, Timers: &timer.Timers{Clock: &fake.Clock{}}, Changed: s.ConfirmedChanged, Expect: s.Expect,
	}
	s.Waiters = waiters.New(l, func() wire.ID {
		n++
		return wire.ID{byte(n >> 8), byte(n)}
	}, s.Touch)
	view := sources.Attach(source.Source{Collection: todos})
	s.Attach(view)
	sources.Reconcile(source.Situation{InStep: true, MayRun: true, CutOff: true})
	return &page{s, view, map[string]source.ShownRow{}}
}

func (p *page) apply(op ledger.Operation, onScreen bool) {
	for _, ev := range p.Ledger.Apply(op, &wire.Header{Format: wire.Format, Version: 1, Seq: 1, Basis: 1}) {
		p.Observe(&ev, onScreen)
	}
}

func (p *page) confirm(key string, row fake.Row) {
	p.view.Ingest(source.Report{Kind: source.Pushed, Changes: []model.StoredRow{{Key: key, Row: row}}})
}

// publish reports whether the collection became ready.
func (p *page) publish(turn *overlay.Turn) (ready bool) {
	for _, update := range p.Publish(turn) {
		ready = ready || update.Ready
		for _, row := range update.Rows {
			p.shown[row.Key] = row
		}
	}
	return ready
}

// workOut lays a row's writes over it one by one, with none of the Screen's short cuts.
func (p *page) workOut(key string) (row fake.Row, pending bool) {
	row = fake.RowOf(p.view.Row(key))
	entries := p.Ledger.SortedWhere(func(e *ledger.Entry) bool { return e.Queued })
	p.Waiters.EachUnsaved(func(e *ledger.Entry) { entries = append(entries, e) })
	for _, e := range entries {
		write := e.Writes[0]
		if write.Key != key || write.Hidden {
			continue
		}
		pending = true
		if write.Op != fold.Update {
			row = fake.RowOf(write.Value)
		} else if row != nil {
			row = row.With(fake.RowOf(write.Value))
		}
	}
	return row, pending
}

func TestWhatIsPublishedAddsUpToUnsavedOverQueuedOverConfirmed(t *testing.T) {
	keys := []string{"1", "2", "3"}
	for seed := range uint64(30) {
		random, p := rand.New(rand.NewPCG(seed, 0)), newPage()
		for step := range 100 {
			key, value := keys[random.IntN(len(keys))], fake.Row{strconv.Itoa(random.IntN(3)): strconv.Itoa(step)}
			switch choice := random.IntN(10); {
			case choice < 4:
				draft := fake.Draft(fold.Insert+fold.Op(random.IntN(3)), model.RowID{Collection: todos, Key: key}, value)
				draft.Writes[0].Hidden = random.IntN(8) == 0
				p.Waiters.Submit(&waiters.Transaction{Drafts: []model.Draft{draft}}, 0, func(*ledger.Entry) {})
			case choice < 7 && len(p.Waiters.Unsaved) > 0:
				entries, _ := p.Waiters.Take(2, 1)
				p.Waiters.Saved(1)
				p.apply(&ledger.Enqueue{Entries: entries}, true)
			case choice == 7:
				p.Waiters.RefuseUnsaved(waiters.LostFailure)
			case choice == 8 && len(p.Ledger.Entries) > 0:
				entries := p.Ledger.Sorted()
				p.apply(&ledger.Discard{IDs: []wire.ID{entries[random.IntN(len(entries))].ID}}, false)
			default:
				p.confirm(key, value)
			}
			p.publish(&overlay.Turn{MaySlice: true})
			for _, key := range keys {
				got := p.shown[key]
				if row, pending := p.workOut(key); !maps.Equal(fake.RowOf(got.Row), row) || got.Pending != pending {
					t.Fatalf("seed %d, step %d: row %s shows as %+v, want %v, pending %v", seed, step, key, got, row, pending)
				}
			}
		}
	}
}

func TestStoredRowsComeInSlicesAndAreReadyWithTheLast(t *testing.T) {
	for atOnce, want := range map[bool][]int{false: {0, 1000, 1500}, true: {1500}} {
		p := newPage()
		for n := range 1500 {
			p.confirm(strconv.Itoa(n), fake.Row{})
		}
		var got []int
		for ready := false; !ready && len(got) < 10; {
			ready = p.publish(&overlay.Turn{MaySlice: true, AtOnce: atOnce})
			got = append(got, len(p.shown))
		}
		if !slices.Equal(got, want) {
			t.Errorf("with AtOnce %v: showed %v rows until it was ready, want %v", atOnce, got, want)
		}
	}
}
