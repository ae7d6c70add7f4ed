package sim

import (
	"maps"
	"slices"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/sim/fake"
)

// Lists can have temp ids. Items refer to a list. Notes are ordered, and may refer to one.
const (
	lists = "lists"
	items = "items"
	notes = "notes"
)

var collections = []string{lists, items, notes}

// An action's payload is the row that it inserts into items, or its changes to a list.
const (
	addItem    = "addItem"
	renameList = "renameList"
)

func isTemp(key string) bool { return strings.HasPrefix(key, `"temp_`) }

// serverKey returns the key that the server has given, or will give, to a row.
func serverKey(key string) string {
	if isTemp(key) {
		return `"server_` + key[len(`"temp_`):]
	}
	return key
}

func serverID(id outbox.RowID) outbox.RowID {
	return outbox.RowID{Collection: id.Collection, Key: serverKey(id.Key)}
}

func withServerKeys(row fake.Row) fake.Row {
	if row = maps.Clone(row); row != nil {
		for name, value := range row {
			row[name] = serverKey(value)
		}
	}
	return row
}

type table map[outbox.RowID]fake.Row

func (t table) equals(other table) bool { return maps.EqualFunc(t, other, maps.Equal) }

func keysOf[V any](rows map[outbox.RowID]V, collection string) (keys []string) {
	for id := range rows {
		if id.Collection == collection {
			keys = append(keys, id.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// apply makes a change if the foreign keys allow it, and otherwise returns an HTTP status.
func (t table) apply(op fold.Op, id outbox.RowID, value fake.Row) (status int) {
	if list := value["list"]; list != "" && t[outbox.RowID{Collection: lists, Key: list}] == nil {
		return 422
	}
	switch {
	case op == fold.Insert && t[id] != nil:
		return 409
	case op == fold.Update && t[id] == nil:
		return 404
	case op != fold.Delete:
		t[id] = t[id].With(value)
		return 0
	}
	for _, row := range t {
		if row["list"] == id.Key {
			return 409
		}
	}
	delete(t, id)
	return 0
}

// A server holds one user's rows, and answers a key that it has seen as it did before.
type server struct {
	rows    table
	answers map[outbox.ID]outbox.Result
	// terse makes it return a row only where it gave the key.
	terse bool
}

func newServer(terse bool) *server {
	return &server{rows: table{}, answers: map[outbox.ID]outbox.Result{}, terse: terse}
}

// change returns what a Flight asks of the server.
func change(f outbox.FlightView) (fold.Op, outbox.RowID, fake.Row) {
	value := fake.RowOf(f.Value)
	switch f.Action {
	case addItem:
		return fold.Insert, outbox.RowID{Collection: items, Key: value["id"]}, value
	case renameList:
		return fold.Update, outbox.RowID{Collection: lists, Key: value["id"]}, value
	}
	return f.Op, f.RowID, value
}

// serve reports whether this call changed the rows.
func (s *server) serve(f outbox.FlightView, forbidden bool) (result outbox.Result, applied bool) {
	if result, seen := s.answers[f.ID]; seen {
		return result, false
	}
	op, id, value := change(f)
	assigns := op == fold.Insert && isTemp(id.Key)
	if assigns {
		id = serverID(id)
		value = value.With(fake.Row{"id": id.Key})
	}
	status := 403
	if !forbidden {
		status = s.rows.apply(op, id, value)
	}
	if status != 0 {
		result.Problem = &outbox.Problem{Name: "Error", Message: "refused", Status: status}
	} else if op != fold.Delete && f.Action == "" && (assigns || !s.terse) {
		result.StoredRow = outbox.StoredRow{Key: id.Key, Row: s.rows[id]}
	}
	s.answers[f.ID] = result
	return result, status == 0
}

func (s *server) list(collection string) (words []outbox.Word) {
	for _, key := range keysOf(s.rows, collection) {
		row := s.rows[outbox.RowID{Collection: collection, Key: key}]
		words = append(words, outbox.Word{StoredRow: outbox.StoredRow{Key: key, Row: row}})
	}
	return words
}
