package outbox

import "github.com/wasm-outbox/wasm-outbox/fold"

// A Tab observes its ledger, for the screen, the waiters and the Drainer.

func (t *Tab) joined(e *entry) {
	t.noteVersion(e)
	if o := &e.original; o.row == nil && !o.shared && e.isEdit() {
		o.row = t.replica.row(e.Writes[0].RowID) // the edit that it shared one with has just left
	}
	if e.version < t.config.Version {
		t.outdated = append(t.outdated, e)
	}
	if !t.view.onScreen {
		t.writesChanged(e.shown)
	}
	t.altered(e)
	if t.drainer != nil {
		t.drainer.consider(e)
	}
	t.indexAhead(e)
}

// indexAhead gives the indexing of a long queue's mentions its own task, once an Entry is likely to need it.
func (t *Tab) indexAhead(e *entry) {
	if t.ledger.mentionsIndexed || t.ledger.queued <= longQueue || t.indexing.isSet() {
		return
	}
	for i := range e.Writes {
		if write := &e.Writes[i]; write.Op == fold.Delete || isTemp(write.Key) || e.isBarrier() {
			t.set(&t.indexing, 0, func() { t.ledger.indexMentions() })
			return
		}
	}
}

// noteVersion shows an Entry once it has this tab's shape. An older tab goes on
// showing it as it was before a migration.
func (t *Tab) noteVersion(e *entry) {
	if e.version == t.config.Version {
		e.shown = e.Writes
	}
}

func (t *Tab) left(e *entry) {
	t.writesChanged(e.shown)
	t.upkeep.garbage += e.weight()
	if t.drainer != nil {
		if !e.hasRowLane() {
			t.drainer.vacate(e.lane())
		}
		for i := range e.Writes {
			t.drainer.vacate(rowSlot(e.Writes[i].RowID))
		}
	}
	t.steppedAside(e)
}

func (t *Tab) steppedAside(e *entry) {
	for _, viewer := range e.viewers {
		t.altered(viewer)
	}
	if t.drainer != nil {
		for _, parked := range e.parked {
			t.drainer.consider(parked)
		}
	}
	e.viewers, e.parked = nil, nil
}

func (t *Tab) reopened(e *entry) {
	if t.drainer != nil {
		t.drainer.consider(e)
	}
}

func (t *Tab) altered(e *entry) {
	if t.view.listing && !e.changed {
		e.changed = true
		t.view.entries = append(t.view.entries, e)
	}
}

func (t *Tab) moved(e *entry, before []Write) {
	t.noteVersion(e)
	t.writesChanged(before)
	t.writesChanged(e.shown)
	t.altered(e)
	if t.drainer != nil {
		t.drainer.consider(e)
	}
}

func (t *Tab) settled(e *entry, failure *Failure) {
	t.resolve(e.id, failure)
	t.seat.steals = 0
}

func (t *Tab) aliased(aliases []Alias) {
	if len(aliases) > 0 && !t.view.rebuilding {
		t.out.Aliases = append(t.out.Aliases, aliases...)
		t.eachUnsaved(t.followUnsaved)
	}
}
