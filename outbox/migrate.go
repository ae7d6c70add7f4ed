package outbox

import (
	"slices"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Migration is an Entry of an earlier data version. [Config.Migrate] replaces
// the Values and Mentions in Draft, or sets Problem or Dropped.
type Migration struct {
	Draft
	From    uint64
	Problem *Problem
	Dropped bool
}

// migrations returns the operations that bring the store to this tab's version.
func (t *Tab) migrations() (ops []wire.Operation) {
	if t.ledger.Version < t.config.Version {
		ops = append(ops, &ledger.Upgrade{})
	}
	if !t.hasOutdated() {
		return ops
	}
	batch := make([]Migration, len(t.reading.outdated))
	for i, e := range t.reading.outdated {
		batch[i] = Migration{Draft: e.Draft, From: e.Version}
		batch[i].Writes = slices.Clone(e.Writes)
	}
	if t.config.Migrate != nil {
		t.config.Migrate(batch)
	}
	op := &mend.Migrate{Rewrites: make([]mend.Rewrite, len(batch))}
	for i, migration := range batch {
		op.Rewrites[i] = mend.Rewrite{ID: t.reading.outdated[i].ID, Draft: migration.Draft, Failure: t.migrationFailure(migration, t.reading.outdated[i])}
	}
	return append(ops, op)
}

func (t *Tab) migrationFailure(m Migration, e *ledger.Entry) *Failure {
	var reason string
	switch {
	case t.config.Migrate == nil:
		reason = "no migrate option was given"
	case m.Dropped:
		return &Failure{Code: CodeDiscarded, Message: "migrate dropped this write, or one that had been sent with it."}
	case m.Problem != nil:
		reason = "migrate threw: " + m.Problem.Message
	case !m.WellFormed() || !mend.SameShape(&m.Draft, &e.Draft):
		reason = "migrate changed what kind of write it is"
	default:
		return nil
	}
	return &Failure{Code: CodeVersion, Message: "This write was made with data version " + strconv.FormatUint(m.From, 10) +
		", and " + reason + ". Its payload is kept: retry it once migrate handles it, or discard it.", Cause: m.Problem}
}

func (t *Tab) hasOutdated() bool {
	t.reading.outdated = slices.DeleteFunc(t.reading.outdated, func(e *ledger.Entry) bool { return !e.Queued || e.Version >= t.config.Version })
	return len(t.reading.outdated) > 0
}
