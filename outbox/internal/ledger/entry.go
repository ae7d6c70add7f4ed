package ledger

import (
	"bytes"
	"cmp"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// An Entry is a stored Draft. It is either queued, or has failed and has failedAt, Failure and Group.
// Its Order is unique, and changes only when a retry puts it at the tail.
type Entry struct {
	model.Draft
	ID        wire.ID
	Version   uint64
	CreatedAt int64
	Edited    original

	Order    uint64
	Attempts int // refusals
	Tries    int // requests
	// OvertookAt is set once it has been refused ahead of its turn: the order of that Flight's last member.
	OvertookAt uint64
	Failure    *model.Failure // the last one; the Entry has failed only if failedAt is set
	failedAt   uint64         // a Seq
	Group      wire.ID        // the first of the Entries that failed as one
	cause      wire.ID        // the Entry that it failed with or because of, which only format 1 goes by
	Flight     *Flight

	// The rest is not stored.
	Queued   bool
	Shown    []model.Write // Writes in the version that this tab shows
	entrySet *EntrySet     // the last that it was put in
}

func (e *Entry) IsAction() bool { return e.Action != "" }

func (e *Entry) Foldable() bool { return !e.Solo && e.Metadata == nil && !e.IsAction() }

func (e *Entry) IsFailing() bool { return e.Flight != nil && e.Flight.Failing }

// Weight is the Entry's share of the log, in units of one small row.
func (e *Entry) Weight() int { return 1 + e.Bytes/1024 }

func ByOrder(a, b *Entry) int { return cmp.Compare(a.Order, b.Order) }

func CompareIDs(a, b wire.ID) int { return bytes.Compare(a[:], b[:]) }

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
	Unknown    bool   // the server may have applied one of its tries
	// Failing says that its trouble is its own, so that others need not wait for it.
	Failing   bool
	NextTryAt int64
	Refused   []int // see Refused in dispatch.Request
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

// AwaitsSecondTry tells whether the Entry was refused ahead of its turn, and has not been sealed again.
func (e *Entry) AwaitsSecondTry() bool { return e.OvertookAt != 0 && e.Flight == nil }
