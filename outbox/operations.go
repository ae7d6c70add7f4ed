package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

func newOperation(kind int) wire.Operation {
	if op := ledger.NewOperation(kind); op != nil {
		return op
	}
	if op := mend.NewOperation(kind); op != nil {
		return op
	}
	return replica.NewOperation(kind)
}
