package storetest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A Tab is a test's connection to a store. Its methods fail the test on an error.
type Tab struct {
	outbox.Store
	// Life is the store's, as of the last Tail.
	Life outbox.Life
	t    *testing.T
}

// Connect reads a store's Life, and disconnects when the test ends.
func Connect(t *testing.T, store outbox.Store) *Tab {
	t.Helper()
	t.Cleanup(store.Disconnect)
	tab := &Tab{Store: store, t: t}
	tab.Tail(0)
	return tab
}

// Record returns a Record that [Describe] shows as text.
func Record(text string) outbox.Record {
	return outbox.Record{Head: []byte(text), Values: []outbox.Value{text}}
}

// Records returns a [Record] for each text.
func Records(texts ...string) (records []outbox.Record) {
	for _, text := range texts {
		records = append(records, Record(text))
	}
	return records
}

// Describe shows a Record as its text, followed by "#" and its Page if it has one.
func Describe(record outbox.Record) string {
	text := string(record.Head)
	if len(record.Head) == 0 {
		text = "unreadable"
	} else if !slices.Equal(record.Values, Record(text).Values) {
		text += fmt.Sprint(" with ", record.Values)
	}
	if record.Page > 0 {
		text += fmt.Sprint("#", record.Page)
	}
	return text
}

// Must fails the test on an error.
func (tab *Tab) Must(err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatal(err)
	}
}

// Tail reads the log after a Seq.
func (tab *Tab) Tail(after uint64) outbox.Tail {
	tab.t.Helper()
	tail, err := tab.Read(after)
	tab.Must(err)
	tab.Life = tail.Life
	return tail
}

// Tails returns the Tails of a Read, an Append and a Reset.
func (tab *Tab) Tails() [3]outbox.Tail {
	tab.t.Helper()
	read := tab.Tail(0)
	appended, err := tab.Append(tab.Life, 0, Record("a"))
	tab.Must(err)
	reset, err := tab.Reset(tab.Life, 0)
	tab.Must(err)
	return [3]outbox.Tail{read, appended, reset}
}

// Start begins a call, and returns the channel of its error.
func Start(call func() error) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- call() }()
	return ended
}

// Changes returns a call of each kind that changes a store, where seq is that of a stored Record.
func (tab *Tab) Changes(seq uint64) map[string]func() error {
	life := tab.Life
	return map[string]func() error{
		"Claim": func() error { return tab.Claim() },
		"Append": func() error {
			_, err := tab.Append(life, 0, Record("late"))
			return err
		},
		"Compact":   func() error { return tab.Compact(life, seq, Records("late")) },
		"Drop":      func() error { return tab.Drop(life, []outbox.Address{{Seq: seq}}) },
		"DropParts": func() error { return tab.DropParts(life, nil) },
		"Reset": func() error {
			_, err := tab.Reset(life, 0)
			return err
		},
	}
}

// Add appends a Record for each text, and returns the last one's Seq.
func (tab *Tab) Add(texts ...string) (seq uint64) {
	tab.t.Helper()
	for _, text := range texts {
		tail, err := tab.Append(tab.Life, seq, Record(text))
		tab.Must(err)
		seq = tail.Appended
	}
	return seq
}

// WithParts returns a [Record] that has a Part for each name. A Part's text is its name.
func WithParts(text string, names ...string) outbox.Record {
	record := Record(text)
	for _, name := range names {
		record.Parts = append(record.Parts, outbox.Part{Name: name, Head: []byte(name), Values: []outbox.Value{name}})
	}
	return record
}

// Names returns so many names for Parts.
func Names(count int) (names []string) {
	for n := range count {
		names = append(names, fmt.Sprint("p", n))
	}
	return names
}

// AddParts appends a Record made by [WithParts], and returns its Seq.
func (tab *Tab) AddParts(text string, names ...string) uint64 {
	tab.t.Helper()
	tail, err := tab.Append(tab.Life, 0, WithParts(text, names...))
	tab.Must(err)
	return tail.Appended
}

// HoldsParts reads Parts made by [WithParts], and checks which of them are there.
func (tab *Tab) HoldsParts(names []string, want ...string) {
	tab.t.Helper()
	parts, err := tab.ReadParts(names)
	tab.Must(err)
	var named, got []string
	for _, part := range parts {
		named = append(named, part.Name)
		if len(part.Head) > 0 || len(part.Values) > 0 {
			got = append(got, Describe(outbox.Record{Head: part.Head, Values: part.Values}))
		}
	}
	if !slices.Equal(named, names) || !slices.Equal(got, want) {
		tab.t.Fatalf("the Parts are named %q and hold %q, want %q and %q", named, got, names, want)
	}
}

// Holds checks the log after a Seq.
func (tab *Tab) Holds(after uint64, want ...string) {
	tab.t.Helper()
	Expect(tab.t, tab.Tail(after).Records, want...)
}

// Expect checks Records against their descriptions.
func Expect(t *testing.T, records []outbox.Record, want ...string) {
	t.Helper()
	var got []string
	for _, record := range records {
		got = append(got, Describe(record))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the records are %q, want %q", got, want)
	}
}

// ExpectStale checks that each call that takes a Life refuses this one.
func (tab *Tab) ExpectStale(life outbox.Life, seq uint64) {
	tab.t.Helper()
	refused := func(call string, err error) {
		tab.t.Helper()
		if !errors.Is(err, outbox.ErrStale) {
			tab.t.Errorf("%s with an old Life returned %v, want ErrStale", call, err)
		}
	}
	_, err := tab.Append(life, 0, Record("stale"))
	refused("Append", err)
	refused("Compact", tab.Compact(life, seq, Records("stale")))
	refused("Drop", tab.Drop(life, []outbox.Address{{Seq: seq}}))
	for _, names := range [][]string{nil, {}, {"stale"}} {
		refused("DropParts", tab.DropParts(life, names))
	}
	_, err = tab.Reset(life, 0)
	refused("Reset", err)
}
