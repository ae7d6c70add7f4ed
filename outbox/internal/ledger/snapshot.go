package ledger

import (
	"cmp"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Snapshot returns the operations that restore the ledger, and one that each page must start with.
func (l *Ledger) Snapshot() (start wire.Operation, ops []wire.Operation) {
	for _, e := range l.Sorted() {
		ops = append(ops, &restoreEntry{e})
	}
	for _, receipt := range l.Receipts.All() {
		ops = append(ops, &restoreReceipt{receipt})
	}
	for _, alias := range l.aliases.All() {
		ops = append(ops, &restoreAlias{alias})
	}
	for _, k := range l.keyless.All() {
		ops = append(ops, &restoreKeyless{*k})
	}
	return &restoreGlobals{l.globals}, append(ops, l.Notes...)
}

// Size is roughly what a snapshot holds, in small rows.
func (l *Ledger) Size() int {
	return l.weight + len(l.Receipts.All()) + len(l.aliases.All()) + len(l.keyless.All()) + len(l.Notes)
}

type restoreGlobals struct{ globals }

func (op *restoreGlobals) Code(c *wire.Codec) {
	c.Uint(&op.Term)
	c.ID(&op.Leader)
	c.Uint(&op.LeaderVersion)
	c.Uint(&op.Version)
	c.Uint(&op.lastOrder)
	c.Uint(&op.UnknownAt)
	wire.Number(c, &op.Blocked, uint64(model.BlockedUnauthorized))
	if c.Format > 1 {
		c.Flags(&op.Paused)
	}
}

func (op *restoreGlobals) ApplyTo(l *Ledger, _ *wire.Header) {
	unknownAt := max(l.UnknownAt, op.UnknownAt) // an earlier page of format 1 may have had too many Receipts
	l.globals = op.globals
	l.UnknownAt = unknownAt
}

// restoreEntry holds an Entry with its state. Each member of a Flight describes
// the Flight, so that no page needs another.
type restoreEntry struct{ entry *Entry }

func (op *restoreEntry) Code(c *wire.Codec) {
	if c.Reading {
		op.entry = &Entry{}
	}
	op.entry.CodeWithState(c)
}

func (op *restoreEntry) ApplyTo(l *Ledger, h *wire.Header) {
	e := op.entry
	if l.Entries[e.ID] != nil {
		return
	}
	if h.Format == 1 {
		l.completeFormat1(e)
	}
	l.add(e)
	l.lastOrder = max(l.lastOrder, e.Order)
	if f := e.Flight; f != nil {
		if known := l.Flights[f.ID]; known != nil {
			f, e.Flight = known, known
		} else {
			l.Flights[f.ID] = f
			if f.Batch != (wire.ID{}) {
				l.Batches[f.Batch] = append(l.Batches[f.Batch], f)
			}
		}
		f.Members = append(f.Members, e)
		if f.Flying {
			l.Flying++
		}
	}
	if e.FailedAt != 0 {
		l.markFailed(e)
	} else {
		l.link(e)
	}
}

type restoreReceipt struct{ model.Receipt }

func (op *restoreReceipt) ApplyTo(l *Ledger, h *wire.Header) {
	op.At = cmp.Or(op.At, h.Seq) // format 1 does not say
	l.keepReceipt(op.Receipt)
}

type restoreAlias struct{ model.Alias }

func (op *restoreAlias) Code(c *wire.Codec) {
	c.String(&op.Old)
	c.String(&op.New)
	if c.Format > 1 {
		c.String(&op.Collection)
	}
}

func (op *restoreAlias) ApplyTo(l *Ledger, _ *wire.Header) {
	l.aliases.Add(op.Alias)
	l.emit(Event{Kind: EventAliased, Aliases: []model.Alias{op.Alias}})
}

type restoreKeyless struct{ model.Keyless }

func (op *restoreKeyless) Code(c *wire.Codec) {
	c.String(&op.Collection)
	c.String(&op.Key)
	c.Value(&op.Row)
}

func (op *restoreKeyless) ApplyTo(l *Ledger, _ *wire.Header) { l.keyless.Add(&op.Keyless) }
