package replica

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const (
	// loadSlice is roughly how many rows are read in one call, and so in one task.
	loadSlice = 5000
	// readPatience is how often a Part may be found missing. Another tab may just have replaced it.
	readPatience = 3
)

// A Copy is one source's handle on a stored copy.
//
// Invariant: stored is what parts add up to. Once an offer has come, stored with pending on top is the source's rows as of asOf.
type Copy struct {
	ID
	replica *Replica

	parts      []partName
	stored     Rows
	storedAsOf uint64
	loading    bool
	failures   int
	unreadable string // the last Part of a stored copy that has been given up

	offered  bool
	pending  Rows
	asOf     uint64
	due      bool // pending is to be compared with the store, and saved
	outdated bool // an offer came too late to be saved
}

// Open returns a handle, and reads nothing.
func (r *Replica) Open(id ID) *Copy { return &Copy{ID: id, replica: r} }

// Load starts to read the copy.
func (c *Copy) Load() {
	c.loading = true
	c.replica.attend(c)
	c.replica.noteUse(c.ID)
}

// IsLoading tells whether Load has yet to end.
func (c *Copy) IsLoading() bool {
	c.loading = c.loading && len(c.unread()) > 0
	return c.loading
}

// Rows returns a loaded copy with every later delivery that a query shows laid over it. If none is found, it returns only those deliveries.
func (c *Copy) Rows(query string) (rows []*Row, found bool) {
	r, stored, asOf := c.replica, &Rows{}, uint64(0)
	if l := c.listing(); l != nil && l.format1 != nil {
		stored, asOf, found = &l.format1.rows, l.asOf, true
	} else if l != nil {
		stored, asOf, found = &c.stored, c.storedAsOf, true
	}
	changed := stored.withDeliveries(r.Deliveries.Of(c.Collection).After(asOf), query, r.Values)
	rows = make([]*Row, 0, len(stored.List)+len(changed.List))
	for _, row := range stored.List {
		if !row.IsEmpty() && changed.Get(row.Key) == nil {
			rows = append(rows, row)
		}
	}
	return append(rows, changed.List...), found
}

func (r *Replica) attend(c *Copy) {
	if !slices.Contains(r.copies, c) {
		r.copies = append(r.copies, c)
	}
}

func (r *Replica) noteUse(id ID) {
	copies := r.catalog.of(id.Collection)
	if at := slices.Index(copies, r.usable(id)); at >= 0 && at < len(copies)-copyLimit/2 && r.mayStore() {
		r.chores = append(r.chores, &touch{id})
	}
}

func (c *Copy) listing() *listing {
	if l := c.replica.usable(c.ID); l != nil && (l.format1 != nil || l.lastPart() != c.unreadable) {
		return l
	}
	return nil
}

// unread returns the Parts that stored lacks. It starts again if another tab has replaced the copy.
func (c *Copy) unread() []partName {
	l := c.listing()
	if l == nil {
		return nil
	}
	if n := len(c.parts); n > len(l.parts) || n > 0 && l.parts[n-1] != c.parts[n-1] {
		for _, row := range c.stored.List {
			c.keepWanted(row.Key)
		}
		c.parts, c.stored, c.storedAsOf = nil, Rows{}, 0
	}
	return l.parts[len(c.parts):]
}

// keepWanted comes before a stored row changes under a source that has its own.
func (c *Copy) keepWanted(key string) {
	if c.offered && c.pending.Get(key) == nil {
		c.pending.Put(c.stored.getOrGone(key))
	}
}

// A Read is the Parts that some copies wait for.
type Read struct {
	Names  []string
	copies []*Copy
	parts  []partName
}

// NextRead returns what to read next, if anything: for the copies that load, or else for those that save.
func (r *Replica) NextRead(forSaving bool) *Read {
	r.takeOffers()
	var read Read
	rows := 0
	for _, c := range r.copies {
		if rows >= loadSlice || !c.loading && (!forSaving || !c.due) {
			continue
		}
		for _, p := range c.unread() {
			if rows >= loadSlice {
				break
			}
			rows += p.size + 1
			read.Names, read.copies, read.parts = append(read.Names, p.name), append(read.copies, c), append(read.parts, p)
		}
	}
	if rows == 0 {
		return nil
	}
	return new(read)
}

// Finish takes the Parts, or nil if the store failed. It reports whether all were sound; if not, read the log before trying again.
func (read *Read) Finish(parts []wire.Part) (sound bool) {
	var failed *Copy
	for i, c := range read.copies {
		var p part
		switch {
		case c == failed:
		case i < len(parts) && wire.UnpackPart(parts[i], p.code) == nil:
			c.add(&p, read.parts[i])
		default:
			failed = c
			c.countFailure()
		}
	}
	return failed == nil
}

func (c *Copy) countFailure() {
	c.failures++
	if l := c.listing(); l != nil && c.failures >= readPatience {
		c.failures, c.unreadable = 0, l.lastPart()
	}
}

func (c *Copy) add(p *part, name partName) {
	rows := p.rows
	if name.archive {
		lacking := slices.DeleteFunc(p.deliveries, func(d *delivered.Delivery) bool { return d.Seq <= c.storedAsOf })
		rows = c.stored.withDeliveries(lacking, c.Query, c.replica.Values).List
	}
	for _, row := range rows {
		c.keepWanted(row.Key)
		if name.amends {
			c.stored.Put(row)
		} else {
			c.stored.add(row)
		}
	}
	c.parts, c.storedAsOf = append(c.parts, name), max(c.storedAsOf, p.asOf)
}
