package queues_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
)

func TestSortAgreesWithAComparingSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for bits := range 64 {
		orders := make([]*uint64, random.IntN(600))
		for i := range orders {
			order := random.Uint64() >> bits
			orders[i] = &order
		}
		want := slices.Clone(orders)
		slices.SortStableFunc(want, func(a, b *uint64) int { return cmp.Compare(*a, *b) })
		if got := queues.Sort(orders, func(order *uint64) uint64 { return *order }); !slices.Equal(got, want) {
			t.Fatalf("orders of %d bits are not sorted", 64-bits)
		}
	}
}
