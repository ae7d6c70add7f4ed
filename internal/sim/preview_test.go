package sim

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// onlooker is a store that a Tab can read and leaves as it is.
type onlooker struct{ bystander }

var errOnlooker = errors.New("an onlooker changes nothing")

func (onlooker) Append(outbox.Life, uint64, outbox.Record) (outbox.Tail, error) {
	return outbox.Tail{}, errOnlooker
}
func (onlooker) Compact(outbox.Life, uint64, []outbox.Record) error { return errOnlooker }
func (onlooker) DropParts(outbox.Life, []string) error              { return errOnlooker }

// checkPreviews wants a page that follows a Preview to show what a Tab would that opened then.
func (t *tab) checkPreviews(set outbox.Previews) {
	w := t.world
	store := w.Stores.Open(t.account.user)
	if tail, err := store.Read(set.Position); err != nil || tail.Life != set.Life || len(tail.Records) > 0 {
		return // no page would look for it
	}
	opened := w.screenOfNewTab(onlooker{bystander{store}}, outbox.Config{User: t.account.user, Version: set.Version, Offline: true})
	for _, preview := range set.Previews {
		shown, isWhole := map[string]outbox.ShownRow{}, true
		for _, part := range preview.Parts {
			stored, _ := store.ReadParts([]string{part.Name})
			if isWhole = isWhole && stored[0].Head != nil; !isWhole {
				break
			}
			for _, row := range stored[0].Values[:part.Rows] {
				shown[fake.RowOf(row)["id"]] = outbox.ShownRow{Row: row}
			}
		}
		for _, exception := range preview.Exceptions {
			shown[exception.Key] = exception.ShownRow
			w.seen["previewed as "+string(exception.State)]++
		}
		maps.DeleteFunc(shown, func(_ string, row outbox.ShownRow) bool { return row.Row == nil })
		if isWhole && !maps.EqualFunc(shown, opened[preview.Collection], isSameShown) {
			violated("previews are true", "%v leaves %v, and a new tab shows %v", t, shown, opened[preview.Collection])
		}
	}
}

func isSameShown(a, b outbox.ShownRow) bool {
	return a.Pending == b.Pending && maps.Equal(fake.RowOf(a.Row), fake.RowOf(b.Row))
}

// screenOfNewTab returns the rows by collection and key, before any source has answered.
func (w *world) screenOfNewTab(store onlooker, config outbox.Config) map[string]map[string]outbox.ShownRow {
	screen, clock := map[string]map[string]outbox.ShownRow{}, &fake.Clock{}
	opened := outbox.New(config, outbox.Env{
		Store: store, Lock: store, Values: fake.Values{}, Fields: fake.Values{}, Clock: clock, ReadInbox: fake.ReadInbox,
		Go: func(work, done func()) { work(); done() },
		Publish: func(update outbox.Update) {
			for _, news := range update.Collections {
				for _, row := range news.Rows {
					if screen[news.Source][row.Key] = row; row.Row == nil {
						delete(screen[news.Source], row.Key)
					}
				}
			}
		},
	})
	for _, collection := range collections {
		screen[collection] = map[string]outbox.ShownRow{}
		opened.Attach(w.sourceOf(collection))
	}
	opened.Start()
	clock.Advance(time.Second)
	return screen
}

func TestPreviewsShowWhatANewTabWould(t *testing.T) {
	withPreviews := func(w *world) {
		w.leavesPreviews = true
		simulate(w)
	}
	wantSeen(t, runSeeds(t, *seedCount/20, withPreviews), "previewed as synced", "previewed as saved", "previewed as failed")
}
