// Package fold turns a run of writes to one row into a single write.
package fold

// An Op is what a write does to its row.
type Op uint8

// Nothing is what an insert and its delete fold to.
const (
	Nothing Op = iota
	Insert
	Update
	Delete
)

func (op Op) String() string {
	return [...]string{"", "insert", "update", "delete"}[op]
}

// Then returns the one Op that does what op and then next do, if there is one.
func (op Op) Then(next Op) (Op, bool) {
	switch {
	case op != Insert && op != Update:
		return op, false
	case next == Update:
		return op, true
	case next == Delete && op == Insert:
		return Nothing, true
	case next == Delete:
		return Delete, true
	}
	return op, false
}

// A Write holds the row of an insert or the changed fields of an update.
type Write[V any] struct {
	Op    Op
	Value V
}

// Fold folds the longest run at the start of writes, which must not be empty,
// and returns its length. merge lays top-level fields over each other, last on top.
func Fold[V any](writes []Write[V], merge func(layers []V) V) (folded Write[V], count int) {
	folded = writes[0]
	layers := []V{folded.Value}
	for _, write := range writes[1:] {
		op, folds := folded.Op.Then(write.Op)
		if !folds {
			break
		}
		folded.Op = op
		layers = append(layers, write.Value)
	}
	switch {
	case folded.Op == Delete || folded.Op == Nothing:
		folded = Write[V]{Op: folded.Op}
	case len(layers) > 1:
		folded.Value = merge(layers)
	}
	return folded, len(layers)
}
