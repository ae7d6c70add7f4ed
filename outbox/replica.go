package outbox

import (
	"cmp"
	"strings"
)

// A StoredRow is a row as the server has it.
type StoredRow struct {
	Key string
	// Row is nil if the row is gone.
	Row Value
	// Version is the server's stamp, as a number or as text that sorts.
	Version string
	// Volatile marks a row that would not survive the store. It is only shown.
	Volatile bool
}

func (r *StoredRow) code(c *codec) {
	c.string(&r.Key)
	c.value(&r.Row)
	c.string(&r.Version)
	c.flags(&r.Volatile)
}

// A confirmed row is the Replica's word on a key. One with no Row is a
// tombstone, which keeps an older list from bringing the row back.
type confirmed struct {
	StoredRow
	heard     int64  // when a source last changed it, by the table's clock
	landedSeq uint64 // the commit that last delivered a write to it
	landedAt  int64
	guessed   bool // it is a write applied here, not the server's own row
	guess     *guess
	edited    bool // an edit in this tab has taken it as its original
	at        int  // its index in table.order
}

// A guess is what a guessed row was made from. It is not stored.
type guess struct {
	under   confirmed
	changes Value
}

// tombstoneLimit keeps the Replica from growing with deletes.
const tombstoneLimit = 4096

// A table is the Replica of one collection. It is a cache: tabs may differ in it
// for a while, and nothing in the ledger depends on it.
type table struct {
	name  string
	rows  map[string]*confirmed
	order []*confirmed // for a walk that is quick, and the same each time
	live  int

	tombstones []*confirmed
	forgotten  confirmed // the latest landing among the tombstones that were dropped

	cursors map[string]Value
	// whole says that the rows are all that a source gave, so its cursors can be trusted.
	whole bool
	// clock orders what different tabs' sources said. It follows the wall clock
	// in ticks of 1/1024 ms, and never goes back.
	clock     int64
	lastList  *words   // the stamps of the last full list that this tab heard
	addedAt   int64    // when a source last added a row
	strawRows []string // temp ids that an action's effects left, until the source adds a row
}

const ticksPerMilli = 1024

type replica struct {
	tables []*table
}

func (r *replica) clear() { r.tables = nil }

func (r *replica) find(name string) *table {
	for _, tb := range r.tables {
		if tb.name == name {
			return tb
		}
	}
	return nil
}

func (r *replica) table(name string) *table {
	tb := r.find(name)
	if tb == nil {
		tb = &table{name: name, rows: map[string]*confirmed{}}
		r.tables = append(r.tables, tb)
	}
	return tb
}

func (r *replica) confirmed(id RowID) *confirmed {
	if tb := r.find(id.Collection); tb != nil {
		return tb.rows[id.Key]
	}
	return nil
}

func (r *replica) row(id RowID) Value {
	if row := r.confirmed(id); row != nil {
		return row.Row
	}
	return nil
}

func (r *replica) size() (rows int) {
	for _, tb := range r.tables {
		rows += len(tb.order)
	}
	return rows
}

// distrust forgets the cursors, because stored rows may be missing.
func (r *replica) distrust() {
	for _, tb := range r.tables {
		tb.whole, tb.cursors = false, nil
	}
}

func (tb *table) row(key string) Value {
	if row := tb.rows[key]; row != nil {
		return row.Row
	}
	return nil
}

func (tb *table) setCursors(cursors []Cursor) {
	for _, cursor := range cursors {
		if tb.cursors == nil {
			tb.cursors = map[string]Value{}
		}
		if tb.cursors[cursor.Key] = cursor.Value; cursor.Value == nil {
			delete(tb.cursors, cursor.Key)
		}
	}
}

func (tb *table) cursorList() (cursors []Cursor) {
	for _, key := range sortedKeys(tb.cursors, strings.Compare) {
		cursors = append(cursors, Cursor{*key, tb.cursors[*key]})
	}
	return cursors
}

// put sets a row's data and returns it, for its stamps to be set.
func (tb *table) put(stored StoredRow) *confirmed { return tb.replace(tb.rows[stored.Key], stored) }

// replace is put for a caller that has looked the row up.
func (tb *table) replace(row *confirmed, stored StoredRow) *confirmed {
	if row == nil {
		row = &confirmed{at: len(tb.order)}
		tb.rows[stored.Key] = row
		tb.order = append(tb.order, row)
	} else if row.Row != nil {
		tb.live--
	}
	row.StoredRow, row.edited = stored, false
	if stored.Row != nil {
		tb.live++
		return row
	}
	tb.tombstones = append(tb.tombstones, row)
	if len(tb.tombstones) > tombstoneLimit {
		oldest := tb.tombstones[0]
		tb.tombstones = tb.tombstones[1:]
		if oldest != row && oldest.Row == nil && tb.rows[oldest.Key] == oldest {
			tb.forget(oldest)
		}
	}
	return row
}

func (tb *table) forget(row *confirmed) {
	tb.forgotten.landedSeq = max(tb.forgotten.landedSeq, row.landedSeq)
	tb.forgotten.landedAt = max(tb.forgotten.landedAt, row.landedAt)
	last := tb.order[len(tb.order)-1]
	last.at = row.at
	tb.order[row.at] = last
	tb.order = tb.order[:len(tb.order)-1]
	delete(tb.rows, row.Key)
}

// compareVersions orders two stamps, or returns 0 if either is missing. Numbers
// compare as numbers, also where a server sends them as text.
func compareVersions(a, b string) int {
	if a == "" || b == "" {
		return 0
	}
	x, isNumber := decimalOf(a)
	y, isAlsoNumber := decimalOf(b)
	if !isNumber || !isAlsoNumber {
		return strings.Compare(a, b)
	}
	return cmp.Or(cmp.Compare(x.sign, y.sign),
		x.sign*cmp.Or(cmp.Compare(len(x.whole), len(y.whole)), strings.Compare(x.whole, y.whole), strings.Compare(x.fraction, y.fraction)))
}

// A decimal keeps its digits, because a float would round a 64-bit stamp.
type decimal struct {
	sign            int
	whole, fraction string
}

func decimalOf(text string) (d decimal, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if d = (decimal{1, strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")}); negative {
		d.sign = -1
	}
	return d, strings.Trim(whole+fraction, "0123456789") == ""
}

// evict follows the dropping of the stored Replica.
type evict struct{ answer }

func (*evict) code(*codec) {}

func (*evict) apply(t *Tab, _ *header) { t.replica.distrust() }
