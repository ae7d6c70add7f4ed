package outbox

import "github.com/wasm-outbox/wasm-outbox/outbox/internal/listing"

// A RowState is "saved", "sending", "failed" or "synced".
type RowState = listing.RowState

// WatchRow starts or stops naming a row in [Notices.Touched].
func (t *Tab) WatchRow(row RowID, on bool) { t.do(func() { t.listing.Rows.Watch(row, on) }) }

// StateOf sums up a row's stored Entries. Unlike the other methods it answers at once, so call it only
// where no other goroutine runs the Tab: in [Env.Publish], in [Tab.Batch], or in wasm.
func (t *Tab) StateOf(row RowID) RowState { return listing.StateOf(t.ledger, row) }
