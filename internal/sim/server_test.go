package sim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Lists can have temp ids. Items refer to a list, may have lines that refer to another, and have unique names.
// Notes are ordered, and may refer to one.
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
	return strings.Replace(key, `"temp_`, `"server_`, 1)
}

func serverID(id outbox.RowID) outbox.RowID {
	return outbox.RowID{Collection: id.Collection, Key: serverKey(id.Key)}
}

func tempID(id outbox.RowID) outbox.RowID {
	return outbox.RowID{Collection: id.Collection, Key: strings.Replace(id.Key, `"server_`, `"temp_`, 1)}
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

// without returns the rows that other lacks, or has otherwise.
func (t table) without(other table) table {
	rest := maps.Clone(t)
	maps.DeleteFunc(rest, func(id outbox.RowID, row fake.Row) bool { return maps.Equal(row, other[id]) })
	return rest
}

func wantSameRows(invariant string, one any, rows table, other any, otherRows table) {
	if !maps.EqualFunc(rows, otherRows, maps.Equal) {
		violated(invariant, "%v has %v, and %v has %v", one, rows.without(otherRows), other, otherRows.without(rows))
	}
}

func keysOf[V any](rows map[outbox.RowID]V, collection string) (keys []string) {
	for id := range rows {
		if id.Collection == collection {
			keys = append(keys, id.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

// references returns the keys of the lists that a row refers to.
func references(row fake.Row) []string {
	if row["list"] == "" && row["lines"] == "" {
		return nil
	}
	return fake.Row{"list": row["list"], "lines": row["lines"]}.Keys()
}

// holderOf returns the key of the item that has a name, if one has.
func (t table) holderOf(name string) string {
	for id, row := range t {
		if row["name"] == name && name != "" {
			return id.Key
		}
	}
	return ""
}

// statusNameTaken is given for nothing else.
const statusNameTaken = 400

// apply makes a change if the constraints allow it, and otherwise returns an HTTP status.
func (t table) apply(op fold.Op, id outbox.RowID, value fake.Row) (status int) {
	for _, list := range references(value) {
		if t[outbox.RowID{Collection: lists, Key: list}] == nil {
			return 422
		}
	}
	switch holder := t.holderOf(value["name"]); {
	case op == fold.Insert && t[id] != nil:
		return 409
	case op == fold.Update && t[id] == nil:
		return 404
	case holder != "" && holder != id.Key:
		return statusNameTaken
	case op != fold.Delete:
		t[id] = t[id].With(value)
		return 0
	}
	for _, row := range t {
		if slices.Contains(references(row), id.Key) {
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
	replies replyStyle
	// atomicBatches makes one poisoned write fail its whole batch.
	atomicBatches bool
	// versioned makes it tell each row's stamp.
	versioned bool
	stamps    map[outbox.RowID]int
	// history has each change, and clock is its length.
	history []serverChange
	clock   int
}

type serverChange struct {
	collection string
	outbox.StoredRow
}

// A replyStyle says how much of a row the server returns. It always returns a key that it gave.
type replyStyle int

const (
	wholeRow replyStyle = iota
	keyOnly
	noRow
)

var replyStyles = []replyStyle{wholeRow, wholeRow, keyOnly, noRow}

func newServer(replies replyStyle, versioned, atomicBatches bool) *server {
	return &server{
		rows: table{}, answers: map[outbox.ID]outbox.Result{}, stamps: map[outbox.RowID]int{},
		replies: replies, versioned: versioned, atomicBatches: atomicBatches,
	}
}

// isPoisoned tells whether the server answers a write with 500, however often it is sent.
func isPoisoned(value fake.Row) bool { return value["poison"] != "" }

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
	op, id, value := change(f)
	if result, seen := s.answers[f.ID]; seen {
		return result, false
	}
	if isPoisoned(value) {
		return outbox.Result{Problem: serverError}, false
	}
	assigns := op == fold.Insert && isTemp(id.Key)
	if assigns {
		id = serverID(id)
		value = value.With(fake.Row{"id": id.Key})
	}
	status, before := 403, s.rows[id]
	if !forbidden {
		status = s.rows.apply(op, id, value)
	}
	if status != 0 {
		result.Problem = &outbox.Problem{Name: "Error", Message: "refused", Status: status}
	} else if s.stamp(id, before); op != fold.Delete && f.Action == "" && (assigns || s.replies != noRow) {
		result.StoredRow = s.stored(id)
		if s.replies == keyOnly {
			result.StoredRow = outbox.StoredRow{Key: id.Key, Row: fake.Row{"id": id.Key}, Partial: true}
		}
	}
	s.answers[f.ID] = result
	return result, status == 0
}

// stamp follows a change to a row. Its history has only the fields that differ.
func (s *server) stamp(id outbox.RowID, before fake.Row) {
	s.clock++
	s.stamps[id] = s.clock
	change := s.stored(id)
	if before != nil && change.Row != nil {
		change.Row, change.Partial = fake.Values{}.Differing(change.Row, before), true
	}
	s.history = append(s.history, serverChange{id.Collection, change})
}

func (s *server) stored(id outbox.RowID) outbox.StoredRow {
	stored := outbox.StoredRow{Key: id.Key}
	if row := s.rows[id]; row != nil {
		if stored.Row = row; s.versioned {
			stored.Version = strconv.Itoa(s.stamps[id])
		}
	}
	return stored
}

// changesAfter returns the rows that have changed or gone since a cursor; for 0, the full list.
func (s *server) changesAfter(collection string, cursor int) (changes []outbox.StoredRow) {
	for _, key := range keysOf(s.stamps, collection) {
		if id := (outbox.RowID{Collection: collection, Key: key}); s.stamps[id] > cursor && (cursor > 0 || s.rows[id] != nil) {
			changes = append(changes, s.stored(id))
		}
	}
	return changes
}
