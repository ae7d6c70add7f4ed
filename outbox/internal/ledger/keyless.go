package ledger

import (
	"cmp"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A temp id may reach the server only in its own insert, or once the server is known to have kept it.
// So where the insert's reply had no key, what needs the row cannot be sealed until a source has shown it.

var noKeyFailure = &model.Failure{Code: model.CodeDependency, Message: "This write needs a row that was inserted with a temp id. The insert's reply had no key, and the row could not be found in its source. Return the stored row from the insert's handler, and retry or discard this write."}

// noteKeyless follows the delivery of a Flight whose reply gave this key, or none.
func (l *Ledger) noteKeyless(f *Flight, key string) {
	head := f.Head()
	for _, write := range head.Writes {
		switch {
		case write.Op != fold.Insert || !model.IsTemp(write.Key):
		case key != "":
			l.keyless.Remove(write.Key) // the temp id may have been inserted before
		case head.IsAction():
			l.keyless.Add(&model.Keyless{RowID: write.RowID, Row: write.Value})
		default:
			l.keyless.Add(&model.Keyless{RowID: write.RowID, Row: f.Write(l.values).Value})
		}
	}
	l.keyless.Trim(func(k *model.Keyless) bool { return len(l.needing(k)) > 0 })
}

// visitKeyless visits the keyless rows that an Entry writes to or mentions, other than by inserting them.
func (l *Ledger) visitKeyless(e *Entry, visit func(*model.Keyless)) {
	if len(l.keyless.All()) == 0 || e.Flight != nil {
		return
	}
	needed := func(k *model.Keyless) {
		if k != nil && !e.Inserts(k.Key) {
			visit(k)
		}
	}
	for i := range e.Writes {
		needed(l.keyless.Of(e.Writes[i].Key))
	}
	for _, mention := range e.Mentions {
		needed(l.keyless.Mentioned(mention))
	}
}

// KeylessFor returns a keyless row that an Entry waits for, or nil.
func (l *Ledger) KeylessFor(e *Entry) (found *model.Keyless) {
	l.visitKeyless(e, func(k *model.Keyless) { found = k })
	return found
}

// needing returns the queued Entries that wait for a keyless row, in order.
func (l *Ledger) needing(k *model.Keyless) []*Entry {
	l.IndexMentions()
	entries := append(l.index.All(slot.Row(k.RowID)), l.index.All(slot.Mention(model.MentionOf(k.Key)))...)
	entries = slices.DeleteFunc(entries, func(e *Entry) bool { return e.Flight != nil || e.Inserts(k.Key) })
	slices.SortFunc(entries, ByOrder)
	return slices.Compact(entries)
}

// ShedKeyless gives up the fields of the keyless rows that no Entry needs, unless they
// still show. Otherwise a snapshot would keep a copy of each such row, long after its delete.
func (l *Ledger) ShedKeyless(shows func(model.RowID) bool) {
	needed := map[*model.Keyless]bool{}
	for _, e := range l.Entries {
		l.visitKeyless(e, func(k *model.Keyless) { needed[k] = true })
	}
	for _, k := range l.keyless.All() {
		if !needed[k] && !shows(k.RowID) {
			k.Row = nil
		}
	}
}

// Identify stores what a source has shown of a keyless row.
type Identify struct {
	TempID string
	// Keys holds the temp id alone if the source has it, or else the key of each row that has the insert's fields.
	Keys []string
}

func (op *Identify) Code(c *wire.Codec) {
	c.String(&op.TempID)
	for i := range wire.Sized(c, &op.Keys) {
		c.String(&op.Keys[i])
	}
}

func (op *Identify) ApplyTo(l *Ledger, h *wire.Header) {
	k := l.keyless.Of(op.TempID)
	if k == nil || !l.LedBy(h) {
		return
	}
	var free []string
	for _, key := range op.Keys {
		if !l.aliases.IsGiven(model.RowID{Collection: k.Collection, Key: key}) {
			free = append(free, key)
		}
	}
	switch {
	case len(free) != 1:
		l.failWithoutKey(k, h)
	case free[0] == k.Key:
		l.keyless.Remove(k.Key)
		l.emitAltered(l.needing(k))
	default:
		l.rename([]renaming{{k.RowID, free[0]}})
	}
}

// failWithoutKey fails what needs a row as one group. The row stays keyless, so a retry reads the source again.
func (l *Ledger) failWithoutKey(k *model.Keyless, h *wire.Header) {
	var casualties []Casualty
	var first *Entry
	for _, e := range l.needing(k) {
		casualties = append(casualties, Casualty{e, noKeyFailure, first})
		first = cmp.Or(first, e)
	}
	l.Fail(h, casualties...)
}
