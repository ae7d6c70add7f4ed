package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Settle ends the Flights of one request.
type Settle struct {
	Results []Result
	Blocked model.Blocked
	Paused  bool
	// Answered is set if a batch's id is used up, as when its handler returned.
	Answered bool
	// Reached says that a probe got through although the device claims to be
	// offline, and Unreached that a request got no answer.
	Reached, Unreached bool
}

func (op *Settle) Code(c *wire.Codec) {
	for i := range wire.Sized(c, &op.Results) {
		op.Results[i].Code(c)
	}
	wire.Number(c, &op.Blocked, uint64(model.BlockedUnauthorized))
	c.Flags(&op.Answered, &op.Reached, &op.Unreached, &op.Paused)
}

func (op *Settle) ApplyTo(l *Ledger, h *wire.Header) {
	if !l.LedBy(h) {
		return
	}
	if op.Reached {
		l.emit(Event{Kind: EventReached})
	} else if op.Unreached {
		l.emit(Event{Kind: EventUnreached})
	}
	l.Blocked, l.Paused = op.Blocked, op.Paused
	var renamings []renaming
	// Deliveries go first, or a failure would take along a dependent that the same batch delivered.
	for _, deliveries := range [...]bool{true, false} {
		for i := range op.Results {
			r := &op.Results[i]
			f := l.Flights[r.Flight]
			if f == nil || !f.Head().Queued || deliveries != (r.Outcome == model.OutcomeDelivered) {
				continue
			}
			l.setFlying(f, r.Outcome == model.OutcomeHung)
			if op.Answered {
				l.dissolve(f.Batch)
			}
			if deliveries {
				renamings = append(renamings, l.settleDelivered(f, r, h)...)
			} else {
				l.settleUndelivered(f, r, h)
			}
		}
	}
	if renamings != nil {
		l.rename(renamings)
	}
	if l.Queued == 0 {
		l.Blocked, l.Paused = model.NotBlocked, false
	}
}

// settleDelivered returns the row's new key, if the server gave it one.
func (l *Ledger) settleDelivered(f *Flight, r *Result, h *wire.Header) []renaming {
	if !l.isFormat1() {
		l.noteKeyless(f, r.Stored.Key)
		l.renameEffect(f.Head(), r.Stored.Key)
	}
	l.emit(Event{Kind: EventDelivered, Flight: f, Result: r})
	l.deliver(f.Members)
	l.moveOriginalsOn(f, r.Stored, h.Seq)
	if head := f.Head(); r.Stored.Row != nil && !head.IsAction() && r.Stored.Key != head.Writes[0].Key {
		return []renaming{{head.Writes[0].RowID, r.Stored.Key}}
	}
	return nil
}

// renameEffect gives an action's temp row the key from its reply. The action is still queued, so its effects move too.
func (l *Ledger) renameEffect(e *Entry, key string) {
	if insert := e.SoleTempInsert(); e.IsAction() && insert != nil && key != "" && key != insert.Key {
		l.rename([]renaming{{insert.RowID, key}})
	}
}

func (l *Ledger) settleUndelivered(f *Flight, r *Result, h *wire.Header) {
	f.Note(r)
	if r.Failing {
		l.markFailing(f)
	}
	l.emitAltered(f.Members)
	if r.Outcome == model.OutcomeOvertook || r.Outcome == model.OutcomeRefused {
		f.Unmerge(l.values, l.Reindex)
	}
	switch r.Outcome {
	case model.OutcomeUnsent:
		f.CountTries(-1)
	case model.OutcomeOvertook:
		l.Reopen(f)
	case model.OutcomeFailed, model.OutcomeRefused:
		if l.takeCorrections(f) {
			return
		}
		l.Fail(h, Casualty{Entry: f.Head(), Failure: r.Failure})
		if r.Outcome == model.OutcomeRefused {
			l.Unseal(f)
		}
	}
}

// Reopen unseals a queued Flight, whose members go again under another id.
func (l *Ledger) Reopen(f *Flight) {
	l.Unseal(f)
	l.slots(f.Head(), l.join) // it may have stepped aside, which only a Flight does
	l.emit(Event{Kind: EventReopened, Entry: f.Head()})
}
