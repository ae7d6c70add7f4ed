package overlay

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A stack is a row as layers that are yet to be merged. It is empty if there is no row.
type stack struct {
	layers  []wire.Value
	pending bool
	query   string // of the source that shows it
}

func (s *stack) push(write *model.Write) {
	switch {
	case write.Hidden, !model.ShowsIn(write.Query, s.query):
		return
	case write.Op == fold.Insert:
		s.layers = append(s.layers[:0], write.Value)
	case write.Op == fold.Delete:
		s.layers = s.layers[:0]
	case len(s.layers) > 0:
		s.layers = append(s.layers, write.Value)
	}
	s.pending = true
}

func (s *stack) reset(row wire.Value) {
	s.layers = s.layers[:0]
	if row != nil {
		s.layers = append(s.layers, row)
	}
}

func (s *stack) flatten(values model.Values) wire.Value {
	if len(s.layers) == 0 {
		return nil
	}
	if len(s.layers) > 1 {
		s.layers = []wire.Value{values.Merge(s.layers)}
	}
	return s.layers[0]
}

// A tip is a row as shown with its queued writes up to an order applied. It makes one more write cost the same however many wait.
type tip struct {
	row   wire.Value
	order uint64
}

// shownRow lays a row's unsent writes over it.
func (s *Screen) shownRow(c *collection, key string, unsaved map[model.RowID][]model.Write) source.ShownRow {
	if len(s.Ledger.Entries)+len(unsaved) == 0 {
		return source.ShownRow{Key: key, Row: c.view.Row(key)}
	}
	id := model.RowID{Collection: c.view.Collection, Key: key}
	known, hasTip := c.tips[key]
	if !hasTip {
		known.row = c.view.Row(key)
	}
	row := stack{pending: hasTip, query: c.view.Query}
	row.reset(known.row)
	writes := 0
	last := s.Ledger.ShownWrites(id, known.order, func(write *model.Write) {
		row.push(write)
		writes++
	})
	if row.pending && (hasTip || writes > 1) {
		c.tips[key] = tip{row.flatten(s.Values), last}
	}
	for i := range unsaved[id] {
		row.push(&unsaved[id][i])
	}
	return source.ShownRow{Key: key, Row: row.flatten(s.Values), Pending: row.pending}
}

// WithStoredWrites returns a confirmed row as a source with a query would show it in a tab that has just opened.
func (s *Screen) WithStoredWrites(id model.RowID, confirmed wire.Value, query string) source.ShownRow {
	row := stack{query: query}
	row.reset(confirmed)
	s.Ledger.ShownWrites(id, 0, row.push)
	return source.ShownRow{Key: id.Key, Row: row.flatten(s.Values), Pending: row.pending}
}

func (s *Screen) unsavedWrites() map[model.RowID][]model.Write {
	writes := map[model.RowID][]model.Write{}
	s.Waiters.EachUnsaved(func(e *ledger.Entry) {
		for _, write := range e.Shown {
			writes[write.RowID] = append(writes[write.RowID], write)
		}
	})
	return writes
}

// IsUnsaved tells whether a write to a row is yet to be stored.
func (s *Screen) IsUnsaved(row model.RowID) (found bool) {
	s.Waiters.EachUnsaved(func(e *ledger.Entry) {
		found = found || slices.ContainsFunc(e.Shown, func(write model.Write) bool { return write.RowID == row })
	})
	return found
}
