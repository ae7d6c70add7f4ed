package overlay

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
)

// rowSlice is how many stored rows go on screen in one task.
const rowSlice = 1000

// LongQueue is the length past which one pass over the Entries is worth a task of its own.
const LongQueue = 1000

// A Screen works out the rows that a tab shows, and which of them have changed:
//
//	shown = unsaved writes  over  queued writes  over  the Replica
//
// Invariant: once a collection is filled, each row that differs from what was last published is in backlog or changed.
type Screen struct {
	Ledger  *ledger.Ledger
	Replica *replica.Replica
	Waiters *waiters.Waiters
	Values  model.Values

	collections []*collection
	tips        map[model.RowID]tip
}

// A collection is one that is attached.
type collection struct {
	name    string
	filled  bool     // what was stored is in backlog, or published
	backlog []string // keys to publish a slice at a time
	changed []string // keys to publish together
	isDirty map[string]bool
	ready   bool
}

// Attach shows a collection's rows from now on, starting with all of them.
func (s *Screen) Attach(name string) {
	s.collections = append(s.collections, &collection{name: name, isDirty: map[string]bool{}})
}

func (s *Screen) Detach(name string) {
	s.collections = slices.DeleteFunc(s.collections, func(c *collection) bool { return c.name == name })
}

// Observe follows the ledger. onScreen says that the Entries which join it are shown already.
func (s *Screen) Observe(ev *ledger.Event, onScreen bool) {
	switch ev.Kind {
	case ledger.EventJoined:
		if !onScreen {
			s.Touch(ev.Entry.Shown)
		}
	case ledger.EventLeft:
		s.Redraw(ev.Entry.Shown)
	case ledger.EventMoved:
		s.Redraw(ev.Before)
		s.Redraw(ev.Entry.Shown)
	}
}

// Touch notes Writes that have come or gone on top of their rows.
func (s *Screen) Touch(writes []model.Write) {
	for i := range writes {
		s.markDirty(writes[i].RowID)
	}
}

// Redraw notes Writes that have left their queues, or changed within them.
func (s *Screen) Redraw(writes []model.Write) {
	for i := range writes {
		s.RedrawRow(writes[i].RowID)
	}
}

// RedrawRow notes a row that must be worked out from its bottom layer.
func (s *Screen) RedrawRow(row model.RowID) {
	if len(s.tips) > 0 {
		delete(s.tips, row)
	}
	s.markDirty(row)
}

func (s *Screen) markDirty(row model.RowID) {
	for _, c := range s.collections {
		if c.name == row.Collection && c.filled && !c.isDirty[row.Key] {
			c.isDirty[row.Key] = true
			c.changed = append(c.changed, row.Key)
		}
	}
}

// A Turn says what one publishing of the screen may do, and then what it did.
type Turn struct {
	// MaySlice allows a slice of a backlog. AtOnce forbids one to form: the app may be about to write to any row.
	MaySlice, AtOnce bool
	// CutOff says that no source can be expected to answer.
	CutOff bool

	// Spent says that this task has had its share of work, and More that a backlog is left.
	Spent, More bool
}

// Publish returns the news for each collection.
func (s *Screen) Publish(t *Turn) (updates []replica.CollectionUpdate) {
	var unsaved map[model.RowID][]model.Write
	for _, c := range s.collections {
		news := s.Replica.TakeNews(c.name)
		if keys := s.takeKeys(c, t); len(keys) > 0 {
			if unsaved == nil {
				unsaved = s.unsavedWrites()
			}
			news.Rows = make([]replica.ShownRow, len(keys))
			for i, key := range keys {
				news.Rows[i] = s.shownRow(model.RowID{Collection: c.name, Key: key}, unsaved)
			}
		}
		t.More = t.More || len(c.backlog) > 0
		if !c.ready && len(c.backlog) == 0 && (t.CutOff || s.Replica.HasAnswer(c.name)) {
			c.ready, news.Ready = true, true
		}
		if news.Rows != nil || news.Landed != nil || news.Start || news.Refetch || news.Ready {
			news.Collection = c.name
			updates = append(updates, news)
		}
	}
	return updates
}

// takeKeys returns the keys to publish now.
func (s *Screen) takeKeys(c *collection, t *Turn) []string {
	keys := c.changed
	if keys != nil {
		c.changed, c.isDirty = nil, map[string]bool{}
	}
	if !c.filled {
		c.filled, c.backlog = true, s.keysOf(c.name)
		if t.AtOnce {
			keys, c.backlog = c.backlog, nil
		} else if max(len(c.backlog), len(s.Ledger.Entries)) > LongQueue {
			t.Spent = true // on finding them
		}
	}
	if n := min(len(c.backlog), rowSlice); n > 0 && t.MaySlice && !t.Spent {
		keys, c.backlog = slices.Concat(keys, c.backlog[:n]), c.backlog[n:]
		t.Spent = n == rowSlice
	}
	return keys
}

// keysOf returns each key that has a confirmed row or a write.
func (s *Screen) keysOf(collection string) []string {
	keys := s.Replica.Keys(collection)
	unconfirmed := func(write model.Write) bool { return write.Collection == collection && !s.Replica.Has(write.RowID) }
	writers := s.Ledger.SortedWhere(func(e *ledger.Entry) bool { return slices.ContainsFunc(e.Shown, unconfirmed) })
	seen := make(map[string]bool, len(writers))
	add := func(e *ledger.Entry) {
		for _, write := range e.Shown {
			if unconfirmed(write) && !seen[write.Key] {
				seen[write.Key] = true
				keys = append(keys, write.Key)
			}
		}
	}
	for _, e := range writers {
		add(e)
	}
	s.Waiters.EachUnsaved(add)
	return keys
}
