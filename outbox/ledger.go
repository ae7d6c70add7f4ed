package outbox

import (
	"slices"
)

// A ledger is what the log adds up to, apart from the Replica. It depends on
// the log alone, so it is the same in every tab that has read as far.
type ledger struct {
	globals
	entries  map[ID]*entry
	flights  map[ID]*flight
	batches  map[ID][]*flight
	receipts map[ID]*Failure
	aliases  aliasTable
	index    index
	// Mentions and collections are indexed only once a delete, an action, a failure or an alias asks for them.
	mentionsIndexed bool

	queued, flying, failed int // Entries; queued includes flying
	barriers               int // queued Entries for which isBarrier holds
	weight                 int
	format                 uint64 // the latest in the log
	recent                 recentDeliveries
	values                 Values
	observer               observer
}

type globals struct {
	term          uint64
	leader        ID
	leaderVersion uint64
	version       uint64
	lastOrder     uint64
	damagedAt     uint64 // the Seq at which a damaged record was last reported
	blocked       Blocked
	paused        bool // the leader sends only probes, because of an outage
}

// An observer is told of changes as they are applied. It must not make any.
type observer interface {
	// joined and left are told when an Entry enters or leaves its queues.
	joined(e *entry)
	left(e *entry)
	// steppedAside is told when a queued Entry stops holding up some of those behind it.
	steppedAside(e *entry)
	// reopened is told when a queued Entry's Flight is unsealed.
	reopened(e *entry)
	// altered is told of any other change to an Entry.
	altered(e *entry)
	// moved is told when keys in a queued Entry change, with its Writes as shown before.
	moved(e *entry, before []Write)
	// settled is told when an Entry is delivered, with no Failure, or fails.
	settled(e *entry, failure *Failure)
	delivered(f *flight, r *result, h *header)
	aliased(aliases []Alias)
}

func newLedger(observer observer, values Values) *ledger {
	return &ledger{
		entries:  map[ID]*entry{},
		flights:  map[ID]*flight{},
		batches:  map[ID][]*flight{},
		receipts: map[ID]*Failure{},
		index:    index{},
		values:   values,
		observer: observer,
	}
}

// ledBy tells whether a record comes from the leader of the current term.
func (l *ledger) ledBy(h *header) bool {
	return h.term != 0 && h.term == l.term && h.writer == l.leader
}

func (l *ledger) sorted() []*entry { return l.sortedWhere(func(*entry) bool { return true }) }

func (l *ledger) sortedWhere(wanted func(*entry) bool) []*entry {
	entries := make([]*entry, 0, len(l.entries))
	for _, e := range l.entries {
		if wanted(e) {
			entries = append(entries, e)
		}
	}
	return sortByOrder(entries)
}

func (l *ledger) add(e *entry) {
	l.entries[e.id] = e
	l.weight += e.weight()
}

func (l *ledger) link(e *entry) {
	e.queued = true
	l.queued++
	if e.isBarrier() {
		l.barriers++
	}
	l.slots(e, l.index.join)
	l.inheritOriginal(e)
	l.observer.joined(e)
}

func (l *ledger) unlink(e *entry) {
	l.slots(e, l.index.leave)
	e.queued = false
	l.queued--
	if e.isBarrier() {
		l.barriers--
	}
	l.handOriginalOn(e)
	if l.queued == 0 {
		l.mentionsIndexed = false
		l.blocked, l.paused = NotBlocked, false
	}
	l.observer.left(e)
}

// admit puts an Entry at the tail. basis is how far its writer had read.
func (l *ledger) admit(e *entry, basis uint64, h *header) {
	l.aliases.follow(e, h.values)
	l.lastOrder++
	e.order = l.lastOrder
	l.link(e)
	if insert := l.failedInsertBehind(e, basis); insert != nil {
		l.fail(h, casualty{e, dependencyFailure, insert})
	}
}

// remove forgets an Entry, whatever its state.
func (l *ledger) remove(e *entry) {
	if e.flight != nil {
		l.unseal(e.flight)
	}
	if e.queued {
		l.unlink(e)
	} else {
		l.clearFailure(e)
	}
	delete(l.entries, e.id)
	l.weight -= e.weight()
	l.observer.altered(e)
}

func (l *ledger) setFlying(f *flight, flying bool) {
	if f.flying == flying {
		return
	}
	f.flying = flying
	if flying {
		l.flying += len(f.members)
	} else {
		l.flying -= len(f.members)
	}
	for _, member := range f.members {
		l.observer.altered(member)
	}
}

// groundAll ends the term's Flights. They stay sealed for the next leader.
func (l *ledger) groundAll() {
	var heads []*entry
	l.paused = false
	for _, f := range l.flights {
		f.unknown = true // a sealed Flight may leave before its launch is stored
		if f.flying {
			heads = append(heads, f.head())
		}
	}
	slices.SortFunc(heads, byOrder)
	for _, head := range heads {
		l.setFlying(head.flight, false)
	}
}

func (l *ledger) unseal(f *flight) {
	l.setFlying(f, false)
	l.dissolve(f.batch)
	delete(l.flights, f.id)
	for _, member := range f.members {
		member.flight = nil
	}
}

// dissolve ends a batch, whose id may not be used for another body.
func (l *ledger) dissolve(batch ID) {
	if batch == (ID{}) {
		return
	}
	for _, f := range l.batches[batch] {
		f.batch = ID{}
	}
	delete(l.batches, batch)
}
