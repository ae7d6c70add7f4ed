package entry

import (
	"encoding/binary"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// An Entry is a stored Draft. It is either queued, or has failed and has FailedAt, Failure and Group.
// Its Order is unique, and changes only when a retry puts it at the tail.
type Entry struct {
	model.Draft
	ID        wire.ID
	Version   uint64
	CreatedAt int64
	Edited    Original

	Order    uint64
	Attempts int // refusals
	Tries    int // requests
	// OvertookAt is set once it has been refused ahead of its turn: the order of that Flight's last member.
	OvertookAt uint64
	// CorrectedTo is the order of the last write to its row that it has taken in after a refusal.
	CorrectedTo uint64
	Failure     *model.Failure // the last one; the Entry has failed only if FailedAt is set
	FailedAt    uint64         // a Seq
	Group       wire.ID        // the first of the Entries that failed as one
	Cause       wire.ID        // the Entry that it failed with or because of, which only format 1 goes by
	Conflict    *Conflict      // what it has failed on, if that is so
	Flight      *Flight
	// Apart says that it was not made on top of the writes ahead of it: it has been put back, or its writer had not seen them.
	Apart bool
	// Lent says that its changes have corrected an earlier write, and go with that whatever becomes of this one.
	Lent bool

	// The rest is not stored.
	Queued bool
	Shown  []model.Write // Writes in the version that this tab shows
	set    *Set          // the last that it was put in
}

// New returns a Draft as an Entry that is yet to be stored. position is how far the tab has read.
func New(draft model.Draft, id wire.ID, position uint64) *Entry {
	e := &Entry{Draft: draft, ID: id, Shown: draft.Writes, Edited: Original{Row: draft.Original, SeenAt: position}}
	e.Original = nil
	return e
}

func (e *Entry) IsAction() bool { return e.Action != "" }

// IsEdit tells whether the Entry updates or deletes a row.
func (e *Entry) IsEdit() bool { return !e.IsAction() && e.Writes[0].Op != fold.Insert }

func (e *Entry) Foldable() bool { return !e.Solo && e.Metadata == nil && !e.IsAction() }

func (e *Entry) IsFailing() bool { return e.Flight != nil && e.Flight.Failing }

// Weight is the Entry's share of the log, in units of one small row.
func (e *Entry) Weight() int { return 1 + e.Bytes/1024 }

// AwaitsSecondTry tells whether the Entry was refused ahead of its turn, and has not been sealed again.
func (e *Entry) AwaitsSecondTry() bool { return e.OvertookAt != 0 && e.Flight == nil }

// IsNumbered tells whether the Entry is an insert that keeps its place because the server gives its key.
func (e *Entry) IsNumbered() bool {
	return e.HasRowLane() && !e.Unordered && e.Writes[0].Op == fold.Insert && model.IsTemp(e.Writes[0].Key)
}

// Inserts tells whether the Entry inserts a row with this key.
func (e *Entry) Inserts(key string) bool {
	return slices.ContainsFunc(e.Writes, func(w model.Write) bool { return w.Op == fold.Insert && w.Key == key })
}

// SoleTempInsert returns the Entry's insert with a temp id, if it has exactly one.
func (e *Entry) SoleTempInsert() (sole *model.Write) {
	for i := range e.Writes {
		if write := &e.Writes[i]; write.Op == fold.Insert && model.IsTemp(write.Key) {
			if sole != nil {
				return nil
			}
			sole = write
		}
	}
	return sole
}

// IsBarrier tells whether the Entry is an action that may touch more rows than it shows.
func (e *Entry) IsBarrier() bool { return e.IsAction() && e.Lane == "" }

// HasRowLane tells whether the Entry's Lane is that of its row.
func (e *Entry) HasRowLane() bool { return e.Lane == "" && !e.IsAction() }

// NeedsMentions tells whether the Entry is likely to need the mentions indexed.
func (e *Entry) NeedsMentions() bool {
	return e.IsBarrier() || slices.ContainsFunc(e.Writes, func(w model.Write) bool { return w.Op == fold.Delete || model.IsTemp(w.Key) })
}

// IsDamage tells whether the Entry only stands for a record that could not be read.
func (e *Entry) IsDamage() bool { return len(e.Writes) == 0 && !e.IsAction() }

// DamagedAddress returns the record that the Entry stands for, from which its id is made.
func (e *Entry) DamagedAddress() wire.Address {
	return wire.Address{Seq: binary.BigEndian.Uint64(e.ID[:]), Page: int(binary.BigEndian.Uint64(e.ID[8:]))}
}

// Rewrite changes copies of the stored Writes and of those that this tab shows.
func (e *Entry) Rewrite(change func(*model.Write)) {
	changed := func(writes []model.Write) []model.Write {
		writes = slices.Clone(writes)
		for i := range writes {
			change(&writes[i])
		}
		return writes
	}
	shared := len(e.Shown) > 0 && len(e.Writes) > 0 && &e.Shown[0] == &e.Writes[0]
	e.Writes = changed(e.Writes)
	if shared {
		e.Shown = e.Writes
	} else {
		e.Shown = changed(e.Shown)
	}
}

// Correct lays changes over the row or the changes that the Entry writes. A delete has neither.
func (e *Entry) Correct(changes wire.Value, values model.Values) {
	e.Rewrite(func(write *model.Write) {
		if write.Value != nil && changes != nil {
			write.Value = values.Merge([]wire.Value{write.Value, changes})
		}
	})
}

// Replace puts other changes in place of the Entry's. A delete has none.
func (e *Entry) Replace(changes wire.Value) {
	e.Rewrite(func(write *model.Write) {
		if write.Value != nil {
			write.Value = changes
		}
	})
}

// RefusesEdits tells whether a failed Entry must go again as it is, whatever is written to its row.
func (e *Entry) RefusesEdits() bool { return e.Flight != nil && !e.Flight.TakesEdits() }

// Mention adds those that the Entry lacks. It must be in no queue.
func (e *Entry) Mention(mentions []model.Mention) {
	known := make(map[model.Mention]bool, len(e.Mentions))
	for _, mention := range e.Mentions {
		known[mention] = true
	}
	added := slices.DeleteFunc(slices.Clone(mentions), func(mention model.Mention) bool { return known[mention] })
	e.Mentions = slices.Concat(e.Mentions, added)
}

// MoveToLog fits an Entry to another log, in which it comes after the order tail, at seq.
func (e *Entry) MoveToLog(tail, seq uint64) {
	e.Order += tail
	e.Apart = true
	e.OvertookAt, e.CorrectedTo = 0, 0
	e.Edited.SeenAt, e.Edited.MovedAt = seq, 0
	if e.FailedAt != 0 {
		e.FailedAt = seq
	}
	if e.Flight != nil {
		e.Flight.SealedAt = 0
	}
}

func (e *Entry) Code(c *wire.Codec) {
	c.ID(&e.ID)
	c.Time(&e.CreatedAt)
	e.Draft.Code(c)
	e.Edited.Code(c)
}

// CodeWithState codes the Entry as a snapshot holds it.
func (e *Entry) CodeWithState(c *wire.Codec) {
	e.Code(c)
	c.Uint(&e.Version)
	c.Uint(&e.Order)
	c.Int(&e.Attempts)
	model.CodeFailure(c, &e.Failure)
	c.Uint(&e.FailedAt)
	switch {
	case e.FailedAt == 0:
	case c.Format == 1:
		c.ID(&e.Cause)
	default:
		c.ID(&e.Group)
		if e.Failure != nil && e.Failure.Code == model.CodeConflict {
			CodeConflict(c, &e.Conflict)
		}
	}
	if c.Format > 1 {
		c.Int(&e.Tries)
		c.Uint(&e.OvertookAt)
		c.Flags(&e.Apart, &e.Lent)
		if e.KeepFailed {
			c.Uint(&e.CorrectedTo)
		}
		e.Edited.codeState(c)
	}
	if c.Present(e.Flight != nil) {
		if c.Reading {
			e.Flight = &Flight{}
		}
		e.Flight.code(c, e)
	}
	failed := e.FailedAt != 0
	c.Broken = c.Broken || e.Order == 0 || failed && e.Failure == nil ||
		!e.WellFormed() && (!e.IsDamage() || !failed || e.Flight != nil)
}

// A Set is Entries that need not wait for each other, such as those of one request.
// It marks them, which costs far less than a set, so only one can be in use at a time.
type Set struct {
	_ byte // empty values may share an address
}

func (s *Set) Add(entries ...*Entry) {
	for _, e := range entries {
		e.set = s
	}
}

func (*Set) Remove(e *Entry) { e.set = nil }

func (s *Set) Has(e *Entry) bool { return e.set == s }
