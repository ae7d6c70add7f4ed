package outbox

import (
	"slices"
	"time"
)

const (
	// A source refetches once the drain is quiet, or has stalled on a slow request.
	refetchWhenQuiet   = 50 * time.Millisecond
	refetchWhenStalled = 5 * time.Second
)

type sourceState uint8

const (
	// Before the store is read, a source that needs no cursor may be running already.
	sourceWaiting sourceState = iota
	sourceRunning
	sourceStopped
)

// A source is an attached collection: its rows are published, and its Reports taken.
type source struct {
	name     string
	state    sourceState
	early    []Report
	heard    bool // it has given its first list, or has failed
	failures int
	restart  bool
	stale    bool
	relist   bool // it needs a full list, which only a restart gets
	stalled  bool // the refetch alarm is the long one
	refetch  alarm

	filled  bool     // what was stored is in backlog, or out
	backlog []string // keys to publish a slice at a time
	changed []string // keys to publish together
	isDirty map[string]bool
	ready   bool
	out     CollectionUpdate
}

func (s *source) change(key string) {
	if !s.isDirty[key] {
		s.isDirty[key] = true
		s.changed = append(s.changed, key)
	}
}

func (t *Tab) source(collection string) *source {
	for _, s := range t.sources {
		if s.name == collection {
			return s
		}
	}
	return nil
}

// withSource runs work if the collection is attached and its source may speak.
func (t *Tab) withSource(collection string, work func(*source)) {
	t.do(func() {
		if s := t.source(collection); s != nil && s.state != sourceStopped {
			work(s)
		}
	})
}

// Attach publishes a collection's rows from now on, starting with all of them.
func (t *Tab) Attach(collection string) {
	t.Detach(collection)
	t.do(func() { t.sources = append(t.sources, &source{name: collection, isDirty: map[string]bool{}}) })
}

// Detach ends [Tab.Attach]. The collection's Entries are still sent.
func (t *Tab) Detach(collection string) {
	t.do(func() {
		if s := t.source(collection); s != nil {
			s.refetch.clear()
			t.sources = slices.DeleteFunc(t.sources, func(other *source) bool { return other == s })
		}
	})
}

// Hear takes a source's commit into the Replica.
func (t *Tab) Hear(report Report) {
	t.withSource(report.Collection, func(s *source) {
		if report.Full || len(report.Words) > 0 {
			s.failures = 0
		}
		if s.state == sourceWaiting {
			s.early = append(s.early, report)
		} else {
			t.hear(report)
		}
	})
}

// SourceReady says that a source has given what it has.
func (t *Tab) SourceReady(collection string) {
	t.withSource(collection, func(s *source) { s.heard = true })
}

// SourceFailed says that a source's fetch failed. Later it is asked to refetch
// or, with restart, is stopped and started.
func (t *Tab) SourceFailed(collection string, restart bool) {
	t.withSource(collection, func(s *source) {
		s.heard, s.restart = true, restart
		if !s.refetch.isSet() {
			s.failures++
			t.set(&s.refetch, t.backOff(time.Second, s.failures), func() { t.revive(s) })
		}
	})
}

// RestartSource stops a source and starts it again, from its stored cursors.
func (t *Tab) RestartSource(collection string) { t.withSource(collection, t.stopSource) }

func (t *Tab) reviveSources() {
	for _, s := range t.sources {
		if s.failures > 0 {
			s.failures = 0
			t.revive(s)
		}
	}
}

func (t *Tab) revive(s *source) {
	if s.refetch.clear(); s.restart {
		t.stopSource(s)
	} else if s.state != sourceStopped {
		s.out.Refetch = true
	}
}

func (t *Tab) stopSources() {
	for _, s := range t.sources {
		t.stopSource(s)
	}
}

func (t *Tab) stopSource(s *source) {
	if s.state != sourceStopped {
		s.refetch.clear()
		s.state, s.early, s.stale, s.relist, s.out = sourceStopped, nil, false, false, CollectionUpdate{}
		t.out.Stopped = append(t.out.Stopped, s.name)
	}
}

func (t *Tab) keepSources() {
	if t.otherUser {
		t.stopSources()
	}
	if t.otherUser || t.ended != nil || !t.inStep() {
		return
	}
	for _, s := range t.sources {
		if s.state != sourceRunning {
			t.startSource(s)
		}
		if quiet := t.ledger.flying == 0; s.stale && (!s.refetch.isSet() || s.stalled == quiet) {
			delay := refetchWhenQuiet
			if s.stalled = !quiet; s.stalled {
				delay = refetchWhenStalled
			}
			t.set(&s.refetch, delay, func() {
				if s.stale, s.out.Refetch = false, true; s.relist {
					t.stopSource(s)
				}
			})
		}
	}
}

func (t *Tab) startSource(s *source) {
	tb := t.replica.table(s.name)
	s.state, s.out.Start, s.out.Cursors = sourceRunning, true, tb.cursorList()
	for _, row := range tb.order {
		if s.out.Cursors != nil && row.Row != nil {
			s.out.Seed = append(s.out.Seed, ShownRow{Key: row.Key, Row: row.Row})
		}
	}
	for _, report := range s.early {
		t.hear(report)
	}
	s.early = nil
}

// tellSource passes on a confirmed row that the source has not seen.
func (t *Tab) tellSource(tb *table, key string) {
	if s := t.source(tb.name); s != nil && s.state == sourceRunning && !t.view.rebuilding {
		s.out.Landed = append(s.out.Landed, ShownRow{Key: key, Row: tb.row(key)})
	}
}

// staleSource asks for a refetch when the drain goes quiet.
func (t *Tab) staleSource(collection string) {
	if s := t.source(collection); s != nil && s.state == sourceRunning {
		s.stale = true
		s.refetch.clear()
	}
}

func (t *Tab) staleSourcesOf(writes []Write) {
	for _, write := range writes {
		t.staleSource(write.Collection)
	}
}
