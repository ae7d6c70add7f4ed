package model

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// WholeRows is the [Fields] of a program that gives none: any change to a row is one to all its fields.
type WholeRows struct{}

func (WholeRows) Differing(value, _ wire.Value) wire.Value { return value }
func (WholeRows) Without(_, _ wire.Value) wire.Value       { return nil }

func (WholeRows) Match(inserted, _ []wire.Value) []int {
	return slices.Repeat([]int{-1}, len(inserted))
}
