package queues_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
)

func TestAnIndexAgreesWithPlainSlices(t *testing.T) {
	const slots, orders = 3, 12
	random := rand.New(rand.NewPCG(3, 4))
	entries := make([]uint64, orders+1) // each holds its own order
	for i := range entries {
		entries[i] = uint64(i)
	}
	index, plain := queues.Index[uint64]{}, map[queues.Slot][]*uint64{}
	at := func(queue []*uint64, i int) *uint64 {
		if i < 0 || i >= len(queue) {
			return nil
		}
		return queue[i]
	}
	search := func(queue []*uint64, order uint64) (int, bool) {
		return slices.BinarySearchFunc(queue, order, func(e *uint64, order uint64) int { return cmp.Compare(*e, order) })
	}
	for step := range 5000 {
		slot, e := queues.Slot(random.IntN(slots)), &entries[1+random.IntN(orders)]
		want := plain[slot]
		i, there := search(want, *e)
		// Queues fill and drain by turns, so that they get both long and empty.
		if filling := step/200%2 == 0; filling == (random.IntN(10) > 0) {
			index.Join(slot, e, *e, 0)
			if !there {
				want = slices.Insert(want, i, e)
			}
		} else {
			index.Leave(slot, e, *e)
			if there {
				want = slices.Delete(want, i, i+1)
			}
		}
		plain[slot] = want

		order := random.Uint64N(orders + 2)
		from, _ := search(want, order)
		after, _ := search(want, order+1)
		_, kept := index[slot]
		for name, agrees := range map[string]bool{
			"All":                    slices.Equal(index.All(slot), want),
			"First":                  index.First(slot) == at(want, 0),
			"Last":                   index.Last(slot).Entry == at(want, len(want)-1),
			"Before":                 index.Before(slot, order) == at(want, from-1),
			"Next":                   index.Next(slot, order) == at(want, after),
			"keeping no empty queue": kept == (len(want) > 0),
		} {
			if !agrees {
				t.Fatalf("step %d: %s is wrong", step, name)
			}
		}
	}
}
