package outbox

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// Work that can wait is published a slice at a time, so that the page stays alive.
const (
	rowSlice   = 1000
	entrySlice = 500
	doneSlice  = 500
)

// longQueue is the length past which one pass over the Entries is worth a task of its own.
const longQueue = 1000

// A view is what a Tab has yet to publish.
type view struct {
	onScreen   bool // the Entries being added need no echo
	rebuilding bool // changes are found afterwards, by comparing
	listing    bool
	listed     bool
	entries    []*entry
	situation  situation
	status     Status
	persisted  bool
	breath     alarm
}

func (t *Tab) rowChanged(row RowID) {
	if s := t.source(row.Collection); s != nil && s.filled && !t.view.rebuilding {
		s.change(row.Key)
	}
}

func (t *Tab) writesChanged(writes []Write) {
	for i := range writes {
		t.rowChanged(writes[i].RowID)
	}
}

func (t *Tab) confirmedChanged(row RowID) {
	if t.ledger.queued > 0 {
		if q := t.ledger.index[rowSlot(row)]; q != nil {
			q.tipOrder = 0
		}
	}
	t.rowChanged(row)
}

// showable tells whether the stored Entries are in this tab's shape, or cannot be made so yet.
func (t *Tab) showable() bool {
	return t.opened && (t.view.status.Ready || len(t.resets) == 0 && (t.failures >= storePatience || !t.hasOutdated()))
}

func (t *Tab) publish() {
	maySlice := !t.view.breath.isSet()
	sliced, more := false, false
	if t.showable() {
		sliced, more = t.publishCollections(maySlice)
	}
	backlog := more
	t.keepSituation()
	if maySlice && !sliced && t.opened {
		t.publishEntries()
	}
	if t.ledger.queued+t.unstored == 0 && t.inStep() {
		t.finishFlushes(nil)
	}
	if n := min(len(t.done), doneSlice); maySlice {
		t.out.Done, t.done = t.done[:n:n], t.done[n:]
	}
	if maySlice && (more || len(t.done) > 0 || t.opened && len(t.view.entries) > 0) {
		t.set(&t.view.breath, 0, nil)
	}
	if status := t.status(!backlog); status != t.view.status {
		t.view.status, t.out.Status = status, &status
	}
	if !t.view.persisted && t.ledger.queued > 0 && (!t.isOnline() || t.ledger.blocked == BlockedUnreachable) {
		t.view.persisted, t.out.Persist = true, true
	}
	if update := t.out; !update.empty() {
		update.Position, t.out = t.position, Update{}
		t.env.Publish(update)
	}
}

func (t *Tab) status(onScreen bool) Status {
	l := t.ledger
	if !t.opened {
		l = &ledger{} // it may be half read
	}
	s := Status{
		Ready:    t.ended == nil && (t.view.status.Ready || t.showable() && onScreen),
		Leader:   t.drainer != nil && t.drainer.confirmed,
		Blocked:  l.blocked,
		Pending:  l.queued - l.flying,
		InFlight: l.flying,
		Failed:   l.failed,
	}
	if blocked := t.ownBlock(); blocked != NotBlocked {
		s.Blocked = blocked
	}
	if t.otherUser {
		s.Pending, s.InFlight = l.queued, 0
	}
	return s
}

// ownBlock says what this tab knows to stop all sending, whatever the server may say.
func (t *Tab) ownBlock() Blocked {
	switch {
	case t.otherUser:
		return BlockedOtherUser
	case t.failures >= storePatience || t.watchdog.slow:
		return BlockedStorage
	case !t.isOnline():
		return BlockedOffline
	}
	return NotBlocked
}

