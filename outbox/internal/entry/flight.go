package entry

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Flight is sealed: whenever it flies, it has this id and these members.
// They are in order, write to one row or are one action, and are all queued or all failed.
type Flight struct {
	ID         wire.ID
	Members    []*Entry
	Original   wire.Value
	Batch      wire.ID // shared by the Flights that go in one call of onBatch
	Flying     bool
	LaunchedAt int64
	SealedAt   uint64 // a Seq before which the server cannot have had it; 0 if that is not known
	Migrated   bool   // its body is no longer the one that the server may have seen
	Contested  bool   // it has failed on a conflict and stayed sealed, so its head's original may be later than its own
	Unknown    bool   // the server may have applied one of its tries
	Partial    bool   // the server has applied some of its handler's requests
	Unchecked  bool   // only a read of its row can tell what its last reply meant
	// Failing says that its trouble is its own, so that others need not wait for it.
	Failing   bool
	NextTryAt int64
	Refused   []int // see Refused in call.Request
	// Made is set if it goes over a row that the user has not seen. It holds the changes as the user made them.
	Made wire.Value
}

// Op returns what the members fold to, or [fold.Nothing] for an action.
func (f *Flight) Op() fold.Op {
	if f.Head().IsAction() {
		return fold.Nothing
	}
	op := f.Head().Writes[0].Op
	for _, member := range f.Members[1:] {
		op, _ = op.Then(member.Writes[0].Op)
	}
	return op
}

func (f *Flight) Head() *Entry { return f.Members[0] }

func (f *Flight) Last() *Entry { return f.Members[len(f.Members)-1] }

// FoldWrites returns the one Write that a Flight's members come to.
func FoldWrites(members []*Entry, values model.Values, writesOf func(*Entry) []model.Write) model.Write {
	write := writesOf(members[0])[0]
	if len(members) > 1 {
		writes := make([]fold.Write[wire.Value], len(members))
		for i, member := range members {
			writes[i] = fold.Write[wire.Value]{Op: writesOf(member)[0].Op, Value: writesOf(member)[0].Value}
		}
		folded, _ := fold.Fold(writes, values.Merge)
		write.Op, write.Value = folded.Op, folded.Value
	}
	return write
}

// Write returns the one Write that a Flight comes to. It is not for an action.
func (f *Flight) Write(values model.Values) model.Write {
	return FoldWrites(f.Members, values, func(e *Entry) []model.Write { return e.Writes })
}

// FoldOnto folds next onto a run that starts with head and has come to op.
func FoldOnto(head *Entry, op fold.Op, next *Entry) (fold.Op, bool) {
	if !head.Foldable() || !next.Foldable() || next.Writes[0].RowID != head.Writes[0].RowID {
		return op, false
	}
	return op.Then(next.Writes[0].Op)
}

// TakesEdits tells whether a later edit may correct a Flight that has failed. With another body, one whose outcome
// is unknown could be applied twice. One that keeps its id is not compared again, so it must hide no unseen change.
func (f *Flight) TakesEdits() bool { return !f.Unknown && (!f.Partial || f.Made == nil) }

// Unmerge gives the members the user's changes back, since those from onConflict fit only this Flight's original.
// A queued member is changed within reindex.
func (f *Flight) Unmerge(values model.Values, reindex func(*Entry, func())) {
	if f.Made == nil || f.Migrated || f.Op() != fold.Update {
		return
	}
	if values.Same([]wire.Value{f.Made}, []wire.Value{f.Write(values).Value})[0] {
		return
	}
	for _, member := range f.Members {
		if member.Queued {
			reindex(member, func() { member.Replace(f.Made) })
		} else {
			member.Replace(f.Made)
		}
	}
}

func (f *Flight) CountTries(tries int) {
	for _, member := range f.Members {
		member.Tries = max(member.Tries+tries, 0)
	}
}

func (f *Flight) code(c *wire.Codec, member *Entry) {
	c.ID(&f.ID)
	c.ID(&f.Batch)
	hasMade := f.Made != nil && f.Head() == member
	c.Flags(&f.Flying, &f.Migrated, &f.Unknown, &f.Failing, &hasMade, &f.Partial, &f.Unchecked, &f.Contested)
	if hasMade {
		c.Value(&f.Made)
	}
	c.Time(&f.LaunchedAt)
	if c.Present(!c.Reading && f.Head() == member) {
		c.Value(&f.Original)
	}
	if c.Format > 1 {
		c.Uint(&f.SealedAt)
		c.Time(&f.NextTryAt)
		c.Ints(&f.Refused)
	}
}
