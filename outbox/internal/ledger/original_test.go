package ledger_test

import (
	"reflect"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

func TestAnEditTakesInEachDeliveryAheadOfIt(t *testing.T) {
	for _, restores := range []bool{false, true} {
		l := newLog()
		for n, field := range []string{"first", "second", "discarded", "last"} {
			draft := fake.Draft(fold.Update, model.RowID{Collection: "todos", Key: "1"}, fake.Row{field: "edited"})
			e := entry.New(draft, id(n+1), l.header.Seq)
			l.NoteOriginal(e, fake.Row{"title": "confirmed"})
			l.PrepareOriginals([]*ledger.Entry{e})
			l.do(&ledger.Enqueue{Entries: []*ledger.Entry{e}})
		}
		l.do(launch(100, 1))
		l.do(settle(id(100), model.OutcomeDelivered))
		if restores {
			l.Ledger = restore(t, pack(l.Ledger))
		}
		l.do(&ledger.Discard{IDs: ids(3)})
		l.do(launch(101, 2))
		l.do(settle(id(101), model.OutcomeDelivered))

		want := fake.Row{"title": "confirmed", "first": "edited", "second": "edited"}
		if got := l.Entries[id(4)].Edited.Row; !reflect.DeepEqual(got, want) {
			t.Errorf("with a snapshot %v: the last edit's original is %v, want %v", restores, got, want)
		}
	}
}
