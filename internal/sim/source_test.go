package sim

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A sourceKind is how a collection is read.
type sourceKind string

const (
	listing  sourceKind = "listing"  // asks for every row
	polling  sourceKind = "polling"  // asks for the rows that have changed after its cursor
	pushing  sourceKind = "pushing"  // catches up likewise, and is then sent each change's fields
	onDemand sourceKind = "onDemand" // asks for each of the subsets
)

// Between them the subsets have every row. A row's key says which it is in.
var subsets = []string{"even", "odd"}

func subsetOf(key string) string { return subsets[key[len(key)-2]%2] }

func (w *world) sourceOf(collection string) outbox.Source {
	kind := w.kinds[collection]
	return outbox.Source{Collection: collection, OnDemand: kind == onDemand, Refetches: kind != pushing, CatchesUp: kind != pushing}
}

// A source is one run of a collection's source.
type source struct {
	tab        *tab
	collection string
	kind       sourceKind
	cursor     int
	fetches    map[string]int // by subset
	// rows are what the collection would show if it were not wrapped.
	rows table
	// askedAt has, for each subset that has answered, how many commits the tab had read when it asked.
	askedAt map[string]int
	// streaming is set while a pushing source follows the server, and sending while changes are on their way.
	streaming, sending bool
}

const cursorKey = "after"

func (t *tab) followSource(update outbox.CollectionUpdate) {
	if update.Start {
		s := &source{
			tab: t, collection: update.Source, kind: t.world.kinds[update.Source],
			fetches: map[string]int{}, rows: table{}, askedAt: map[string]int{},
		}
		for _, cursor := range update.Cursors {
			s.cursor, _ = strconv.Atoi(fake.RowOf(cursor.Value)[cursorKey])
			t.world.seen["resumed from a cursor"]++
		}
		for _, row := range update.Seed {
			s.rows[s.id(row.Key)] = fake.RowOf(row.Row)
		}
		t.sources[update.Source] = s
	}
	if update.Start || update.Refetch {
		t.fetch(update.Source)
	}
}

func (s *source) id(key string) outbox.RowID { return outbox.RowID{Collection: s.collection, Key: key} }

func (s *source) isRunning() bool { return s.tab.sources[s.collection] == s }

// answeredAt returns how many commits the tab had read when it asked for a row, if the source has answered.
func (s *source) answeredAt(key string) (commits int, answered bool) {
	if s == nil {
		return 0, false
	}
	if s.kind == onDemand {
		commits, answered = s.askedAt[subsetOf(key)]
	} else {
		commits, answered = s.askedAt[""]
	}
	return commits, answered
}

func (t *tab) fetch(collection string) {
	switch s := t.sources[collection]; {
	case s == nil || s.streaming:
	case s.kind == onDemand:
		for _, subset := range subsets {
			s.fetch(subset)
		}
	default:
		s.fetch("")
	}
}

// signedIn returns whoever the cookies name.
func (t *tab) signedIn() *account {
	if w := t.world; w.current != nil && w.current != t.account {
		t.fetchedAsOther = true
		return w.current
	}
	return t.account
}

// fetch calls off any earlier one.
func (s *source) fetch(subset string) {
	t, w := s.tab, s.tab.world
	s.fetches[subset]++
	turn, askedAt := s.fetches[subset], t.commitsRead
	report := outbox.Report{Source: s.collection, Kind: outbox.Listed, Subset: subset, AsOf: t.Position}
	if s.cursor > 0 {
		report.Kind = outbox.CaughtUp
	}
	w.After(w.hop(), func() {
		server := t.signedIn().server
		cursor := server.clock
		report.Changes = slices.DeleteFunc(server.changesAfter(s.collection, s.cursor), func(row outbox.StoredRow) bool {
			return subset != "" && subsetOf(row.Key) != subset
		})
		t.After(w.hop(), func() {
			switch {
			case !s.isRunning() || turn != s.fetches[subset]:
			case w.strikes(lostRequests):
				restart := s.kind == pushing || w.oneIn(2)
				t.SourceFailed(outbox.SourceFailure{Source: s.collection, Subset: subset, Problem: *networkErrors[0], Restart: restart})
			default:
				s.askedAt[subset], s.streaming = askedAt, s.kind == pushing
				s.tell(report, cursor)
				t.SourceReady(s.collection)
				s.push()
			}
		})
	})
}

