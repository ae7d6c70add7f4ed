package replica

import (
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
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
	answered bool // it has given its first list, or has failed
	failures int
	restart  bool
	stale    bool
	relist   bool // it needs a full list, which only a restart gets
	stalled  bool // the refetch alarm is the long one
	refetch  timer.Alarm
	out      CollectionUpdate
}

// A CollectionUpdate is the news for one attached collection.
type CollectionUpdate struct {
	Collection string
	// Rows have changed on screen.
	Rows []ShownRow
	// Start starts the source. With Cursors comes Seed, the rows that they go with.
	Start   bool
	Cursors []Cursor
	Seed    []ShownRow
	// Landed are confirmed rows that the source has not seen.
	Landed []ShownRow
	// Refetch asks the source to fetch again.
	Refetch bool
	// Ready says that there is something true to show, or nothing to wait for.
	Ready bool
}

// A ShownRow is the confirmed row with its unsent writes applied. No Row removes it.
type ShownRow struct {
	Key     string
	Row     wire.Value
	Pending bool
}

func (r *Replica) source(collection string) *source {
	for _, s := range r.sources {
		if s.name == collection {
			return s
		}
	}
	return nil
}

// reporting returns a collection's source, if it is attached and may report.
func (r *Replica) reporting(collection string) *source {
	if s := r.source(collection); s != nil && s.state != sourceStopped {
		return s
	}
	return nil
}

// Attach adds a collection's source, which starts once the store has been read.
func (r *Replica) Attach(collection string) { r.sources = append(r.sources, &source{name: collection}) }

func (r *Replica) Detach(collection string) {
	if s := r.source(collection); s != nil {
		s.refetch.Clear()
		r.sources = slices.DeleteFunc(r.sources, func(other *source) bool { return other == s })
	}
}

// TakeReport takes one commit of a source.
func (r *Replica) TakeReport(report Report) {
	s := r.reporting(report.Collection)
	if s == nil {
		return
	}
	if report.Full || len(report.Changes) > 0 {
		s.failures = 0
	}
	if s.state == sourceWaiting {
		s.early = append(s.early, report)
	} else {
		r.ingest(report)
	}
}

func (r *Replica) SourceReady(collection string) {
	if s := r.reporting(collection); s != nil {
		s.answered = true
	}
}

// SourceFailed has a source refetch or, with restart, start anew, after a back-off.
func (r *Replica) SourceFailed(collection string, restart bool) {
	s := r.reporting(collection)
	if s == nil {
		return
	}
	s.answered, s.restart = true, restart
	if !s.refetch.IsSet() {
		s.failures++
		r.Timers.Set(&s.refetch, r.Timers.BackOff(time.Second, s.failures), func() { r.revive(s) })
	}
}

func (r *Replica) RestartSource(collection string) {
	if s := r.reporting(collection); s != nil {
		r.stopSource(s)
	}
}

// HasAnswer tells whether a collection has something true to show, or nothing more to wait for.
func (r *Replica) HasAnswer(collection string) bool {
	tb := r.tables.table(collection)
	return r.source(collection).answered || tb.whole || tb.live > 0
}

// TakeNews returns what a collection's source has yet to be told.
func (r *Replica) TakeNews(collection string) (news CollectionUpdate) {
	s := r.source(collection)
	news, s.out = s.out, CollectionUpdate{}
	return news
}

func (r *Replica) ReviveSources() {
	for _, s := range r.sources {
		if s.failures > 0 {
			s.failures = 0
			r.revive(s)
		}
	}
}

func (r *Replica) revive(s *source) {
	s.refetch.Clear()
	if s.restart {
		r.stopSource(s)
	} else if s.state != sourceStopped {
		s.out.Refetch = true
	}
}

func (r *Replica) StopSources() {
	for _, s := range r.sources {
		r.stopSource(s)
	}
}

func (r *Replica) stopSource(s *source) {
	if s.state != sourceStopped {
		s.refetch.Clear()
		s.state, s.early, s.stale, s.relist, s.out = sourceStopped, nil, false, false, CollectionUpdate{}
		r.stopped = append(r.stopped, s.name)
	}
}

// KeepSources starts the sources that do not run, and times their refetches.
func (r *Replica) KeepSources() {
	for _, s := range r.sources {
		if s.state != sourceRunning {
			r.startSource(s)
		}
		if quiet := r.Ledger.Flying == 0; s.stale && (!s.refetch.IsSet() || s.stalled == quiet) {
			delay := refetchWhenQuiet
			s.stalled = !quiet
			if s.stalled {
				delay = refetchWhenStalled
			}
			r.Timers.Set(&s.refetch, delay, func() {
				s.stale, s.out.Refetch = false, true
				if s.relist {
					r.stopSource(s)
				}
			})
		}
	}
}

func (r *Replica) startSource(s *source) {
	tb := r.tables.table(s.name)
	s.state, s.out.Start, s.out.Cursors = sourceRunning, true, tb.cursorList()
	for _, row := range tb.order {
		// A Check would take a seeded temp id for one that the server has kept.
		madeUp := row.unconfirmed && model.IsTemp(row.Key)
		if s.out.Cursors != nil && row.Row != nil && !madeUp {
			s.out.Seed = append(s.out.Seed, ShownRow{Key: row.Key, Row: row.Row})
		}
	}
	for _, report := range s.early {
		r.ingest(report)
	}
	s.early = nil
}

// tellSource passes on a confirmed row that the source has not seen.
func (r *Replica) tellSource(tb *table, key string) {
	if s := r.source(tb.name); s != nil && s.state == sourceRunning && !r.Rebuilding {
		s.out.Landed = append(s.out.Landed, ShownRow{Key: key, Row: tb.row(key)})
	}
}

// staleSource asks for a refetch when the drain goes quiet.
func (r *Replica) staleSource(collection string) {
	if s := r.source(collection); s != nil && s.state == sourceRunning {
		s.stale = true
		s.refetch.Clear()
	}
}

func (r *Replica) StaleSourcesOf(writes []model.Write) {
	for _, write := range writes {
		r.staleSource(write.Collection)
	}
}

// TakeStopped returns the collections whose sources have yet to be told to stop.
func (r *Replica) TakeStopped() (collections []string) {
	collections, r.stopped = r.stopped, nil
	return collections
}
