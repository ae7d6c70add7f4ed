package queues

import (
	"slices"
	"sort"
)

// A Slot names a queue.
type Slot uint64

// A Place is an Entry's place in a queue; Entry is nil once it has left.
type Place[T any] struct {
	Order uint64
	Entry *T
	Write int // which of its Writes put it in a row's queue
}

// A queue keeps Entries by order. Its first and last places are never empty.
type queue[T any] struct {
	places []Place[T]
	lone   [1]Place[T] // holds them, in the usual case
	live   int
}

// search returns the index of the first place at or after order.
func (q *queue[T]) search(order uint64) int {
	if last := len(q.places) - 1; last < 0 || q.places[last].Order < order {
		return last + 1
	}
	return sort.Search(len(q.places), func(i int) bool { return q.places[i].Order >= order })
}

// An Index holds many queues, and none that is empty.
type Index[T any] map[Slot]*queue[T]

// Join adds an Entry, unless it is there.
func (x Index[T]) Join(s Slot, e *T, order uint64, write int) {
	q := x[s]
	if q == nil {
		q = &queue[T]{lone: [1]Place[T]{{order, e, write}}, live: 1}
		x[s], q.places = q, q.lone[:]
		return
	}
	at := q.search(order)
	switch {
	case at == len(q.places) || q.places[at].Order != order:
		q.places = slices.Insert(q.places, at, Place[T]{order, e, write})
		q.lone = [1]Place[T]{} // they have moved out
	case q.places[at].Entry == nil:
		q.places[at] = Place[T]{order, e, write}
	default:
		return
	}
	q.live++
}

// Leave removes an Entry, if it is there.
func (x Index[T]) Leave(s Slot, e *T, order uint64) {
	q := x[s]
	if q == nil {
		return
	}
	at := q.search(order)
	if at == len(q.places) || q.places[at].Entry != e {
		return
	}
	q.places[at].Entry = nil
	q.live--
	if q.live == 0 {
		delete(x, s)
		return
	}
	for q.places[0].Entry == nil {
		q.places = q.places[1:]
	}
	for q.places[len(q.places)-1].Entry == nil {
		q.places = q.places[:len(q.places)-1]
	}
	if q.live*2 < len(q.places) {
		q.places = slices.DeleteFunc(q.places, func(p Place[T]) bool { return p.Entry == nil })
	}
}

func (x Index[T]) First(s Slot) *T {
	if q := x[s]; q != nil {
		return q.places[0].Entry
	}
	return nil
}

// Before returns the nearest Entry ahead of order.
func (x Index[T]) Before(s Slot, order uint64) *T {
	if q := x[s]; q != nil {
		for at := q.search(order) - 1; at >= 0; at-- {
			if e := q.places[at].Entry; e != nil {
				return e
			}
		}
	}
	return nil
}

// After visits the places behind order, until visit returns false.
func (x Index[T]) After(s Slot, order uint64, visit func(Place[T]) bool) {
	if q := x[s]; q != nil {
		for _, p := range q.places[q.search(order+1):] {
			if p.Entry != nil && !visit(p) {
				return
			}
		}
	}
}

func (x Index[T]) Next(s Slot, order uint64) (next *T) {
	x.After(s, order, func(p Place[T]) bool {
		next = p.Entry
		return false
	})
	return next
}

func (x Index[T]) All(s Slot) (entries []*T) {
	x.After(s, 0, func(p Place[T]) bool {
		entries = append(entries, p.Entry)
		return true
	})
	return entries
}

// Last returns a queue's last place, whose Entry is nil if there is none.
func (x Index[T]) Last(s Slot) (last Place[T]) {
	if q := x[s]; q != nil {
		last = q.places[len(q.places)-1]
	}
	return last
}
