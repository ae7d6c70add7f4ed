package source

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Source is where a collection's rows come from.
type Source struct {
	// Name stands for it in later calls. Default: Collection.
	Name       string
	Collection string
	// Query tells its rows from those of the collection's other sources. It may be empty.
	Query string
	// OnDemand says that it reads only the subsets that are wanted.
	OnDemand bool
	// Refetches says that it can be asked to fetch again, and CatchesUp that it then reports [CaughtUp].
	Refetches, CatchesUp bool
}

// A ReportKind says what a Report is evidence of.
type ReportKind string

// The ReportKinds.
const (
	// Pushed changes came by themselves, so their age is not known.
	Pushed ReportKind = "pushed"
	// Written changes come from the app, to rows that the source has not listed. They last until it next does.
	Written ReportKind = "written"
	// Fetched changes come from a read that began at AsOf.
	Fetched ReportKind = "fetched"
	// CaughtUp is Fetched, and says that the source now has everything up to AsOf.
	CaughtUp ReportKind = "caughtUp"
	// Listed is Fetched with every row of the source, or of its Subset.
	Listed ReportKind = "listed"
	// Cached rows were there before any read. They show only if nothing is stored.
	Cached ReportKind = "cached"
	// Unloaded rows have left an on-demand source's memory, and not the server.
	Unloaded ReportKind = "unloaded"
	// Emptied says that an on-demand source has unloaded every row, and will list its subsets again.
	Emptied ReportKind = "emptied"
)

// A Report is one commit of a source. It has at most one change for a key.
type Report struct {
	Source string
	Kind   ReportKind
	Subset string
	// AsOf is the Update.Position known when the rows were asked for.
	AsOf    uint64
	Changes []model.StoredRow
	Cursors []Cursor
}

// A Cursor is a piece of a source's sync metadata. No Value deletes it.
type Cursor struct {
	Key   string
	Value wire.Value
}

// A Failure says that a source could not read, or not one Subset.
type Failure struct {
	Source, Subset string
	Problem        model.Problem
	// Restart says that only a new run of the source can try again.
	Restart bool
}

// An Update is the news for one attached source.
type Update struct {
	Source string
	// Rows have changed on screen.
	Rows []ShownRow
	// Start starts the source. With Cursors comes Seed, the rows that they go with.
	Start   bool
	Cursors []Cursor
	Seed    []ShownRow
	// Refetch asks the source to fetch again.
	Refetch bool
	// Txids are those of deliveries. Answer with Synced once the source has one.
	Txids []string
	// Ready says that there is something true to show, or nothing to wait for.
	Ready bool
	// Failed says that the source's Failure is for the app to see, since nothing is stored.
	Failed bool
	// Released and Refused are Ready and Failed for subsets.
	Released, Refused []string
}

// IsEmpty tells whether there is nothing to tell.
func (u *Update) IsEmpty() bool {
	return len(u.Rows)+len(u.Txids)+len(u.Released)+len(u.Refused) == 0 && !u.Start && !u.Refetch && !u.Ready && !u.Failed
}

// A ShownRow is the confirmed row with its unsent writes applied. No Row removes it.
type ShownRow struct {
	Key     string
	Row     wire.Value
	Pending bool
}
