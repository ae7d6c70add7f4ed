package outbox

import (
	"slices"
	"sort"
)

// A slot names a queue of Entries: a Lane, or those that mention or insert a key.
type slot uint64

func rowSlot(row RowID) slot {
	return slot(hash(hash(hash(hashSeed, row.Collection), "\x00row"), row.Key))
}

func mentionSlot(key Mention) slot { return slot(key) }
func insertSlot(key Mention) slot  { return slot(key) ^ 0x9e3779b97f4a7c15 }
func groupSlot(group ID) slot      { return slot(hash(hashSeed^1, string(group[:]))) }

// collectionSlot holds every Entry that writes to a collection.
func collectionSlot(collection string) slot { return slot(hash(hashSeed^4, collection)) }

// numberedSlot holds the inserts to which the server gives keys in their order of arrival.
func numberedSlot(collection string) slot { return slot(hash(hashSeed^5, collection)) }

// barrierSlot holds the actions that keep their place among the Entries of s.
func barrierSlot(s slot) slot { return s ^ 0x165667b19e3779f9 }

// failedEditSlot holds a row's failed updates and deletes.
func failedEditSlot(row RowID) slot { return rowSlot(row) ^ 0x27d4eb2f165667c5 }

// failedSlot holds the failed inserts that s would hold, were they queued.
func failedSlot(s slot) slot { return s ^ 0xc2b2ae3d27d4eb4f }

// lane is the Entry's own Lane. It also waits its turn on each row that it writes.
func (e *entry) lane() slot {
	switch {
	case e.Lane != "":
		return slot(hash(hashSeed^2, e.Lane))
	case e.isAction():
		return slot(hash(hashSeed^3, e.Action))
	}
	return rowSlot(e.Writes[0].RowID)
}

func (e *entry) hasRowLane() bool { return e.Lane == "" && !e.isAction() }

// A place is an Entry's place in a queue; entry is nil once it has left.
type place struct {
	order uint64
	entry *entry
	write int // which of its Writes put it in a row's queue
}

// A queue keeps Entries by order. Its first and last places are never empty.
type queue struct {
	places []place
	lone   [1]place // holds them, in the usual case
	live   int
	// For a row: the row as shown with the places up to tipOrder applied.
	tip      Value
	tipOrder uint64
}

// search returns the index of the first place at or after order.
func (q *queue) search(order uint64) int {
	if last := len(q.places) - 1; last < 0 || q.places[last].order < order {
		return last + 1
	}
	return sort.Search(len(q.places), func(i int) bool { return q.places[i].order >= order })
}

type index map[slot]*queue

func (x index) join(s slot, e *entry, write int) {
	q := x[s]
	if q == nil {
		q = &queue{lone: [1]place{{e.order, e, write}}, live: 1}
		x[s], q.places = q, q.lone[:]
		return
	}
	at := q.search(e.order)
	if at < len(q.places) {
		q.tipOrder = 0
	}
	switch {
	case at == len(q.places) || q.places[at].order != e.order:
		q.places = slices.Insert(q.places, at, place{e.order, e, write})
		q.lone = [1]place{} // they have moved out
	case q.places[at].entry == nil:
		q.places[at] = place{e.order, e, write}
	default:
		return
	}
	q.live++
}

func (x index) leave(s slot, e *entry, _ int) {
	q := x[s]
	if q == nil {
		return
	}
	at := q.search(e.order)
	if at == len(q.places) || q.places[at].entry != e {
		return
	}
	q.places[at].entry = nil
	q.tipOrder = 0
	q.live--
	if q.live == 0 {
		delete(x, s)
		return
	}
	for q.places[0].entry == nil {
		q.places = q.places[1:]
	}
	for q.places[len(q.places)-1].entry == nil {
		q.places = q.places[:len(q.places)-1]
	}
	if q.live*2 < len(q.places) {
		q.places = slices.DeleteFunc(q.places, func(p place) bool { return p.entry == nil })
	}
}

func (x index) first(s slot) *entry {
	if q := x[s]; q != nil {
		return q.places[0].entry
	}
	return nil
}

// before returns the nearest Entry ahead of order.
func (x index) before(s slot, order uint64) *entry {
	if q := x[s]; q != nil {
		for at := q.search(order) - 1; at >= 0; at-- {
			if e := q.places[at].entry; e != nil {
				return e
			}
		}
	}
	return nil
}

// after visits the places behind order, until visit returns false.
func (x index) after(s slot, order uint64, visit func(place) bool) {
	if q := x[s]; q != nil {
		for _, p := range q.places[q.search(order+1):] {
			if p.entry != nil && !visit(p) {
				return
			}
		}
	}
}

func (x index) all(s slot) (entries []*entry) {
	x.after(s, 0, func(p place) bool {
		entries = append(entries, p.entry)
		return true
	})
	return entries
}
