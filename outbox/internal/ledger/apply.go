package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// An Operation is checked against the ledger as it is applied, and is skipped if it no longer fits.
// Other packages add their own. Only an Operation may call a method that changes what is queued, sealed or failed.
type Operation interface {
	wire.Operation
	ApplyTo(l *Ledger, h *wire.Header)
}

// An Event says what applying an operation has done.
type Event struct {
	Kind    EventKind
	Entry   *Entry
	Failure *model.Failure
	Before  []model.Write
	Flight  *Flight
	Result  *Result
	Aliases []model.Alias
}

// An EventKind says which of an Event's fields are set.
type EventKind uint8

// The kinds of event.
const (
	EventJoined       EventKind = iota // Entry has entered its queues
	EventLeft                          // Entry has left its queues
	EventSteppedAside                  // Entry no longer holds up some of those behind it
	EventReopened                      // Entry is still queued, and its Flight has been unsealed
	EventMoved                         // keys or values in Entry have changed; Before is what it showed until now
	EventAltered                       // anything else about Entry has changed
	EventSettled                       // Entry has been delivered, or has failed with Failure
	EventForcedOut                     // Entry has gone or failed, and the server may have another row than the source showed
	EventDelivered                     // Flight has been delivered, with Result
	EventAliased                       // the server has given Aliases
	EventFlushed                       // a tab wants every back-off ended
	EventReached                       // a probe got through, although the device claims to be offline
	EventUnreached                     // a request got no answer
	EventUpgraded                      // the store's data version has risen
	EventDamaged                       // Entry now stands for a damaged record
)

// Apply takes one operation of a record, and returns what it did. The events hold until the next call.
func (l *Ledger) Apply(op Operation, h *wire.Header) []Event {
	clear(l.events)
	l.events = l.events[:0]
	if !h.Cache { // tabs must agree, and one may never see a record that was dropped for room
		l.format = max(l.format, h.Format)
	}
	op.ApplyTo(l, h)
	return l.events
}

func (l *Ledger) emit(e Event) { l.events = append(l.events, e) }

// Values is for the operations of other packages.
func (l *Ledger) Values() model.Values { return l.values }

// Outdate says that the server's row is not the one under an Entry.
func (l *Ledger) Outdate(e *Entry) { l.emit(Event{Kind: EventForcedOut, Entry: e}) }

// NewOperation returns an empty operation to read into, or nil if the kind is not the ledger's.
func NewOperation(kind int) wire.Operation {
	switch kind {
	case wire.KindEnqueue:
		return &Enqueue{}
	case wire.KindLead:
		return &Lead{}
	case wire.KindLaunch:
		return &Launch{}
	case wire.KindSettle:
		return &Settle{}
	case wire.KindCancel:
		return &Cancel{}
	case wire.KindRetry:
		return &Retry{}
	case wire.KindDiscard:
		return &Discard{}
	case wire.KindFlush:
		return &Flush{}
	case wire.KindUpgrade:
		return &Upgrade{}
	case wire.KindDamage:
		return &Damage{}
	case wire.KindIdentify:
		return &Identify{}
	case wire.KindKeyless:
		return &restoreKeyless{}
	case wire.KindGlobals:
		return &restoreGlobals{}
	case wire.KindEntry:
		return &restoreEntry{}
	case wire.KindReceipt:
		return &restoreReceipt{}
	case wire.KindAlias:
		return &restoreAlias{}
	}
	return nil
}

func (*Enqueue) Kind() int        { return wire.KindEnqueue }
func (*Lead) Kind() int           { return wire.KindLead }
func (*Launch) Kind() int         { return wire.KindLaunch }
func (*Settle) Kind() int         { return wire.KindSettle }
func (*Cancel) Kind() int         { return wire.KindCancel }
func (*Retry) Kind() int          { return wire.KindRetry }
func (*Discard) Kind() int        { return wire.KindDiscard }
func (*Flush) Kind() int          { return wire.KindFlush }
func (*Upgrade) Kind() int        { return wire.KindUpgrade }
func (*Damage) Kind() int         { return wire.KindDamage }
func (*Identify) Kind() int       { return wire.KindIdentify }
func (*restoreKeyless) Kind() int { return wire.KindKeyless }
func (*restoreGlobals) Kind() int { return wire.KindGlobals }
func (*restoreEntry) Kind() int   { return wire.KindEntry }
func (*restoreReceipt) Kind() int { return wire.KindReceipt }
func (*restoreAlias) Kind() int   { return wire.KindAlias }
