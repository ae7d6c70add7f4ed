// Package storetest is the conformance suite of [outbox.Store].
package storetest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"uuid"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Open returns a user's store as another tab would get it. name and user are
// JSON text. The store must take strings as Values.
type Open func(name, user string) outbox.Store

// NewName returns a name that has no stores yet.
func NewName() string { return strconv.Quote(uuid.New().String()) }

// A suite is one test's stores.
type suite struct {
	*testing.T
	open Open
	name string
}

func (s suite) tabOf(user string) *Tab { return Connect(s.T, s.open(s.name, user)) }
func (s suite) tab() *Tab              { return s.tabOf(`"ann"`) }

// Run checks that a store keeps the promises of [outbox.Store].
func Run(t *testing.T, open Open) {
	for _, test := range []struct {
		name string
		run  func(suite)
	}{
		{"a new store is empty and has a Life", suite.startsEmpty},
		{"Records come back as they went in", suite.keepsRecords},
		{"Append returns what the tab has missed", suite.appendReturnsMissed},
		{"appends from many tabs get one order", suite.ordersAppends},
		{"a snapshot stands in for what it covers", suite.compacts},
		{"a snapshot replaces one at the same Seq", suite.compactsAgain},
		{"a late snapshot leaves a newer one", suite.compactsLate},
		{"pages keep their order", suite.ordersPages},
		{"Drop deletes only what it names", suite.drops},
		{"Reset empties the store", suite.resets},
		{"a Seq is never used twice", suite.neverReusesSeq},
		{"an old Life changes nothing", suite.refusesOldLife},
		{"of two Resets at once one wins", suite.resetsOnce},
		{"users and names are kept apart", suite.separates},
		{"the latest Claim decides who is current", suite.claims},
		{"another user's Claim is never forgotten", suite.remembersUsers},
		{"of two first Claims at once both are remembered", suite.remembersRivals},
		{"a call after Disconnect reconnects", suite.reconnects},
		{"Parts come back as they went in", suite.keepsParts},
		{"no Tail holds a Part", suite.hidesParts},
		{"a Part that is gone has a Name and no Head", suite.readsMissingParts},
		{"Parts are there as soon as their Record is", suite.storesPartsWithRecord},
		{"Compact and Drop leave Parts", suite.leavesParts},
		{"DropParts deletes what it names, or all", suite.dropsParts},
		{"Reset deletes Parts", suite.resetsParts},
		{"an old Life stores and drops no Part", suite.refusesOldParts},
		{"users' Parts are kept apart", suite.separatesParts},
		{"random calls agree with a slice", suite.matchesModel},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(suite{t, open, NewName()}) })
	}
}

func (s suite) startsEmpty() {
	tail := s.tab().Tail(0)
	if tail.Life.ID == "" || tail.Life.Resets != 0 || tail.OtherUser || tail.HadOtherUser || tail.Appended != 0 || len(tail.Records) > 0 {
		s.Errorf("a new store read as %+v", tail)
	}
	if other := s.tab().Life; other != tail.Life {
		s.Errorf("a second tab sees Life %v, and the first %v", other, tail.Life)
	}
}

func (s suite) keepsRecords() {
	large := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	records := []outbox.Record{
		{Head: []byte{0, 255, 0}},
		{Head: []byte("text"), Values: []outbox.Value{"", "\x00", "é😀", `'; --"`}},
		{Head: large, Values: slices.Repeat([]outbox.Value{"row"}, 2000)},
		{Head: []byte("placed"), Seq: 900, Page: 9},
	}
	tab := s.tab()
	for i, record := range records {
		tail, err := tab.Append(tab.Life, 0, record)
		tab.Must(err)
		records[i].Address = outbox.Address{Seq: tail.Appended}
	}
	if records[0].Seq != 1 {
		s.Errorf("the first Seq is %d", records[0].Seq)
	}
	if !slices.EqualFunc(s.tab().Tail(0).Records, records, same) {
		s.Error("the Records changed in the store")
	}
}

