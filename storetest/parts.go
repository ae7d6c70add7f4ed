package storetest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// manyParts is more than a store is likely to handle in one go.
const manyParts = 60

var threeNames = []string{"p", "q", "r"}

func (s suite) keepsParts() {
	large := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	record := Record("a")
	record.Parts = []outbox.Part{
		{Name: "1", Head: []byte{0, 255, 0}},
		{Name: "01", Head: []byte("text"), Values: []outbox.Value{"", "\x00", "é😀", `'; --"`}},
		{Name: "p", Head: large, Values: slices.Repeat([]outbox.Value{"row"}, 2000)},
		{Name: "P", Head: []byte("capital")},
	}
	tab, other := s.tab(), s.tab()
	_, err := tab.Append(tab.Life, 0, record)
	tab.Must(err)
	other.Disconnect()
	got, err := other.ReadParts([]string{"1", "01", "p", "P"})
	other.Must(err)
	if !slices.EqualFunc(got, record.Parts, samePart) {
		s.Error("the Parts changed in the store")
	}
}

func samePart(a, b outbox.Part) bool {
	return a.Name == b.Name && bytes.Equal(a.Head, b.Head) && slices.Equal(a.Values, b.Values)
}

func (s suite) hidesParts() {
	tab := s.tab()
	seq := tab.AddParts("a", "1", "900", "p")
	if next := tab.Add("b"); next != seq+1 {
		s.Errorf("after Parts Seq went from %d to %d", seq, next)
	}
	tab.Holds(seq, "b")
	tails := tab.Tails()
	Expect(s.T, tails[0].Records, "a", "b")
	Expect(s.T, tails[1].Records, "a", "b")
	Expect(s.T, tails[2].Records, "a", "b", "a")
	for _, tail := range tails {
		if len(tail.Records[0].Parts) > 0 {
			s.Error("a Record came back with its Parts")
		}
	}
}

func (s suite) readsMissingParts() {
	tab := s.tab()
	tab.HoldsParts(threeNames)
	tab.AddParts("a", "p", "q")
	tab.HoldsParts(nil)
	tab.HoldsParts([]string{"q", "gone", "p", "1", "q"}, "q", "p", "q")
}

func (s suite) storesPartsWithRecord() {
	writer, reader := s.tab(), s.tab()
	names := Names(manyParts)
	ended := Start(func() error {
		_, err := writer.Append(writer.Life, 0, WithParts("a", names...))
		return err
	})
	for stored := false; !stored; {
		select {
		case err := <-ended:
			writer.Must(err)
			stored = true
		default:
		}
		first, err := reader.ReadParts(names[:1])
		reader.Must(err)
		if len(first[0].Head) > 0 {
			reader.Holds(0, "a")
		}
		if stored || len(reader.Tail(0).Records) > 0 {
			reader.HoldsParts(names, names...)
		}
	}
}

func (s suite) leavesParts() {
	tab := s.tab()
	through := tab.AddParts("a", "p", "q")
	dropped := tab.AddParts("b", "r")
	tab.Must(tab.Compact(tab.Life, through, Records("x")))
	tab.Must(tab.Drop(tab.Life, []outbox.Address{{Seq: through, Page: 1}, {Seq: dropped}}))
	tab.Holds(0)
	tab.HoldsParts(threeNames, threeNames...)
}

func (s suite) dropsParts() {
	tab := s.tab()
	tab.Must(tab.Compact(tab.Life, tab.Add("a"), Records("x")))
	tab.AddParts("b", threeNames...)
	tab.Must(tab.DropParts(tab.Life, []string{}))
	tab.HoldsParts(threeNames, threeNames...)
	tab.Must(tab.DropParts(tab.Life, []string{"gone", "q", "2"}))
	tab.HoldsParts(threeNames, "p", "r")
	// Twice, since there is then nothing to drop.
	for range 2 {
		tab.Disconnect()
		tab.Must(tab.DropParts(tab.Life, nil))
		tab.HoldsParts(threeNames)
	}
	tab.Holds(0, "x#1", "b")
}

func (s suite) resetsParts() {
	tab := s.tab()
	tab.AddParts("a", "p", "q")
	_, err := tab.Reset(tab.Life, 0)
	tab.Must(err)
	tab.Holds(0)
	tab.AddParts("b", "r")
	tab.HoldsParts(threeNames, "r")
}

func (s suite) refusesOldParts() {
	tab, sleeper := s.tab(), s.tab()
	_, err := tab.Reset(tab.Life, 0)
	tab.Must(err)
	tab.Holds(0)
	seq := tab.AddParts("a", "stale") // the name that ExpectStale tries to drop
	for _, life := range []outbox.Life{sleeper.Life, {ID: "another store", Resets: 1}} {
		for _, names := range [][]string{Names(1), Names(manyParts)} {
			if _, err := sleeper.Append(life, 0, WithParts("late", names...)); !errors.Is(err, outbox.ErrStale) {
				s.Errorf("Append of %d Parts with an old Life returned %v, want ErrStale", len(names), err)
			}
			tab.HoldsParts(names)
		}
		sleeper.ExpectStale(life, seq)
	}
	tab.Holds(0, "a")
	tab.HoldsParts([]string{"stale"}, "stale")
}

func (s suite) separatesParts() {
	ann := s.tab()
	ann.AddParts("a", "p", "q")
	for _, other := range []*Tab{s.tabOf(`"bob"`), Connect(s.T, s.open(NewName(), `"ann"`))} {
		other.AddParts("b", "q", "r")
		other.HoldsParts(threeNames, "q", "r")
		other.Must(other.DropParts(other.Life, threeNames))
		other.Must(other.DropParts(other.Life, nil))
		_, err := other.Reset(other.Life, 0)
		other.Must(err)
	}
	ann.HoldsParts(threeNames, "p", "q")
}