func (t *Tab) publishCollections(maySlice bool) (sliced, more bool) {
	var unsaved map[RowID][]Write
	for _, s := range t.sources {
		tb := t.replica.table(s.name)
		keys := s.changed
		if !s.filled {
			s.filled, s.backlog = true, t.keysOf(tb)
			if t.view.status.Ready {
				keys, s.backlog = s.backlog, nil // the caller may be about to write to one
			} else if max(len(s.backlog), len(t.ledger.entries)) > longQueue {
				maySlice = false // finding them has taken this task's time
				t.set(&t.view.breath, 0, nil)
			}
		}
		if n := min(len(s.backlog), rowSlice); n > 0 && maySlice && !sliced {
			keys, s.backlog, sliced = slices.Concat(keys, s.backlog[:n]), s.backlog[n:], n == rowSlice
		}
		if len(keys) > 0 {
			if unsaved == nil {
				unsaved = t.unsavedWrites()
			}
			s.out.Rows = make([]ShownRow, len(keys))
			for i, key := range keys {
				s.out.Rows[i] = t.shownRow(tb, key, unsaved)
			}
			s.changed, s.isDirty = nil, map[string]bool{}
		}
		more = more || len(s.backlog) > 0
		if !s.ready && len(s.backlog) == 0 && (s.heard || tb.whole || tb.live > 0 || !t.isOnline() || t.otherUser) {
			s.ready, s.out.Ready = true, true
		}
		if out := s.out; out.Rows != nil || out.Landed != nil || out.Start || out.Refetch || out.Ready {
			out.Collection, s.out = s.name, CollectionUpdate{}
			t.out.Collections = append(t.out.Collections, out)
		}
	}
	return sliced, more
}

// keysOf returns each key that has a confirmed row or a write.
func (t *Tab) keysOf(tb *table) []string {
	keys := make([]string, len(tb.order))
	for i, row := range tb.order {
		keys[i] = row.Key
	}
	unconfirmed := func(write Write) bool { return write.Collection == tb.name && tb.rows[write.Key] == nil }
	writers := t.ledger.sortedWhere(func(e *entry) bool { return slices.ContainsFunc(e.shown, unconfirmed) })
	seen := make(map[string]bool, len(writers))
	add := func(e *entry) {
		for _, write := range e.shown {
			if unconfirmed(write) && !seen[write.Key] {
				seen[write.Key], keys = true, append(keys, write.Key)
			}
		}
	}
	for _, e := range writers {
		add(e)
	}
	t.eachUnsaved(add)
	return keys
}

func (t *Tab) unsavedWrites() map[RowID][]Write {
	writes := map[RowID][]Write{}
	t.eachUnsaved(func(e *entry) {
		for _, write := range e.shown {
			writes[write.RowID] = append(writes[write.RowID], write)
		}
	})
	return writes
}

// A stack is a row as layers that are yet to be merged. It is empty if there is no row.
type stack struct {
	layers  []Value
	pending bool
}

func (s *stack) push(write *Write) {
	switch {
	case write.Hidden:
		return
	case write.Op == fold.Insert:
		s.layers = append(s.layers[:0], write.Value)
	case write.Op == fold.Delete:
		s.layers = s.layers[:0]
	case len(s.layers) > 0:
		s.layers = append(s.layers, write.Value)
	}
	s.pending = true
}

func (s *stack) reset(row Value) {
	if s.layers = s.layers[:0]; row != nil {
		s.layers = append(s.layers, row)
	}
}

func (s *stack) flatten(values Values) Value {
	if len(s.layers) == 0 {
		return nil
	}
	if len(s.layers) > 1 {
		s.layers = []Value{values.Merge(s.layers)}
	}
	return s.layers[0]
}

// shownRow applies a row's unsent writes to it. The queue remembers the result,
// so that one more write costs the same however many wait.
func (t *Tab) shownRow(tb *table, key string, unsaved map[RowID][]Write) ShownRow {
	if t.ledger.queued+len(unsaved) == 0 {
		return ShownRow{Key: key, Row: tb.row(key)}
	}
	id := RowID{tb.name, key}
	row := rowSlot(id)
	var s stack
	s.reset(tb.row(key))
	if q := t.ledger.index[row]; q != nil {
		if q.tipOrder != 0 {
			s.reset(q.tip)
			s.pending = true
		}
		t.ledger.index.after(row, q.tipOrder, func(p place) bool {
			if p.write < len(p.entry.shown) {
				s.push(&p.entry.shown[p.write])
			}
			return true
		})
		if s.pending {
			q.tip, q.tipOrder = s.flatten(t.env.Values), q.places[len(q.places)-1].order
		}
	}
	for i := range unsaved[id] {
		s.push(&unsaved[id][i])
	}
	return ShownRow{key, s.flatten(t.env.Values), s.pending}
}
