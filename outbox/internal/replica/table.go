package replica

import (
	"strings"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A confirmed row is what the Replica has for a key. One with no Row is a
// tombstone, which keeps an older list from bringing the row back.
type confirmed struct {
	model.StoredRow
	ingestedAt  int64  // when a source last changed it, by the table's clock
	landedSeq   uint64 // the commit that last delivered a write to it
	landedAt    int64
	unconfirmed bool // it is a write applied here, not the server's own row
	madeFrom    *recipe
	at          int // its index in table.order
}

// A recipe is what an unconfirmed row was made from: a delivered write's changes, and the row under them. It is not stored.
type recipe struct {
	under   confirmed
	changes wire.Value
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

	cursors map[string]wire.Value
	// whole says that the rows are all that a source gave, so its cursors can be trusted.
	whole bool
	// clock orders what different tabs' sources said. It follows the wall clock
	// in ticks of 1/1024 ms, and never goes back.
	clock        int64
	lastList     *sourceCommit // the stamps of the last full list that this tab ingested
	addedAt      int64         // when a source last added a row
	placeholders []string      // temp ids that an action's effects left, until the source adds a row
}

const ticksPerMilli = 1024

func (tb *table) row(key string) wire.Value {
	if row := tb.rows[key]; row != nil {
		return row.Row
	}
	return nil
}

func (tb *table) setCursors(cursors []Cursor) {
	for _, cursor := range cursors {
		if tb.cursors == nil {
			tb.cursors = map[string]wire.Value{}
		}
		tb.cursors[cursor.Key] = cursor.Value
		if cursor.Value == nil {
			delete(tb.cursors, cursor.Key)
		}
	}
}

func (tb *table) cursorList() (cursors []Cursor) {
	for _, key := range model.SortedKeys(tb.cursors, strings.Compare) {
		cursors = append(cursors, Cursor{*key, tb.cursors[*key]})
	}
	return cursors
}

// put sets a row's data and returns it, for its stamps to be set.
func (tb *table) put(stored model.StoredRow) *confirmed {
	return tb.replace(tb.rows[stored.Key], stored)
}

// replace is put for a caller that has looked the row up.
func (tb *table) replace(row *confirmed, stored model.StoredRow) *confirmed {
	if row == nil {
		row = &confirmed{at: len(tb.order)}
		tb.rows[stored.Key] = row
		tb.order = append(tb.order, row)
	} else if row.Row != nil {
		tb.live--
	}
	row.StoredRow = stored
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
