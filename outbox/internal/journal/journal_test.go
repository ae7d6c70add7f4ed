package journal_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A note is an operation that only has a number.
type note struct{ n int }

func (*note) Kind() int             { return 1 }
func (op *note) Code(c *wire.Codec) { c.Int(&op.n) }

func recordOf(n int) *wire.DecodedRecord {
	return &wire.DecodedRecord{Ops: []wire.Operation{&note{n}}}
}

// newJournal returns one that has read an empty store, and whose calls end at once.
func newJournal() (*journal.Journal, *fake.Clock) {
	clock := &fake.Clock{}
	j := &journal.Journal{
		Store:  new(memstore.Users).Open("ann"),
		Timers: &timer.Timers{Clock: clock, Run: func(work func()) { work() }},
		Spawn: func(work, done func()) {
			work()
			done()
		},
	}
	j.Read(true, func(tail journal.Tail, began int64, _ error) { j.CaughtUp(tail.Life, began) })
	return j, clock
}

// readerInto notes each record by the number of its last operation.
func readerInto(j *journal.Journal, seen *[]string) *journal.Reader {
	return &journal.Reader{
		NewOperation: func(int) wire.Operation { return &note{} },
		Apply: func(p *wire.DecodedRecord, at wire.Address) {
			*seen = append(*seen, strconv.Itoa(p.Ops[len(p.Ops)-1].(*note).n))
			j.Applied(at, p.Cache)
		},
		Damaged: func(wire.Address, bool) { *seen = append(*seen, "damaged") },
		TooNew:  func() { *seen = append(*seen, "newer") },
	}
}

// catchUp reads, and returns what it applied.
func catchUp(j *journal.Journal) string {
	var seen []string
	j.Read(false, func(tail journal.Tail, began int64, _ error) {
		if j.CaughtUp(tail.Life, began) {
			j.Rewind()
		}
		j.ApplyAll(tail.Records, readerInto(j, &seen))
	})
	return strings.Join(seen, " ")
}

func TestAReadGetsWhatIsNewOrASnapshotAndWhatFollows(t *testing.T) {
	j, _ := newJournal()
	add := func(n int) { j.Append(recordOf(n), func(journal.Tail, int64, error) {}) }
	add(1)
	add(2)
	first := catchUp(j)
	add(3)
	second := catchUp(j)
	add(4) // not yet applied, so the snapshot must leave it
	j.Compact(&journal.Snapshot{Start: &note{}, Entries: []wire.Operation{&note{10}}, Rows: []wire.Operation{&note{11}}}, nil, func(error) {})
	j.RereadAll = true
	compacted := catchUp(j)
	j.DropCache()
	j.RereadAll = true
	got := []string{first, second, compacted, catchUp(j)}
	if want := []string{"1 2", "3", "10 11 4", "10 4"}; !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
}

func TestALoadPassesDamageAndStopsAtANewerFormat(t *testing.T) {
	j, _ := newJournal()
	records := []wire.Record{recordOf(1).Pack(), {}, recordOf(3).Pack(), {Head: []byte{'W', 'O', wire.Format + 1}}, recordOf(5).Pack()}
	for i := range records {
		records[i].Seq = uint64(i + 1)
	}
	var seen []string
	lost := false
	j.Load(records, readerInto(j, &seen), func(p *journal.Pass) { lost = p.LostEntries })
	if got := strings.Join(seen, " "); got != "1 damaged 3 newer" || !lost || j.Position != 3 {
		t.Errorf("saw %q up to %d, and LostEntries is %v", got, j.Position, lost)
	}
}

func TestACallThatHangsEndsOnceAndItsLateAnswerEndsNoOther(t *testing.T) {
	j, clock := newJournal()
	var answers []func()
	var ends []error
	j.Spawn = func(_, done func()) { answers = append(answers, done) }
	read := func() { j.Read(false, func(_ journal.Tail, _ int64, err error) { ends = append(ends, err) }) }
	read()
	clock.Advance(3 * time.Second)
	if j.IsFree() || !j.IsTroubled() {
		t.Error("a slow call must keep the journal busy, and show as trouble")
	}
	clock.Advance(42 * time.Second)
	if len(ends) != 1 || !errors.Is(ends[0], journal.ErrUnsure) || !j.IsFree() {
		t.Fatalf("after 45 s: ended with %v, and IsFree is %v", ends, j.IsFree())
	}
	read()
	answers[0]()
	if len(ends) != 1 || j.IsFree() {
		t.Fatalf("the late answer ended a call: %v", ends)
	}
	answers[1]()
	clock.Advance(time.Hour)
	if len(ends) != 2 || ends[1] != nil || j.IsTroubled() {
		t.Errorf("the second call: ended with %v, and IsTroubled is %v", ends, j.IsTroubled())
	}
}

func TestWhenACompactionIsDue(t *testing.T) {
	for name, c := range map[string]struct {
		garbage, live      int
		grows              bool
		atOnce, afterQuiet bool
	}{
		"little garbage":           {garbage: 31},
		"enough":                   {garbage: 32, afterQuiet: true},
		"little beside what lives": {garbage: 32, live: 1000},
		"enough, in a busy log":    {garbage: 32, grows: true},
		"bloated, in a busy log":   {garbage: 50_000, grows: true, atOnce: true, afterQuiet: true},
	} {
		j, clock := newJournal()
		j.Position = 1
		j.AddGarbage(c.garbage)
		atOnce := j.IsDueForCompaction(c.live, false)
		if c.grows {
			j.Applied(wire.Address{Seq: 2}, false)
		}
		clock.Advance(2 * time.Second)
		if later := j.IsDueForCompaction(c.live, false); atOnce != c.atOnce || later != c.afterQuiet {
			t.Errorf("%s: due at once: %v, after 2 s: %v", name, atOnce, later)
		}
	}
}
