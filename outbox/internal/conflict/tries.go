package conflict

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// A Try is how a handler ended for one Flight, which is nil if it has gone meanwhile.
type Try struct {
	Flight    *ledger.Flight
	Problem   *model.Problem
	Judgement *judge.Judgement
}

// Tried sees the judgements of one request, and keeps the Flights pending whose refusal may be a conflict.
// It reports whether there are any. asWhole says that one Problem stands for all.
func (g *Gate) Tried(tries []Try, asWhole bool) (kept bool) {
	anySuspect := asWhole && slices.ContainsFunc(tries, g.isSuspect)
	for _, t := range tries {
		switch {
		case t.Flight == nil:
		case g.isSuspect(t), anySuspect && t.mayGoAgain():
			g.keep(t)
			kept = true
		case t.Judgement.Outcome == model.OutcomeHeld && g.guards(t.Flight.Head()):
			r := g.reviewOf(t.Flight.Head())
			r.clearedIn, r.isInnocent = 0, false // its next try may be hours away
		}
	}
	return kept
}

func (g *Gate) isSuspect(t Try) bool {
	if t.Flight == nil || !g.guards(t.Flight.Head()) || !t.Judgement.MayConflict(t.Flight.Op(), t.Problem) {
		return false
	}
	r := g.known(t.Flight.Head())
	return r == nil || !r.isInnocent
}

// mayGoAgain is for a Flight whose batch was refused, perhaps for another's sake.
func (t Try) mayGoAgain() bool {
	isRefused := t.Judgement.Failure != nil && t.Judgement.Failure.Code == model.CodeRejected
	return isRefused && (t.Flight.Head().IsEdit() || !t.Problem.Unseen)
}

func (g *Gate) keep(t Try) {
	refusal := &model.Failure{Code: model.CodeConflict, Message: t.Problem.Message, Cause: t.Judgement.Failure.Cause}
	*t.Judgement = judge.Judgement{Outcome: model.OutcomeConflict, Failure: refusal}
	if head := t.Flight.Head(); g.guards(head) {
		r := g.reviewOf(head)
		r.refusal, r.clearedIn = refusal, 0
		r.refusals++
	}
}
