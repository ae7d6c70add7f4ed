package fake

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// ChangedFields implements outbox.Differ.
func (Values) ChangedFields(a, b outbox.Value) (names []string) {
	for name, value := range RowOf(a) {
		if RowOf(b)[name] != value {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
