package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Ledger is what the log adds up to, apart from the Replica. What is queued, sealed or failed depends on
// the log alone, so it is the same in every tab that has read as far. Originals and the index of mentions
// are each tab's own, and also change outside Apply.
//
// Invariants:
//   - each Entry is queued or failed, and is in exactly the queues that slots or failedSlots visit;
//   - a Flight is in Flights exactly while its members point to it, and a batch's Flights are all there;
//   - only a queued Flight flies, and only within the term that launched it;
//   - an id is never in both Entries and Receipts, given that none is enqueued twice;
//   - Queued, Flying, Failed, barriers and weight equal a count over Entries.
type Ledger struct {
	globals
	Entries  map[wire.ID]*Entry
	Flights  map[wire.ID]*Flight
	Batches  map[wire.ID][]*Flight
	Receipts model.Receipts
	// Notes are other packages' state: operations that a snapshot repeats as they are.
	Notes   []wire.Operation
	aliases model.Aliases
	keyless model.KeylessRows
	index   queues.Index[Entry]
	// Mentions and collections are indexed only once a delete, an action, a failure or an alias asks for them.
	MentionsIndexed bool

	Queued, Flying, Failed int // Entries; Queued includes Flying
	barriers               int // queued Entries for which IsBarrier holds
	weight                 int
	format                 uint64 // the latest in the log
	recent                 entry.RecentDeliveries
	values                 model.Values
	shownVersion           uint64 // the data version of the tab that holds it
	events                 []Event
}

type globals struct {
	Term          uint64
	Leader        wire.ID
	LeaderVersion uint64
	Version       uint64
	lastOrder     uint64
	UnknownAt     uint64 // the latest Seq at which an Entry may have gone undelivered, with no Receipt to say so
	Blocked       model.Blocked
	Paused        bool // the leader sends only probes, because of an outage
}

func New(values model.Values, shownVersion uint64) *Ledger {
	return &Ledger{
		Entries:      map[wire.ID]*Entry{},
		Flights:      map[wire.ID]*Flight{},
		Batches:      map[wire.ID][]*Flight{},
		index:        queues.Index[Entry]{},
		values:       values,
		shownVersion: shownVersion,
	}
}

// Restart empties the ledger, and returns one with its former contents.
func (l *Ledger) Restart() *Ledger {
	old := *l
	*l = *New(l.values, l.shownVersion)
	return &old
}

// LedBy tells whether a record comes from the leader of the current term.
func (l *Ledger) LedBy(h *wire.Header) bool {
	return h.Term != 0 && h.Term == l.Term && h.Writer == l.Leader
}

func (l *Ledger) Sorted() []*Entry { return l.SortedWhere(func(*Entry) bool { return true }) }

func (l *Ledger) SortedWhere(wanted func(*Entry) bool) []*Entry {
	entries := make([]*Entry, 0, len(l.Entries))
	for _, e := range l.Entries {
		if wanted(e) {
			entries = append(entries, e)
		}
	}
	return queues.Sort(entries, func(e *Entry) uint64 { return e.Order })
}

func (l *Ledger) add(e *Entry) {
	l.Entries[e.ID] = e
	l.weight += e.Weight()
}

func (l *Ledger) link(e *Entry) {
	e.Queued = true
	l.Queued++
	if e.IsBarrier() {
		l.barriers++
	}
	l.slots(e, l.join)
	l.inheritOriginal(e)
	l.show(e)
	l.emit(Event{Kind: EventJoined, Entry: e})
}

// show shows an Entry once it has this tab's shape. An older tab goes on showing it as it was before a migration.
func (l *Ledger) show(e *Entry) {
	if e.Version == l.shownVersion {
		e.Shown = e.Writes
	}
}

func (l *Ledger) unlink(e *Entry) {
	l.slots(e, l.leave)
	e.Queued = false
	l.Queued--
	if e.IsBarrier() {
		l.barriers--
	}
	l.handOriginalOn(e)
	if l.Queued == 0 {
		l.MentionsIndexed = false
		l.Blocked, l.Paused = model.NotBlocked, false
	}
	l.emit(Event{Kind: EventLeft, Entry: e})
}

// admit puts an Entry at the tail. basis is how far its writer had read.
func (l *Ledger) admit(e *Entry, basis uint64, h *wire.Header) {
	l.Follow(e)
	e.Apart = l.isMadeApart(e)
	l.resendKept(e, h)
	l.lastOrder++
	e.Order = l.lastOrder
	l.link(e)
	if insert := l.failedInsertBehind(e, basis); insert != nil {
		l.Fail(h, Casualty{e, DependencyFailure, insert})
	}
}

// Remove forgets an Entry, whatever its state.
func (l *Ledger) Remove(e *Entry) {
	if e.Flight != nil {
		l.Unseal(e.Flight)
	}
	if e.Queued {
		l.unlink(e)
	} else {
		l.clearFailure(e)
	}
	delete(l.Entries, e.ID)
	l.weight -= e.Weight()
	l.emit(Event{Kind: EventAltered, Entry: e})
}

func (l *Ledger) setFlying(f *Flight, flying bool) {
	if f.Flying == flying {
		return
	}
	f.Flying = flying
	if flying {
		l.Flying += len(f.Members)
	} else {
		l.Flying -= len(f.Members)
	}
	l.emitAltered(f.Members)
}

func (l *Ledger) emitAltered(entries []*Entry) {
	for _, e := range entries {
		l.emit(Event{Kind: EventAltered, Entry: e})
	}
}

// groundAll ends the term's Flights. They stay sealed for the next leader.
func (l *Ledger) groundAll() {
	var heads []*Entry
	l.Paused = false
	for _, f := range l.Flights {
		// A Flight's first try may leave before its launch is stored.
		f.Unknown = f.Unknown || f.Flying || f.Head().Tries == 0
		if f.Flying {
			heads = append(heads, f.Head())
		}
	}
	slices.SortFunc(heads, ByOrder)
	for _, head := range heads {
		l.setFlying(head.Flight, false)
	}
}

// Unseal forgets a Flight, and keeps its members.
func (l *Ledger) Unseal(f *Flight) {
	l.setFlying(f, false)
	l.dissolve(f.Batch)
	delete(l.Flights, f.ID)
	for _, member := range f.Members {
		member.Flight = nil
	}
}

// dissolve ends a batch, whose id may not be used for another body.
func (l *Ledger) dissolve(batch wire.ID) {
	if batch == (wire.ID{}) {
		return
	}
	for _, f := range l.Batches[batch] {
		f.Batch = wire.ID{}
	}
	delete(l.Batches, batch)
}