func (s *source) tell(report outbox.Report, cursor int) {
	if report.Kind == outbox.Listed {
		for _, key := range keysOf(s.rows, s.collection) {
			isListed := slices.ContainsFunc(report.Changes, func(row outbox.StoredRow) bool { return row.Key == key })
			if isListed || s.kind == onDemand && subsetOf(key) != report.Subset {
				continue
			}
			delete(s.rows, s.id(key))
			if s.kind == onDemand {
				report.Changes = append(report.Changes, outbox.StoredRow{Key: key})
			}
		}
	}
	for _, change := range report.Changes {
		id := s.id(change.Key)
		if !change.Partial {
			delete(s.rows, id)
		}
		if change.Row != nil {
			s.rows[id] = s.rows[id].With(fake.RowOf(change.Row))
		}
	}
	if s.kind == polling || s.kind == pushing {
		s.cursor = cursor
		report.Cursors = []outbox.Cursor{{Key: cursorKey, Value: fake.Row{cursorKey: strconv.Itoa(cursor)}}}
	}
	if w := s.tab.world; w.trace != nil {
		w.log("%v hears %+v", s.tab, report)
	}
	s.tab.Ingest(report)
}

// push sends a stream's next change, and then the one after it. The stream is that of the user who opened it.
func (s *source) push() {
	t, w := s.tab, s.tab.world
	history := t.account.server.history
	if !s.streaming || s.sending || s.cursor >= len(history) || t.fetchedAsOther {
		return
	}
	s.sending = true
	t.After(w.hop(), func() {
		s.sending = false
		if !s.isRunning() {
			return
		}
		change := history[s.cursor]
		s.cursor++
		if change.collection == s.collection {
			w.seen["pushed"]++
			s.tell(outbox.Report{Source: s.collection, Kind: outbox.Pushed, Changes: []outbox.StoredRow{change.StoredRow}}, s.cursor)
		}
		s.push()
	})
}

// pushChanges follows each change on a server.
func (w *world) pushChanges() {
	for _, t := range w.tabs {
		for _, collection := range slices.Sorted(maps.Keys(t.sources)) {
			t.sources[collection].push()
		}
	}
}

// check reads one row. The server honours keys, so no refused insert is there with its own fields.
func (t *tab) check(check outbox.Check) {
	w := t.world
	w.seen["check"]++
	finding := outbox.FoundDifferent
	switch {
	case w.strikes(lostRequests) && w.oneIn(2):
		return
	case w.strikes(lostRequests):
		finding = outbox.FoundUnknown
	case t.account.server.rows[check.RowID] == nil:
		finding = outbox.FoundGone
	}
	t.After(w.hop(), func() { t.Checked(check.Number, finding) })
}

// editElsewhere is the user on another device. It may overwrite a field that this device writes too.
func (a *account) editElsewhere() {
	w := a.world
	collection := pick(w, collections)
	if keys := keysOf(a.server.rows, collection); keys != nil {
		id := outbox.RowID{Collection: collection, Key: pick(w, keys)}
		before := a.server.rows[id]
		a.server.rows[id] = before.With(fake.Row{pick(w, []string{"elsewhere", "text"}): "edit " + strconv.Itoa(a.server.clock)})
		a.server.stamp(id, before)
		w.log("another device edits %v", id)
		w.pushChanges()
	}
}

// checkOwnRows wants nothing on screen that was fetched for another user.
func (t *tab) checkOwnRows() {
	for _, shown := range t.Rows {
		if owner := fake.RowOf(shown.Row)["owner"]; owner != "" && owner != t.account.user {
			violated("only the user's rows", "%v shows %v", t, shown)
		}
	}
}

// noteUnseenSwitch is called when the user is current again. A tab that missed
// the absence altogether cannot know whose rows it got; only the server can prevent that.
func (a *account) noteUnseenSwitch() {
	for _, t := range a.world.tabs {
		a.mixedUp = a.mixedUp || t.account == a && t.fetchedAsOther
	}
}