func same(a, b outbox.Record) bool {
	return a.Address == b.Address && bytes.Equal(a.Head, b.Head) && slices.Equal(a.Values, b.Values)
}

func (s suite) appendReturnsMissed() {
	tab, other := s.tab(), s.tab()
	read := tab.Add("a")
	missed := other.Add("b", "c")
	tail, err := tab.Append(tab.Life, read, Record("d"))
	tab.Must(err)
	Expect(s.T, tail.Records, "b", "c")
	if tail.Life != tab.Life || tail.Appended <= missed {
		s.Errorf("Append after Seq %d returned %+v", missed, tail)
	}
	other.Holds(missed, "d")
	other.Holds(tail.Appended)
}

func (s suite) ordersAppends() {
	const tabs, each = 4, 10
	seen := make([][]outbox.Record, tabs)
	var running sync.WaitGroup
	for i := range tabs {
		tab := s.tab()
		running.Go(func() {
			var position uint64
			for n := range each {
				record := Record(fmt.Sprint(i, "-", n))
				tail, err := tab.Append(tab.Life, position, record)
				if err != nil {
					s.Error(err)
					return
				}
				position, record.Seq = tail.Appended, tail.Appended
				seen[i] = append(append(seen[i], tail.Records...), record)
			}
		})
	}
	running.Wait()
	log := s.tab().Tail(0).Records
	if len(log) != tabs*each {
		s.Fatalf("the log has %d Records, want %d", len(log), tabs*each)
	}
	for i, records := range seen {
		if len(records) > len(log) || !slices.EqualFunc(records, log[:len(records)], same) {
			s.Errorf("tab %d saw another order than the log's", i)
		}
	}
}

func (s suite) compacts() {
	tab := s.tab()
	behind := tab.Add("a")
	through := tab.Add("b")
	tab.Add("c")
	tab.Must(tab.Compact(tab.Life, through, Records("x", "y")))
	other := s.tab()
	other.Holds(0, "x#1", "y#2", "c")
	other.Holds(behind, "x#1", "y#2", "c")
	other.Holds(through, "c")
	tail, err := other.Append(other.Life, behind, Record("d"))
	other.Must(err)
	Expect(s.T, tail.Records, "x#1", "y#2", "c")
	if tail.Records[0].Seq != through || tail.Records[1].Seq != through {
		s.Errorf("the pages are not at Seq %d: %v", through, tail.Records)
	}
}

func (s suite) compactsAgain() {
	tab := s.tab()
	through := tab.Add("a")
	tab.Must(tab.Compact(tab.Life, through, Records("x", "y", "z")))
	tab.Must(tab.Compact(tab.Life, through, Records("w")))
	tab.Holds(0, "w#1")
}

func (s suite) compactsLate() {
	tab := s.tab()
	older, newer := tab.Add("a"), tab.Add("b")
	tab.Must(tab.Compact(tab.Life, newer, Records("new")))
	tab.Must(tab.Compact(tab.Life, older, Records("old")))
	tab.Holds(0, "old#1", "new#1")
}

func (s suite) ordersPages() {
	var texts, want []string
	for page := 1; page <= 300; page++ {
		texts, want = append(texts, fmt.Sprint(page)), append(want, fmt.Sprint(page, "#", page))
	}
	tab := s.tab()
	tab.Must(tab.Compact(tab.Life, tab.Add("a"), Records(texts...)))
	tab.Holds(0, want...)
}

func (s suite) drops() {
	tab := s.tab()
	through := tab.Add("a")
	tab.Must(tab.Compact(tab.Life, through, Records("x", "y", "z")))
	dropped := tab.Add("b")
	last := tab.Add("c")
	tab.Must(tab.Drop(tab.Life, nil))
	tab.Must(tab.Drop(tab.Life, []outbox.Address{{Seq: through, Page: 2}, {Seq: dropped}, {Seq: through}, {Seq: last + 1}}))
	tab.Holds(0, "x#1", "z#3", "c")
}

