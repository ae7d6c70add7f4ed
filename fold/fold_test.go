package fold_test

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

type (
	row   = map[int]int
	write = fold.Write[row]
)

func merge(layers []row) row {
	merged := row{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func insert(value row) write { return write{Op: fold.Insert, Value: value} }
func update(value row) write { return write{Op: fold.Update, Value: value} }

var remove = write{Op: fold.Delete}

func TestFold(t *testing.T) {
	a, b, both := row{1: 1, 2: 1}, row{2: 2}, row{1: 1, 2: 2}
	for name, c := range map[string]struct {
		writes []write
		want   write
		count  int
	}{
		"one write is itself":             {[]write{update(a)}, update(a), 1},
		"insert and update is an insert":  {[]write{insert(a), update(b)}, insert(both), 2},
		"updates merge":                   {[]write{update(a), update(b)}, update(both), 2},
		"update and delete is the delete": {[]write{update(a), remove}, remove, 2},
		"insert and delete is nothing":    {[]write{insert(a), update(b), remove}, write{}, 3},
		"nothing ends the run":            {[]write{insert(a), remove, insert(b)}, write{}, 2},
		"a delete ends the run":           {[]write{remove, insert(a)}, remove, 1},
		"a second delete stays apart":     {[]write{remove, remove}, remove, 1},
		"an update after a delete too":    {[]write{remove, update(a)}, remove, 1},
		"a second insert too":             {[]write{insert(a), insert(b)}, insert(a), 1},
		"an insert after an update too":   {[]write{update(a), insert(b)}, update(a), 1},
	} {
		if got, count := fold.Fold(c.writes, merge); !reflect.DeepEqual(got, c.want) || count != c.count {
			t.Errorf("%s: got %v from %d writes, want %v from %d", name, got, count, c.want, c.count)
		}
	}
}

// apply is a strict server: it refuses to insert a row that it has, or to change one that it lacks.
func apply(stored row, w write) (after row, accepted bool) {
	switch {
	case w.Op == fold.Nothing:
		return stored, true
	case (w.Op == fold.Insert) != (stored == nil):
		return stored, false
	case w.Op == fold.Delete:
		return nil, true
	}
	return merge([]row{stored, w.Value}), true
}

func TestFoldedWritesEndAsWritesSentOneByOne(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var start row
		if random.IntN(2) == 0 {
			start = row{0: 0}
		}
		var writes []write
		want := start
		for n := range 1 + random.IntN(30) {
			w := write{Op: fold.Insert + fold.Op(random.IntN(3))}
			if w.Op != fold.Delete {
				w.Value = row{random.IntN(4): n, random.IntN(4): -n}
			}
			if after, accepted := apply(want, w); accepted {
				want, writes = after, append(writes, w)
			}
		}

		got := start
		for left := writes; len(left) > 0; {
			// A Flight leaves with whatever has been written by then.
			folded, count := fold.Fold(left[:1+random.IntN(len(left))], merge)
			after, accepted := apply(got, folded)
			if !accepted {
				t.Fatalf("seed %d: %v of %v was refused", seed, folded, writes)
			}
			got, left = after, left[count:]
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: %v ended as %v, want %v", seed, writes, got, want)
		}
	}
}
