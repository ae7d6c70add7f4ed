package sim

import (
	"strconv"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A source is one run of a collection's source. It asks for the full list or,
// in the world's incremental collection, for the changes after its cursor.
type source struct {
	cursor  int
	fetches int
}

const cursorKey = "after"

func (t *tab) followSource(update outbox.CollectionUpdate) {
	if update.Start {
		s := &source{}
		for _, cursor := range update.Cursors {
			s.cursor, _ = strconv.Atoi(fake.RowOf(cursor.Value)[cursorKey])
			t.world.seen["resumed from a cursor"]++
		}
		t.sources[update.Collection] = s
	}
	if update.Start || update.Refetch {
		t.fetch(update.Collection)
	}
}

// fetch calls off any earlier one. It is answered for whoever the cookies name by then.
func (t *tab) fetch(collection string) {
	w, s := t.world, t.sources[collection]
	if s == nil {
		return
	}
	s.fetches++
	turn, askedAt := s.fetches, t.account.commits
	report := outbox.Report{Collection: collection, Full: s.cursor == 0, Fresh: s.cursor == 0, AsOf: t.Position, AskedAt: w.Now()}
	w.After(w.hop(), func() {
		signedIn := t.account
		if w.current != nil && w.current != signedIn {
			signedIn, t.fetchedAsOther = w.current, true
		}
		cursor, servedAt := 0, signedIn.server.clock
		signedIn.doubtCrossedEdits(collection, askedAt)
		if report.Changes = signedIn.server.changesAfter(collection, s.cursor); collection == w.incremental {
			cursor = signedIn.server.clock
			report.Cursors = []outbox.Cursor{{Key: cursorKey, Value: fake.Row{cursorKey: strconv.Itoa(cursor)}}}
		}
		t.After(w.hop(), func() {
			switch {
			case t.sources[collection] != s || turn != s.fetches:
			case w.strikes(lostRequests):
				t.SourceFailed(collection, w.oneIn(2))
			default:
				w.log("%v hears %s from %d to %d, as of %d: %v", t, collection, s.cursor, cursor, report.AsOf, report.Changes)
				s.cursor = cursor
				signedIn.doubtForgottenChanges(collection, servedAt)
				t.Ingest(report)
				t.SourceReady(collection)
			}
		})
	})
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

// editElsewhere is the user on another device.
func (a *account) editElsewhere() {
	w := a.world
	collection := pick(w, collections)
	if keys := keysOf(a.server.rows, collection); keys != nil {
		id := outbox.RowID{Collection: collection, Key: pick(w, keys)}
		a.server.rows[id] = a.server.rows[id].With(fake.Row{"elsewhere": strconv.Itoa(a.server.stamp(id))})
		if a.has(func(x *write) bool { return x.applied && x.isStored() && serverID(x.row) == id }) {
			a.server.doubtful[id] = true
		}
		w.log("another device edits %v", id)
	}
}

// doubtCrossedEdits notes the rows that another device edited after a delivery that a list was
// asked for before. Only a stamp could tell that such a list is the newer.
func (a *account) doubtCrossedEdits(collection string, askedAt int) {
	for _, x := range a.writes {
		id := serverID(x.row)
		if id.Collection == collection && x.applied && x.goneAt > askedAt && a.server.rows[id]["elsewhere"] == strconv.Itoa(a.server.stamps[id]) {
			a.server.doubtful[id] = true
		}
	}
}

// doubtForgottenChanges notes the rows that have changed since a list was served, if the
// store has given up its Replica: that is what remembers the deliveries that outrun a list.
func (a *account) doubtForgottenChanges(collection string, servedAt int) {
	for id, stamp := range a.server.stamps {
		if a.lostRows && id.Collection == collection && stamp > servedAt {
			a.server.doubtful[id] = true
		}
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

// isMark tells whether a field is the one that only its write sets.
func isMark(field string) bool { return strings.HasPrefix(field, "w") }

// noteUnseenSwitch is called when the user is current again. A tab that missed
// the absence altogether cannot know whose rows it got; only the server can prevent that.
func (a *account) noteUnseenSwitch() {
	for _, t := range a.world.tabs {
		a.mixedUp = a.mixedUp || t.account == a && t.fetchedAsOther
	}
}
