package model

import "github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"

// receiptLimit keeps a store from growing with discards.
const receiptLimit = 1000

// A Receipt says how an Entry that is gone ended, if it was not delivered.
type Receipt struct {
	ID      wire.ID
	Failure *Failure
	// At is the Seq at which it went.
	At uint64
}

// Code is the Receipt's stored layout.
func (r *Receipt) Code(c *wire.Codec) {
	c.ID(&r.ID)
	CodeFailure(c, &r.Failure)
	if c.Format > 1 {
		c.Uint(&r.At)
	}
	c.Broken = c.Broken || r.Failure == nil
}

// Receipts remembers the latest. The zero value is ready to use.
type Receipts struct {
	byID  map[wire.ID]*Failure
	order []Receipt
}

// Add remembers one more. If that makes it forget the oldest, it returns that one's At.
func (r *Receipts) Add(receipt Receipt) (forgottenAt uint64) {
	if r.byID == nil {
		r.byID = map[wire.ID]*Failure{}
	}
	r.byID[receipt.ID] = receipt.Failure
	r.order = append(r.order, receipt)
	if len(r.order) <= receiptLimit {
		return 0
	}
	oldest := r.order[0]
	r.order = r.order[1:]
	delete(r.byID, oldest.ID)
	return oldest.At
}

// Of returns how an Entry ended, or nil.
func (r *Receipts) Of(id wire.ID) *Failure { return r.byID[id] }

// All returns them, the oldest first.
func (r *Receipts) All() []Receipt { return r.order }
