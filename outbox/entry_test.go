package outbox

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortByOrderAgreesWithAComparingSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for count := range 200 {
		entries := make([]*entry, count)
		from, spread := random.Uint64()>>random.IntN(64), random.IntN(64)
		for i := range entries {
			entries[i] = &entry{order: from + random.Uint64()>>spread}
		}
		want := slices.SortedStableFunc(slices.Values(entries), byOrder)
		if !slices.Equal(sortByOrder(entries), want) {
			t.Fatalf("%d orders from %d, spread over %d bits, were sorted wrongly", count, from, 64-spread)
		}
	}
}
