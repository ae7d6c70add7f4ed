package overlay

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
)

// rowSlice is how many stored rows go on screen in one task.
const rowSlice = 1000

// LongQueue is the length past which one pass over the Entries is worth a task of its own.
const LongQueue = 1000

// A Screen works out the rows that a tab shows, and which of them have changed:
//
//	shown = unsaved writes  over  queued writes  over  a source's confirmed rows
//
// Invariant: once a collection is filled, each row that differs from what was last published is in backlog or changed.
type Screen struct {
	Ledger  *ledger.Ledger
	Waiters *waiters.Waiters
	Values  model.Values

	collections []*collection
}

// A collection is one that is attached.
type collection struct {
	view    *source.View
	filled  bool     // what was stored is in backlog, or published
	backlog []string // keys to publish a slice at a time
	changed []string // keys to publish together
	isDirty map[string]bool
	tips    map[string]tip
}

// Attach shows a source's rows from now on, starting with all of them.
func (s *Screen) Attach(view *source.View) {
	s.collections = append(s.collections, &collection{view: view, isDirty: map[string]bool{}, tips: map[string]tip{}})
}

func (s *Screen) Detach(view *source.View) {
	s.collections = slices.DeleteFunc(s.collections, func(c *collection) bool { return c.view == view })
}

// Observe follows the ledger. onScreen says that the Entries which join it are shown already.
func (s *Screen) Observe(ev *ledger.Event, onScreen bool) {
	switch ev.Kind {
	case ledger.EventJoined:
		if ev.Entry.FileBytes > 0 {
			s.Redraw(ev.Entry.Shown) // with the stored copies, so that the app's own files can be freed
		} else if !onScreen {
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
func (s *Screen) Touch(writes []model.Write) { s.each(writes, (*collection).markDirty) }

// Redraw notes Writes that have left their queues, or changed within them.
func (s *Screen) Redraw(writes []model.Write) { s.each(writes, (*collection).redraw) }

func (s *Screen) each(writes []model.Write, note func(c *collection, key string)) {
	for _, c := range s.collections {
		for i := range writes {
			if writes[i].Collection == c.view.Collection {
				note(c, writes[i].Key)
			}
		}
	}
}

// ConfirmedChanged notes a row whose lower layers have changed.
func (s *Screen) ConfirmedChanged(view *source.View, key string) {
	for _, c := range s.collections {
		if c.view == view {
			c.redraw(key)
		}
	}
}

// Expect makes room for so many calls of ConfirmedChanged.
func (s *Screen) Expect(view *source.View, rows int) {
	for _, c := range s.collections {
		if c.view == view && c.filled {
			model.Reserve(&c.isDirty, rows)
			c.changed = slices.Grow(c.changed, rows)
		}
	}
}

func (c *collection) redraw(key string) {
	if len(c.tips) > 0 {
		delete(c.tips, key)
	}
	c.markDirty(key)
}

func (c *collection) markDirty(key string) {
	if c.filled && !c.isDirty[key] {
		c.isDirty[key] = true
		c.changed = append(c.changed, key)
	}
}

// A Turn says what one publishing of the screen may do, and then what it did.
type Turn struct {
	// MaySlice allows a slice of a backlog. AtOnce forbids one to form: the app may be about to write to any row.
	MaySlice, AtOnce bool

	// Spent says that this task has had its share of work, and More that a backlog is left, and Loading that a stored copy is yet to be read.
	Spent, More, Loading bool
}

// Publish returns the news for each collection.
func (s *Screen) Publish(t *Turn) (updates []source.Update) {
	var unsaved map[model.RowID][]model.Write
	for _, c := range s.collections {
		if !c.view.IsShowable() {
			t.Loading = true
			continue
		}
		keys := s.takeKeys(c, t)
		news := c.view.TakeNews(len(c.backlog) == 0)
		if len(keys) > 0 && unsaved == nil {
			unsaved = s.unsavedWrites()
		}
		news.Rows = slices.Grow(news.Rows, len(keys))
		for _, key := range keys {
			news.Rows = append(news.Rows, s.shownRow(c, key, unsaved))
		}
		t.More = t.More || len(c.backlog) > 0
		if !news.IsEmpty() {
			updates = append(updates, news)
		}
	}
	return updates
}

// takeKeys returns the keys to publish now.
func (s *Screen) takeKeys(c *collection, t *Turn) []string {
	keys := c.changed
	if cap(keys) > 0 {
		c.changed, c.isDirty = nil, map[string]bool{}
	}
	if !c.filled {
		c.filled, c.backlog = true, s.keysOf(c.view)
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
func (s *Screen) keysOf(view *source.View) []string {
	keys := view.Keys()
	unconfirmed := func(write model.Write) bool { return write.Collection == view.Collection && !view.Has(write.Key) }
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
