package replica

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Replica holds the rows that the server confirmed, and the sources that report them. It is a cache:
// tabs may differ in it for a while, and nothing in the ledger depends on it.
//
// Invariants: a report that was requested before a delivery never undoes it; a cursor is stored only
// with every row before it; and a source's changes are stored only after a later read has shown whose they are.
type Replica struct {
	Ledger  *ledger.Ledger
	Values  model.Values
	Timers  *timer.Timers
	Version uint64 // the tab's data version
	// TickOffset keeps two tabs from stamping changes with the same tick.
	TickOffset byte
	// Changed is told of each row that may now differ.
	Changed func(model.RowID)

	tables  TableSet
	sources []*source
	queue   commitQueue

	// InMemory says that rows are neither stored nor read from the store.
	InMemory bool
	// ChangesLost says that some of this tab's source changes never reached the store.
	ChangesLost bool
	// MixedUp says that memory may hold what a source fetched as another user.
	MixedUp bool
	// Rebuilding is set while the log is read anew. What differs is found afterwards, by comparing.
	Rebuilding bool

	// replaced counts the stored rows that later ones have made garbage.
	replaced int
	// stopped are the collections whose sources are yet to be told to stop.
	stopped []string
}

type TableSet []*table

func (s TableSet) find(name string) *table {
	for _, tb := range s {
		if tb.name == name {
			return tb
		}
	}
	return nil
}

func (s *TableSet) table(name string) *table {
	tb := s.find(name)
	if tb == nil {
		tb = &table{name: name, rows: map[string]*confirmed{}}
		*s = append(*s, tb)
	}
	return tb
}

// Clear forgets every row, and tells nobody.
func (r *Replica) Clear() { r.tables = nil }

func (r *Replica) confirmed(id model.RowID) *confirmed {
	if tb := r.tables.find(id.Collection); tb != nil {
		return tb.rows[id.Key]
	}
	return nil
}

// Row returns a confirmed row, or nil.
func (r *Replica) Row(id model.RowID) wire.Value {
	if row := r.confirmed(id); row != nil {
		return row.Row
	}
	return nil
}

// Has tells whether Keys lists a row, which may be one that is gone.
func (r *Replica) Has(id model.RowID) bool { return r.confirmed(id) != nil }

// Keys lists a collection's rows, in the same order each time.
func (r *Replica) Keys(collection string) []string {
	rows := r.tables.table(collection).order
	keys := make([]string, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	return keys
}

func (r *Replica) Size() (rows int) {
	for _, tb := range r.tables {
		rows += len(tb.order)
	}
	return rows
}

// Distrust forgets the cursors, because stored rows may be missing.
func (r *Replica) Distrust() {
	for _, tb := range r.tables {
		tb.whole, tb.cursors = false, nil
	}
}

func (r *Replica) confirmedChanged(row model.RowID) {
	if !r.Rebuilding {
		r.Changed(row)
	}
}

// An Operation changes the Replica alone.
type Operation interface {
	wire.Operation
	applyTo(r *Replica, h *wire.Header)
}

// Apply takes one operation of a record.
func (r *Replica) Apply(op Operation, h *wire.Header) { op.applyTo(r, h) }

// NewOperation returns an empty operation to read into, or nil if the kind is not the Replica's.
func NewOperation(kind int) wire.Operation {
	switch kind {
	case wire.KindSourceCommit:
		return &sourceCommit{}
	case wire.KindEvict:
		return &Evict{}
	case wire.KindRows:
		return &restoreRows{}
	}
	return nil
}

func (*sourceCommit) Kind() int { return wire.KindSourceCommit }
func (*Evict) Kind() int        { return wire.KindEvict }
func (*restoreRows) Kind() int  { return wire.KindRows }

// Evict follows the dropping of the stored Replica.
type Evict struct{}

func (*Evict) Code(*wire.Codec) {}

func (*Evict) applyTo(r *Replica, _ *wire.Header) { r.Distrust() }
