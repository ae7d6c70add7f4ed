package entry

import (
	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Conflict is what an edit has failed on: the server's row is no longer the one that the user edited.
type Conflict struct {
	// Theirs is nil if the row is gone.
	Original, Theirs wire.Value
	// Fields are those that both sides changed.
	Fields []string
	// Restores says that the row is gone, and that the update can go as an insert.
	Restores bool
}

func (k *Conflict) Code(c *wire.Codec) {
	c.Value(&k.Original)
	c.Value(&k.Theirs)
	for i := range wire.Sized(c, &k.Fields) {
		c.String(&k.Fields[i])
	}
	c.Flags(&k.Restores)
}

// CodeConflict reads or writes a Conflict that may be nil.
func CodeConflict(c *wire.Codec, conflict **Conflict) {
	if !c.Present(*conflict != nil) {
		return
	}
	if c.Reading {
		*conflict = &Conflict{}
	}
	(*conflict).Code(c)
}

// GoOver has an Entry that failed on a Conflict replace what the other side did. It must be in no queue.
func (e *Entry) GoOver(values model.Values) {
	switch k := e.Conflict; {
	case k == nil:
	case k.Restores:
		e.Restore(k.Original, values)
	case k.Theirs != nil && e.Edited.MovedAt <= e.FailedAt: // a later delivery has brought a later row
		e.Edited.Row = k.Theirs
	}
}

// Restore turns an update of a row that is gone into an insert.
func (e *Entry) Restore(original wire.Value, values model.Values) {
	e.Rewrite(func(write *model.Write) {
		if write.Op == fold.Update && original != nil {
			write.Op, write.Value = fold.Insert, values.Merge([]wire.Value{original, write.Value})
		}
	})
}
