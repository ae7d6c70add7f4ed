// Package preview works out what a page needs to show a collection's stored rows before its wasm runs.
//
// The page decodes nothing, and decides nothing. It takes the rows from the Parts that a Preview names, and
// puts the Preview's own in place of some. Where there is none, it waits for its wasm.
package preview

import (
	"slices"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/listing"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/overlay"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/replica"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

const (
	// quiet is how long the log must stand still, so that no Preview is made for each keystroke.
	quiet = 250 * time.Millisecond
	// Previews are written anew each time, so there are none past these.
	rowLimit   = 200
	aliasLimit = 1000
)

// A Set has the Previews that hold while the log ends at Position. It replaces all earlier ones.
type Set struct {
	Life              journal.Life
	Position, Version uint64
	Previews          []Preview
}

// A Preview is what a source shows in a tab that has just opened.
type Preview struct {
	Collection, Query string
	// Parts have the rows. Of two with one key, the later counts.
	Parts []replica.PartRows
	// Exceptions replace those rows, add to them or remove them.
	Exceptions []Exception
	Aliases    []model.Alias
}

// An Exception is a row that differs from the Parts, or that has Entries.
type Exception struct {
	source.ShownRow
	State listing.RowState
}

// A Previewer leaves a Set whenever its tab has come to rest.
type Previewer struct {
	Ledger  *ledger.Ledger
	Journal *journal.Journal
	Sources *source.Sources
	Screen  *overlay.Screen
	Timers  *timer.Timers
	// Leave stores a Set, and does not wait for that. It may be nil.
	Leave func(Set)

	awaited, left moment
	alarm         timer.Alarm
}

// A moment changes whenever a Set could.
type moment struct {
	life     journal.Life
	position uint64
	views    uint64 // a hash of those that are loaded
}

func (p *Previewer) now() moment {
	now := moment{life: p.Journal.Life, position: p.Journal.Position}
	for _, v := range p.Sources.Views {
		if v.IsLoaded() && !v.OnDemand {
			now.views = model.Hash(model.Hash(now.views+1, v.Collection), v.Query)
		}
	}
	return now
}

// Keep looks at a tab whose ledger is the store's.
func (p *Previewer) Keep() {
	if p.Leave == nil || p.alarm.IsSet() || p.Journal.Busy || p.Ledger.Flying > 0 {
		return
	}
	switch now := p.now(); {
	case now == p.left || now.views == 0:
	case now != p.awaited:
		p.awaited = now
		p.Timers.Set(&p.alarm, quiet, nil)
	default:
		p.left = now
		p.Leave(Set{Life: now.life, Position: now.position, Version: p.Ledger.Version, Previews: p.previews()})
	}
}

func (p *Previewer) previews() (previews []Preview) {
	if len(p.Ledger.Entries) > rowLimit {
		return nil
	}
	for _, v := range p.Sources.Views {
		if preview, isPossible := p.previewOf(v); isPossible {
			previews = append(previews, preview)
		}
	}
	return previews
}

func (p *Previewer) previewOf(v *source.View) (preview Preview, isPossible bool) {
	outline := v.Outline(rowLimit)
	if outline == nil || !p.exceptWritten(outline, v.Collection) {
		return preview, false
	}
	preview = Preview{Collection: v.Collection, Query: v.Query, Parts: outline.Parts, Aliases: p.aliasesOf(v.Collection)}
	for _, row := range outline.Exceptions.List {
		if row.Delivered.Placeholder() != nil {
			return preview, false // a stored row may be its twin
		}
		id := model.RowID{Collection: v.Collection, Key: row.Key}
		shown := p.Screen.WithStoredWrites(id, row.Delivered.Over(row.Row, v.Values), v.Query)
		preview.Exceptions = append(preview.Exceptions, Exception{shown, listing.StateOf(p.Ledger, id)})
	}
	return preview, len(preview.Exceptions) <= rowLimit && len(preview.Aliases) <= aliasLimit
}

// exceptWritten adds the rows that have Entries. It reports false if only a running Tab can tell what shows of one.
func (p *Previewer) exceptWritten(outline *replica.Outline, collection string) bool {
	for _, e := range p.Ledger.Sorted() {
		if e.Version != p.Ledger.Version || len(e.Shown) > rowLimit {
			return false
		}
		for _, write := range e.Shown {
			if write.Collection != collection {
				continue
			}
			if mayHaveTwin := write.Op == fold.Insert && model.IsTemp(write.Key) && e.Flight != nil; mayHaveTwin {
				return false
			}
			outline.Except(write.Key)
		}
	}
	return true
}

func (p *Previewer) aliasesOf(collection string) []model.Alias {
	return slices.DeleteFunc(slices.Clone(p.Ledger.AllAliases()), func(alias model.Alias) bool {
		return alias.Collection != collection && alias.Collection != ""
	})
}
