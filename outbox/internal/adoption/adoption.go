// Package adoption moves the guest's Entries to a user. No commit spans two stores, so it takes three:
//
//  1. Offer, in the guest's log, turns the Entries into a Transfer, which nobody sends;
//  2. Adopt, in the user's log, queues them, unless it has had that Transfer before;
//  3. Transferred, in the guest's log, drops the Transfer.
//
// Whichever tab of the user finds a Transfer goes on from step 2, so a crash loses nothing and repeats nothing.
package adoption

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// markLimit is how many adopted Transfers a user's log remembers. Only one whose third step is missing can come again.
const markLimit = 16

var movedFailure = &model.Failure{Code: model.CodeClosed, Message: "This write has moved to the user who signed in, and is sent as theirs."}

// NewOperation returns an empty operation to read into, or nil if the kind is not this package's.
func NewOperation(kind int) ledger.Operation {
	switch kind {
	case wire.KindOffer:
		return &Offer{}
	case wire.KindTransfer:
		return &Transfer{}
	case wire.KindAdopt:
		return &Adopt{}
	case wire.KindTransferred:
		return &Transferred{}
	}
	return nil
}

func (*Offer) Kind() int       { return wire.KindOffer }
func (*Transfer) Kind() int    { return wire.KindTransfer }
func (*Adopt) Kind() int       { return wire.KindAdopt }
func (*Transferred) Kind() int { return wire.KindTransferred }

// A Transfer is a note in the guest's ledger. In the user's, one with only an ID marks it as adopted.
type Transfer struct {
	ID      wire.ID
	To      string
	Entries wire.Record
}

func (op *Transfer) Code(c *wire.Codec) {
	c.ID(&op.ID)
	c.String(&op.To)
	c.Record(&op.Entries)
}

func (op *Transfer) ApplyTo(l *ledger.Ledger, _ *wire.Header) { l.Notes = append(l.Notes, op) }

func transfersIn(l *ledger.Ledger) (transfers []*Transfer) {
	for _, note := range l.Notes {
		if transfer, isTransfer := note.(*Transfer); isTransfer {
			transfers = append(transfers, transfer)
		}
	}
	return transfers
}

func forget(l *ledger.Ledger, ids ...wire.ID) {
	l.Notes = slices.DeleteFunc(l.Notes, func(note wire.Operation) bool {
		transfer, isTransfer := note.(*Transfer)
		return isTransfer && slices.Contains(ids, transfer.ID)
	})
}

// Offer sets the guest's Entries aside for a user.
type Offer struct {
	ID wire.ID
	To string
}

func (op *Offer) Code(c *wire.Codec) {
	c.ID(&op.ID)
	c.String(&op.To)
}

func (op *Offer) ApplyTo(l *ledger.Ledger, h *wire.Header) {
	if len(l.Entries) > 0 {
		transfer := &Transfer{ID: op.ID, To: op.To, Entries: l.Export(h, movedFailure)}
		transfer.ApplyTo(l, h)
	}
}

// Adopt queues the Entries of some Transfers.
type Adopt struct{ Transfers []Transfer }

// Waiting returns the operation that adopts what the guest's ledger holds for a user, or nil if it holds nothing.
func Waiting(guest *ledger.Ledger, user string) (op *Adopt) {
	var transfers []Transfer
	for _, transfer := range transfersIn(guest) {
		if transfer.To == user {
			transfers = append(transfers, *transfer)
		}
	}
	if transfers == nil {
		return nil
	}
	return &Adopt{transfers}
}

func (op *Adopt) Code(c *wire.Codec) {
	for i := range wire.Sized(c, &op.Transfers) {
		op.Transfers[i].Code(c)
	}
}

func (op *Adopt) ApplyTo(l *ledger.Ledger, h *wire.Header) {
	for _, transfer := range op.Transfers {
		marks := transfersIn(l)
		if slices.ContainsFunc(marks, func(mark *Transfer) bool { return mark.ID == transfer.ID }) {
			continue
		}
		if len(marks) >= markLimit {
			forget(l, marks[0].ID)
		}
		l.Import(transfer.Entries, h)
		l.Notes = append(l.Notes, &Transfer{ID: transfer.ID})
	}
}

// Next returns the operation for the guest's log, once this one is stored.
func (op *Adopt) Next() *Transferred {
	next := &Transferred{}
	for _, transfer := range op.Transfers {
		next.IDs = append(next.IDs, transfer.ID)
	}
	return next
}

// Transferred drops Transfers that have been adopted.
type Transferred struct{ IDs []wire.ID }

func (op *Transferred) Code(c *wire.Codec) { c.IDs(&op.IDs) }

func (op *Transferred) ApplyTo(l *ledger.Ledger, _ *wire.Header) { forget(l, op.IDs...) }
