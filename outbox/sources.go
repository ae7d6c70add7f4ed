package outbox

import (
	"cmp"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
)

// Attach publishes a source's rows from now on, starting with all of them. It replaces one of the same name.
func (t *Tab) Attach(s Source) {
	s.Name = cmp.Or(s.Name, s.Collection)
	t.Detach(s.Name)
	t.do(func() { t.screen.Attach(t.sources.Attach(s)) })
}

// Detach ends [Tab.Attach]. The collection's Entries are still sent.
func (t *Tab) Detach(name string) {
	t.do(func() {
		t.keepSources() // what it has just said is still stored
		t.screen.Detach(t.sources.Detach(name))
	})
}

// Ingest takes a source's commit.
func (t *Tab) Ingest(report Report) {
	t.withView(report.Source, func(v *source.View) { v.Ingest(report) })
}

// SourceReady says that a source has given what it has.
func (t *Tab) SourceReady(name string) { t.withView(name, (*source.View).Answer) }

// SourceFailed says that a source's read failed. Later it is asked to read again, unless the failure is for the app to see.
func (t *Tab) SourceFailed(failure SourceFailure) {
	t.withView(failure.Source, func(v *source.View) { v.Fail(failure) })
}

// RestartSource stops a source and starts it again, from its cursors.
func (t *Tab) RestartSource(name string) { t.withView(name, (*source.View).Stop) }

// Synced says that a source has shown the transaction with one of a [CollectionUpdate]'s Txids.
func (t *Tab) Synced(name, txid string) { t.withView(name, func(v *source.View) { v.Synced(txid) }) }

// Want says that the app waits for a subset of an on-demand source. A window is one with a limit, an offset or a cursor.
func (t *Tab) Want(name, subset string, isWindow bool) {
	t.withView(name, func(v *source.View) { v.Want(subset, isWindow) })
}

// Unwant ends [Tab.Want].
func (t *Tab) Unwant(name, subset string) {
	t.withView(name, func(v *source.View) { v.Unwant(subset) })
}

// SetHidden tells the Tab whether nobody sees its page. A hidden one puts its refetches off.
func (t *Tab) SetHidden(hidden bool) { t.do(func() { t.sources.Hidden = hidden }) }

func (t *Tab) withView(name string, work func(*source.View)) {
	t.do(func() {
		if v := t.sources.Find(name); v != nil {
			work(v)
		}
	})
}

func (t *Tab) keepSources() {
	otherUser := t.reading.otherUser
	if otherUser {
		t.sources.Stop()
	}
	t.sources.Reconcile(source.Situation{
		Position: t.journal.Position,
		InStep:   t.inStep(),
		MayRun:   !otherUser && t.phase.ended == nil,
		CutOff:   otherUser || !t.dispatcher.IsOnline(),
		Leads:    t.dispatcher.Leads(),
	})
	t.replica.Trim()
}
