package mend

import (
	"slices"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// A Migration is an Entry of an earlier data version. The app replaces
// the Values and Mentions in Draft, or sets Problem or Dropped.
type Migration struct {
	model.Draft
	From    uint64
	Problem *model.Problem
	Dropped bool
}

// NewMigrate has the app convert Entries, and returns the operation that stores what came of it. convert may be nil.
func NewMigrate(outdated []*ledger.Entry, convert func([]Migration)) *Migrate {
	batch := make([]Migration, len(outdated))
	for i, e := range outdated {
		batch[i] = Migration{Draft: e.Draft, From: e.Version}
		batch[i].Writes = slices.Clone(e.Writes)
	}
	if convert != nil {
		convert(batch)
	}
	op := &Migrate{Rewrites: make([]Rewrite, len(batch))}
	for i, m := range batch {
		op.Rewrites[i] = Rewrite{ID: outdated[i].ID, Draft: m.Draft, Failure: m.failure(outdated[i], convert != nil)}
	}
	return op
}

func (m *Migration) failure(e *ledger.Entry, converted bool) *model.Failure {
	var reason string
	switch {
	case !converted:
		reason = "no migrate option was given"
	case m.Dropped:
		return &model.Failure{Code: model.CodeDiscarded, Message: "migrate dropped this write, or one that had been sent with it."}
	case m.Problem != nil:
		reason = "migrate threw: " + m.Problem.Message
	case !m.WellFormed() || !sameShape(&m.Draft, &e.Draft):
		reason = "migrate changed what kind of write it is"
	default:
		return nil
	}
	return &model.Failure{Code: model.CodeVersion, Message: "This write was made with data version " + strconv.FormatUint(m.From, 10) +
		", and " + reason + ". Its payload is kept: retry it once migrate handles it, or discard it.", Cause: m.Problem}
}
