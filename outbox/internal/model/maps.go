package model

import "slices"

// SortedKeys makes a walk over a map the same each time. It sorts pointers,
// because each other type would add a copy of the sort to the wasm.
func SortedKeys[K comparable, V any](m map[K]V, compare func(a, b K) int) (keys []*K) {
	for key := range m {
		keys = append(keys, &key)
	}
	slices.SortFunc(keys, func(a, b *K) int { return compare(*a, *b) })
	return keys
}

// Reserve makes room in an empty map that is about to take many, and would otherwise grow many times.
func Reserve[M ~map[K]V, K comparable, V any](m *M, n int) {
	if len(*m) == 0 && n > 8 {
		*m = make(M, n)
	}
}
