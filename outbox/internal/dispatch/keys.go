package dispatch

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/keysearch"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

func (d *Drainer) newSearches() keysearch.Searches {
	store := func(op *ledger.Identify) { d.backlog = append(d.backlog, backlogged{op: op, work: 1}) }
	return keysearch.Searches{Timers: d.Timers, Ask: d.askForKey, Store: store, Release: d.consider}
}

// lacksKey tells whether an Entry needs a keyless row. It is then considered again when there is news of that.
func (d *Drainer) lacksKey(e *ledger.Entry) bool {
	k := d.Ledger.KeylessFor(e)
	if k != nil {
		handler, _ := call.HandlerNamed(d.Handlers, k.Collection, "")
		d.searches.Await(k, e, handler.Checks)
	}
	return k != nil
}

func (d *Drainer) askForKey(k *model.Keyless) (check uint64) {
	if !d.IsOnline() || !d.MayStart() {
		return 0
	}
	d.checks++
	d.out.Checks = append(d.out.Checks, call.Check{Number: d.checks, RowID: k.RowID, Row: k.Row, Keyless: true})
	return d.checks
}