func (s suite) resets() {
	tab := s.tab()
	read := tab.Add("a")
	tab.Must(tab.Compact(tab.Life, read, Records("x")))
	tab.Add("b")
	want := outbox.Life{ID: tab.Life.ID, Resets: 1}
	tail, err := tab.Reset(tab.Life, read)
	tab.Must(err)
	Expect(s.T, tail.Records, "b")
	other := s.tab()
	if tail.Life != want || other.Life != want {
		s.Errorf("Reset returned Life %v and stored %v, want %v", tail.Life, other.Life, want)
	}
	other.Holds(0)
	other.Add("c")
	tab.Holds(0, "c")
}

func (s suite) neverReusesSeq() {
	tab := s.tab()
	last := tab.Add("a")
	grew := func(call string, err error) {
		tab.Must(err)
		tab.Disconnect()
		tab.Tail(0)
		before := last
		if last = tab.Add("b"); last <= before {
			s.Errorf("after %s Seq went from %d to %d", call, before, last)
		}
	}
	grew("Drop", tab.Drop(tab.Life, []outbox.Address{{Seq: last}}))
	grew("Compact", tab.Compact(tab.Life, last, Records("x")))
	_, err := tab.Reset(tab.Life, 0)
	grew("Reset", err)
}

func (s suite) refusesOldLife() {
	tab, sleeper := s.tab(), s.tab()
	sleeper.Add("before")
	lives := []outbox.Life{{ID: "another store", Resets: 2}}
	for range 2 {
		lives = append(lives, tab.Life)
		tail, err := tab.Reset(tab.Life, 0)
		tab.Must(err)
		tab.Life = tail.Life
	}
	seq := tab.Add("after")
	// Twice, since a refused call must not wear the check away.
	for _, life := range slices.Repeat(lives, 2) {
		sleeper.ExpectStale(life, seq)
	}
	if sleeper.Holds(0, "after"); sleeper.Life != tab.Life {
		s.Errorf("the Life became %v, want %v", sleeper.Life, tab.Life)
	}
}

func (s suite) resetsOnce() {
	tabs := []*Tab{s.tab(), s.tab()}
	won := make([]bool, len(tabs))
	var running sync.WaitGroup
	for i, tab := range tabs {
		running.Go(func() {
			_, err := tab.Reset(tab.Life, 0)
			won[i] = err == nil
		})
	}
	running.Wait()
	if life := s.tab().Life; won[0] == won[1] || life.Resets != 1 {
		s.Errorf("the Resets that won are %v, and the Life is %v", won, life)
	}
}

func (s suite) separates() {
	users := []string{`null`, `"null"`, `""`, `"ann"`, `"Ann"`, `"%"`, `"a\",\"b"`, `"\ud800"`, `"😀"`}
	var tabs []*Tab
	for _, user := range users {
		tabs = append(tabs, s.tabOf(user))
	}
	tabs = append(tabs, Connect(s.T, s.open(NewName(), users[0])))
	var seq uint64
	for i, tab := range tabs {
		seq = tab.Add(fmt.Sprint(i))
	}
	busy := s.tabOf(`"busy"`)
	busy.Must(busy.Compact(busy.Life, busy.Add("a", "b"), Records("x")))
	busy.Must(busy.Drop(busy.Life, []outbox.Address{{Seq: seq}}))
	_, err := busy.Reset(busy.Life, 0)
	busy.Must(err)
	tabs[0].ExpectStale(tabs[1].Life, seq)
	for i, tab := range tabs {
		if tab.Holds(0, fmt.Sprint(i)); tab.Life.Resets != 0 {
			s.Errorf("store %d was reset with another", i)
		}
	}
}

