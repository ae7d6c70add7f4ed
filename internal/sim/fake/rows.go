package fake

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A Row is a row, a set of changes or a payload. A field that refers to a row holds its [Key], alone or inside other text.
type Row map[string]string

// Key returns a name as the Outbox takes keys, in JSON.
func Key(name string) string { return strconv.Quote(name) }

// RowOf returns nil for no Value.
func RowOf(value outbox.Value) Row {
	row, _ := value.(Row)
	return row
}

// With returns a copy of the Row with changes on top.
func (r Row) With(changes Row) Row {
	merged := make(Row, len(r)+len(changes))
	maps.Copy(merged, r)
	maps.Copy(merged, changes)
	return merged
}

// Keys returns the keys that the Row mentions, sorted.
func (r Row) Keys() (keys []string) {
	for _, value := range r {
		if start := strings.Index(value, `"`); start >= 0 {
			keys = append(keys, value[start:strings.LastIndex(value, `"`)+1])
		}
	}
	slices.Sort(keys)
	return keys
}

// Draft returns one write, which mentions the keys in its value.
func Draft(op fold.Op, row outbox.RowID, value Row) outbox.Draft {
	draft := outbox.Draft{Writes: []outbox.Write{{RowID: row, Op: op}}}
	if op != fold.Delete {
		draft.Writes[0].Value = value
	}
	for _, key := range value.Keys() {
		if key != row.Key {
			draft.Mentions = append(draft.Mentions, outbox.MentionOf(key))
		}
	}
	return draft
}

// Values implements outbox.Values and outbox.Fields for Rows.
type Values struct{}

// Merge implements outbox.Values.
func (Values) Merge(layers []outbox.Value) outbox.Value {
	merged := Row{}
	for _, layer := range layers {
		maps.Copy(merged, RowOf(layer))
	}
	return merged
}

// Rekey implements outbox.Values.
func (Values) Rekey(value outbox.Value, aliases []outbox.Alias) outbox.Value {
	row := RowOf(value).With(nil)
	for name := range row {
		for _, alias := range aliases {
			row[name] = strings.ReplaceAll(row[name], alias.Old, alias.New)
		}
	}
	return row
}

// Same implements outbox.Values.
func (Values) Same(a, b []outbox.Value) []bool {
	same := make([]bool, len(a))
	for i := range a {
		same[i] = (a[i] == nil) == (b[i] == nil) && maps.Equal(RowOf(a[i]), RowOf(b[i]))
	}
	return same
}

// Differing implements outbox.Fields.
func (Values) Differing(value, other outbox.Value) outbox.Value {
	row := RowOf(value).With(nil)
	maps.DeleteFunc(row, func(name, field string) bool {
		theirs, has := RowOf(other)[name]
		return has && theirs == field
	})
	return row
}

// Without implements outbox.Fields.
func (Values) Without(value, other outbox.Value) outbox.Value {
	row := RowOf(value).With(nil)
	for name := range RowOf(other) {
		delete(row, name)
	}
	return row
}

// Match implements outbox.Fields.
func (v Values) Match(inserted, rows []outbox.Value) (found []int) {
	for _, value := range inserted {
		fields, at := RowOf(value).With(nil), -1
		maps.DeleteFunc(fields, func(_, field string) bool { return strings.Contains(field, `"temp_`) })
		for i, row := range slices.Backward(rows) {
			if len(fields) > 0 && len(RowOf(v.Differing(fields, row))) == 0 && !slices.Contains(found, i) {
				at = i
			}
		}
		found = append(found, at)
	}
	return found
}
