package call

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Request is one call of a handler.
type Request struct {
	// Number names this try of it.
	Number uint64
	// ID is the idempotency key.
	ID      wire.ID
	Attempt int
	Batch   bool
	// Flights holds one Flight, unless Batch is set.
	Flights []FlightView
	// Refused gathers [model.Problem.Refused] from the tries that were partly applied. A server
	// replays a refusal, so such a request needs a new key for each time that it is listed.
	Refused []int
}

// CheckTime is how long a Check may take.
const CheckTime = 30 * time.Second

// A Check asks what the server has of a row, by a read that begins now.
type Check struct {
	Number uint64
	model.RowID
	// Row is what an insert wrote, or what a delete removed.
	Row wire.Value
	// Original is set if the insert brings back a row that was gone. Only the fields that differ from it are the user's.
	Original wire.Value
	// Keyless says that the key is a temp id which the server may have replaced. If the row is gone, the
	// answer has the keys of the rows with Row's fields, leaving aside the fields that hold a temp id.
	Keyless bool
}

// A FlightView is a Flight, folded.
type FlightView struct {
	ID wire.ID
	model.RowID
	Action string
	Op     fold.Op
	// Value is the row, the changes or the action's payload.
	Value    wire.Value
	Original wire.Value
	Metadata wire.Value
	// Rows are those that an action changes.
	Rows []model.RowID
	// Inserted is an action's insert with a temp id, if it has exactly one. The Key of its Result is then that row's.
	Inserted *model.Write
}

// A Reply is how a handler ended: it threw a Problem, or it returned.
type Reply struct {
	Problem *model.Problem
	// Results is empty, or has one for each Flight.
	Results []Result
	// Aliases are the keys that the handler has named for temp ids. They count if it has delivered.
	Aliases []model.Alias
	// Txid, if set, is JSON text by which a source can tell that it has the writes.
	Txid string
}

// A Result is what a handler returned for one Flight: nothing, a row or a Problem.
type Result struct {
	model.StoredRow
	Problem *model.Problem
}

// ViewOf folds a Flight for its handler.
func ViewOf(f *entry.Flight, values model.Values) FlightView {
	head := f.Head()
	view := FlightView{ID: f.ID, Action: head.Action, Value: head.Payload, Original: f.Original, Metadata: head.Metadata}
	if !head.IsAction() {
		write := f.Write(values)
		view.RowID, view.Op, view.Value = write.RowID, write.Op, write.Value
		return view
	}
	view.Inserted = head.SoleTempInsert()
	for _, effect := range head.Writes {
		view.Rows = append(view.Rows, effect.RowID)
	}
	return view
}