func (s suite) claims() {
	ann, bob, elsewhere := s.tab(), s.tabOf(`"bob"`), Connect(s.T, s.open(NewName(), `"cy"`))
	displaced := func(tab *Tab) []bool {
		tails := tab.Tails()
		return slices.Compact([]bool{tails[0].OtherUser, tails[1].OtherUser, tails[2].OtherUser})
	}
	for _, claimer := range []*Tab{ann, bob, bob, ann} {
		claimer.Must(claimer.Claim())
		elsewhere.Must(elsewhere.Claim())
		got := [][]bool{displaced(ann), displaced(bob), displaced(elsewhere)}
		if want := [][]bool{{claimer != ann}, {claimer != bob}, {false}}; !reflect.DeepEqual(got, want) {
			s.Fatalf("OtherUser is %v, want %v", got, want)
		}
	}
}

func (s suite) remembersUsers() {
	nobody, ann := s.tabOf(`null`), s.tab()
	expect := func(tab *Tab, want bool) {
		s.Helper()
		if got := tab.Tails(); got[0].HadOtherUser != want || got[1].HadOtherUser != want || got[2].HadOtherUser != want {
			s.Fatalf("Read, Append and Reset returned %+v, want HadOtherUser %v", got, want)
		}
	}
	ann.Must(Connect(s.T, s.open(NewName(), `"bob"`)).Claim())
	for range 2 {
		nobody.Must(nobody.Claim())
		expect(nobody, false)
		expect(ann, true)
	}
	for _, claimer := range []*Tab{ann, nobody, s.tabOf(`"bob"`), nobody} {
		claimer.Must(claimer.Claim())
		expect(s.tabOf(`null`), true)
		expect(ann, true)
	}
}

func (s suite) remembersRivals() {
	tabs := []*Tab{s.tabOf(`null`), s.tab()}
	var running sync.WaitGroup
	for _, tab := range tabs {
		running.Go(func() {
			if err := tab.Claim(); err != nil {
				s.Error(err)
			}
		})
	}
	running.Wait()
	for i, tab := range tabs {
		if !tab.Tail(0).HadOtherUser {
			s.Errorf("tab %d does not know of the other's Claim", i)
		}
	}
}

func (s suite) reconnects() {
	tab := s.tab()
	tab.Disconnect()
	tab.Disconnect()
	tab.Must(tab.Claim())
	tab.Disconnect()
	seq := tab.Add("a")
	tab.Disconnect()
	tab.Must(tab.Compact(tab.Life, seq, Records("x", "y")))
	tab.Disconnect()
	tab.Must(tab.Drop(tab.Life, []outbox.Address{{Seq: seq, Page: 1}}))
	tab.Disconnect()
	tab.Holds(0, "y#2")
}

func (s suite) matchesModel() {
	random := rand.New(rand.NewPCG(1, 2))
	tabs := []*Tab{s.tab(), s.tab()}
	var model []outbox.Record
	after := func(seq uint64) []outbox.Record {
		return slices.DeleteFunc(slices.Clone(model), func(r outbox.Record) bool { return r.Seq <= seq })
	}
	for step := range 150 {
		tab := tabs[random.IntN(len(tabs))]
		var at outbox.Address
		if len(model) > 0 {
			at = model[random.IntN(len(model))].Address
		}
		if got := tab.Tail(at.Seq).Records; !slices.EqualFunc(got, after(at.Seq), same) {
			s.Fatalf("step %d read %v, want %v", step, got, after(at.Seq))
		}
		record := Record(fmt.Sprint(step))
		switch choice := random.IntN(20); {
		case choice < 13 || len(model) == 0:
			record.Seq = tab.Add(string(record.Head))
			model = append(model, record)
		case choice < 16:
			pages := []outbox.Record{record, record}
			tab.Must(tab.Compact(tab.Life, at.Seq, pages))
			pages[0].Address, pages[1].Address = outbox.Address{Seq: at.Seq, Page: 1}, outbox.Address{Seq: at.Seq, Page: 2}
			model = slices.Concat(pages, after(at.Seq))
		case choice < 19:
			tab.Must(tab.Drop(tab.Life, []outbox.Address{at}))
			model = slices.DeleteFunc(model, func(r outbox.Record) bool { return r.Address == at })
		default:
			_, err := tab.Reset(tab.Life, 0)
			tab.Must(err)
			model = nil
		}
	}
}
