// Package mend holds the operations that rewrite or take back Entries once they are stored.
package mend

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// NewOperation returns an empty operation to read into, or nil if the kind is not this package's.
func NewOperation(kind int) ledger.Operation {
	switch kind {
	case wire.KindMigrate:
		return &Migrate{}
	case wire.KindCorrect:
		return &Correct{}
	case wire.KindUndo:
		return &Undo{}
	case wire.KindRename:
		return &Rename{}
	}
	return nil
}

func (*Migrate) Kind() int { return wire.KindMigrate }
func (*Correct) Kind() int { return wire.KindCorrect }
func (*Undo) Kind() int    { return wire.KindUndo }
func (*Rename) Kind() int  { return wire.KindRename }
