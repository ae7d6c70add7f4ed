package outbox

import (
	"slices"
	"strconv"
)

// A Migration is an Entry of an earlier data version. [Config.Migrate] replaces
// the Values and Mentions in Draft, or sets Problem.
type Migration struct {
	Draft
	From    uint64
	Problem *Problem
}

// upgrade raises the store's data version to its writer's, and deposes the leader.
type upgrade struct{}

func (*upgrade) code(*codec) {}

func (*upgrade) apply(t *Tab, h *header) {
	l := t.ledger
	if h.version <= l.version {
		return
	}
	if l.version != 0 {
		l.term++
		l.leader = ID{}
		l.groundAll()
		t.upkeep.overdue = true // the earlier Replica is still in the log
	}
	l.version = h.version
	if !t.opened && h.version != t.config.Version {
		t.replica.clear()
	}
}

// A rewrite is one Entry's migration.
type rewrite struct {
	id      ID
	draft   Draft
	failure *Failure
}

// migrate brings Entries to its writer's data version, or fails them.
type migrate struct{ rewrites []rewrite }

func (op *migrate) code(c *codec) {
	for i := range sized(c, &op.rewrites) {
		r := &op.rewrites[i]
		c.id(&r.id)
		if c.failure(&r.failure); r.failure == nil {
			r.draft.code(c)
			c.broken = c.broken || !r.draft.wellFormed()
		}
	}
}

func (op *migrate) apply(t *Tab, h *header) {
	l := t.ledger
	var casualties []casualty
	for _, r := range op.rewrites {
		e := l.entries[r.id]
		switch {
		case e == nil || !e.queued || e.version >= h.version:
		case r.failure != nil:
			casualties = append(casualties, casualty{entry: e, failure: r.failure})
		case sameShape(&r.draft, &e.Draft):
			l.reindex(e, func() {
				// Keys may have moved since the writer read the Entry.
				e.Payload, e.version = r.draft.Payload, h.version
				e.Mentions, e.InPayload = r.draft.Mentions, r.draft.InPayload
				current := e.Writes
				e.Writes = r.draft.Writes
				l.aliases.follow(e, h.values)
				for i := range current {
					e.Writes[i].RowID = current[i].RowID
				}
			})
			if e.flight != nil {
				e.flight.migrated = true
			}
		}
	}
	l.fail(h, casualties...)
}

func sameShape(a, b *Draft) bool {
	return a.Action == b.Action && slices.EqualFunc(a.Writes, b.Writes, func(a, b Write) bool { return a.Op == b.Op })
}

// migrations returns the operations that bring the store to this tab's version.
func (t *Tab) migrations() (ops []operation) {
	if t.ledger.version < t.config.Version {
		ops = append(ops, &upgrade{})
	}
	if !t.hasOutdated() {
		return ops
	}
	batch := make([]Migration, len(t.outdated))
	for i, e := range t.outdated {
		batch[i] = Migration{Draft: e.Draft, From: e.version}
		batch[i].Writes = slices.Clone(e.Writes)
	}
	if t.config.Migrate != nil {
		t.config.Migrate(batch)
	}
	op := &migrate{make([]rewrite, len(batch))}
	for i, migration := range batch {
		op.rewrites[i] = rewrite{t.outdated[i].id, migration.Draft, t.migrationFailure(migration, t.outdated[i])}
	}
	return append(ops, op)
}

func (t *Tab) migrationFailure(m Migration, e *entry) *Failure {
	var reason string
	switch {
	case t.config.Migrate == nil:
		reason = "no migrate option was given"
	case m.Problem != nil:
		reason = "migrate threw: " + m.Problem.Message
	case !m.wellFormed() || !sameShape(&m.Draft, &e.Draft):
		reason = "migrate changed what kind of write it is"
	default:
		return nil
	}
	return &Failure{CodeVersion, "This write was made with data version " + strconv.FormatUint(m.From, 10) +
		", and " + reason + ". Its payload is kept: retry it once migrate handles it, or discard it.", m.Problem}
}

func (t *Tab) hasOutdated() bool {
	t.outdated = slices.DeleteFunc(t.outdated, func(e *entry) bool { return !e.queued || e.version >= t.config.Version })
	return len(t.outdated) > 0
}
