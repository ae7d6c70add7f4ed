package ledger_test

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A log applies operations as one tab that writes them would.
type log struct {
	*ledger.Ledger
	header wire.Header
}

// newLog returns one whose writer leads term 1.
func newLog() *log {
	l := &log{ledger.New(fake.Values{}, 1), wire.Header{Format: wire.Format, Writer: id(9999), Term: 1, Version: 1}}
	l.do(&ledger.Upgrade{})
	l.do(&ledger.Lead{})
	return l
}

func (l *log) do(op ledger.Operation) []ledger.Event {
	l.header.Basis = l.header.Seq
	l.header.Seq++
	return l.Apply(op, &l.header)
}

func id(n int) wire.ID { return wire.ID{byte(n >> 8), byte(n)} }

func ids(numbers ...int) (all []wire.ID) {
	for _, n := range numbers {
		all = append(all, id(n))
	}
	return all
}

func write(op fold.Op, key string) model.Draft {
	return fake.Draft(op, model.RowID{Collection: "todos", Key: fake.Key(key)}, fake.Row{})
}

func enqueue(n int, draft model.Draft) *ledger.Enqueue {
	return &ledger.Enqueue{Entries: []*ledger.Entry{entry.New(draft, id(n), 0)}}
}

func launch(flight int, members ...int) *ledger.Launch {
	return &ledger.Launch{Seals: []ledger.Seal{{ID: id(flight), Members: ids(members...)}}}
}

var refusal = &model.Failure{Code: model.CodeRejected, Message: "no"}

func settle(flight wire.ID, outcome model.Outcome) *ledger.Settle {
	result := ledger.Result{Flight: flight, Outcome: outcome}
	if outcome != model.OutcomeDelivered {
		result.Failure = refusal
	}
	return &ledger.Settle{Results: []ledger.Result{result}}
}

var eventNames = [...]string{
	ledger.EventJoined: "joined", ledger.EventLeft: "left", ledger.EventSteppedAside: "aside",
	ledger.EventReopened: "reopened", ledger.EventMoved: "moved", ledger.EventAltered: "altered",
	ledger.EventSettled: "settled", ledger.EventForcedOut: "forced", ledger.EventDelivered: "delivered",
	ledger.EventAliased: "aliased", ledger.EventFlushed: "flushed", ledger.EventReached: "reached",
	ledger.EventUnreached: "unreached", ledger.EventUpgraded: "upgraded", ledger.EventDamaged: "damaged",
}

