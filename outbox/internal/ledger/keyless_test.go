package ledger_test

import (
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

func TestOnlyFormat1SealsAWriteToAKeylessRow(t *testing.T) {
	for format, want := range map[uint64]bool{1: true, 2: false} {
		l := newLog()
		l.Restart()
		l.header.Format = format
		l.do(&ledger.Lead{})
		l.do(enqueue(1, write(fold.Insert, "temp_a")))
		l.do(launch(100, 1))
		l.do(settle(id(100), model.OutcomeDelivered))
		l.do(enqueue(2, write(fold.Update, "temp_a")))
		op := launch(101, 2)
		l.do(op)
		if op.Accepted != want {
			t.Errorf("in format %d the launch is accepted: %v", format, op.Accepted)
		}
	}
}