// describe names each event once, since a repeat tells the other parts nothing.
func describe(events []ledger.Event) string {
	var names []string
	for _, ev := range events {
		name := eventNames[ev.Kind]
		if ev.Entry != nil {
			name += strconv.Itoa(int(ev.Entry.ID[1]))
		}
		if ev.Failure != nil {
			name += ":" + string(ev.Failure.Code)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// busyLog holds an insert (1) in Flight 100 with its update (2) behind it, and another insert (3) with its delete (4).
func busyLog() *log {
	l := newLog()
	l.do(enqueue(1, write(fold.Insert, "temp_a")))
	l.do(launch(100, 1))
	l.do(enqueue(2, write(fold.Update, "temp_a")))
	l.do(enqueue(3, write(fold.Insert, "b")))
	l.do(enqueue(4, write(fold.Delete, "b")))
	return l
}

func TestTheEventsOfEachOperation(t *testing.T) {
	type ops = []ledger.Operation
	renamed, failing := settle(id(100), model.OutcomeDelivered), settle(id(100), model.OutcomeHeld)
	renamed.Results[0].Stored = model.StoredRow{Key: "7", Row: fake.Row{}}
	failing.Results[0].Failing = true
	for _, c := range []struct {
		name string
		ops  ops // the events are those of the last
		want string
	}{
		{"enqueue", ops{enqueue(5, write(fold.Insert, "c"))}, "joined5"},
		{"enqueue again", ops{enqueue(3, write(fold.Insert, "b"))}, ""},
		{"launch", ops{launch(101, 3)}, "altered3"},
		{"launch out of turn", ops{launch(101, 2)}, ""},
		{"cancel", ops{&ledger.Cancel{Members: ids(3, 4)}}, "altered4 left3 altered3 settled3 left4 settled4"},
		{"cancel what has flown", ops{launch(101, 3), &ledger.Cancel{Members: ids(3, 4)}}, ""},
		{"deliver", ops{settle(id(100), model.OutcomeDelivered)}, "altered1 delivered altered2 left1 settled1"},
		{"deliver under a new key", ops{renamed}, "altered1 delivered altered2 left1 settled1 moved2 aliased"},
		{"hold", ops{settle(id(100), model.OutcomeHeld)}, "altered1"},
		{"hold as failing", ops{failing}, "altered1 aside1"},
		{"overtake", ops{settle(id(100), model.OutcomeOvertook)}, "altered1 reopened1"},
		{"refuse", ops{settle(id(100), model.OutcomeRefused)}, "altered1 altered2 left1 settled1:rejected left2 settled2:dependency"},
		{"retry", ops{settle(id(100), model.OutcomeRefused), &ledger.Retry{IDs: ids(2)}}, "joined1 joined2"},
		{"retry what has not failed", ops{&ledger.Retry{IDs: ids(3)}}, ""},
		{"discard", ops{&ledger.Discard{IDs: ids(4)}}, "left4 altered4 settled4:discarded"},
		{"discard what has flown", ops{&ledger.Discard{IDs: ids(1, 4)}}, ""},
		{"discard by force", ops{launch(101, 3), &ledger.Discard{IDs: ids(3, 4), Force: true}}, "left4 altered4 settled4:discarded forced3 altered3 left3 settled3:discarded"},
		{"reach", ops{&ledger.Settle{Reached: true}}, "reached"},
		{"get no answer", ops{&ledger.Settle{Unreached: true}}, "unreached"},
		{"flush", ops{&ledger.Flush{}}, "flushed"},
		{"damage", ops{&ledger.Damage{At: wire.Address{Seq: 3}}}, "altered0 damaged0"},
		{"the same damage", ops{&ledger.Damage{}, &ledger.Damage{}}, ""},
	} {
		l, got := busyLog(), ""
		for _, op := range c.ops {
			got = describe(l.do(op))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnUpgradeGroundsFlightsAndLetsEntriesMigrate(t *testing.T) {
	l := busyLog()
	l.header.Version = 2
	if got := describe(l.do(&ledger.Upgrade{})); got != "altered1 upgraded" || l.LedBy(&l.header) {
		t.Errorf("upgrade: got %q, and the leader stays: %v", got, l.LedBy(&l.header))
	}
	got := describe(l.do(&mend.Migrate{Rewrites: []mend.Rewrite{{ID: id(1), Draft: write(fold.Insert, "temp_a")}, {ID: id(4), Failure: refusal}}}))
	if got != "moved1 left4 altered4 settled4:rejected" || !l.Flights[id(100)].Migrated {
		t.Errorf("migrate: got %q, and Flight %+v", got, l.Flights[id(100)])
	}
}

func TestADeposedLeaderIsSkipped(t *testing.T) {
	for name, term := range map[string]uint64{"of an earlier term": 1, "that lost the race for this term": 2} {
		l := busyLog()
		l.Apply(&ledger.Lead{}, &wire.Header{Format: wire.Format, Writer: id(8888), Term: 2, Version: 1})
		if f := l.Flights[id(100)]; f == nil || f.Flying || !f.Unknown {
			t.Fatalf("the new leader got Flight %+v, want it sealed, grounded and of unknown outcome", f)
		}
		l.header.Term = term
		before := pack(l.Ledger)
		for _, op := range []ledger.Operation{&ledger.Lead{}, launch(100), launch(101, 3), settle(id(100), model.OutcomeDelivered), &ledger.Cancel{Members: ids(3, 4)}} {
			if got := describe(l.do(op)); got != "" || !reflect.DeepEqual(pack(l.Ledger), before) {
				t.Errorf("a leader %s changed the ledger with %T: %q", name, op, got)
			}
		}
	}
}
