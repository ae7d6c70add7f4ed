package replica

import (
	"slices"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const (
	// A copy is written anew once it has more Parts than these allow, since each costs a read at every start.
	leastParts  = 32
	rowsPerPart = 100
	// archivesBeforeRenewal is how many Parts of deliveries a copy takes before its source is asked for an offer.
	archivesBeforeRenewal = 16
)

// An offer is what a source wants stored.
type offer struct {
	to    *Copy
	rows  []*Row
	whole bool
	asOf  uint64
}

// A offerQueue holds offers until a read that began after them: had another user signed in, they could be that user's.
type offerQueue struct{ unchecked, checking, checked []offer }

// Offer asks for rows to be stored, as of every delivery so far. They are all there are if whole is set, as it must be the first time.
func (c *Copy) Offer(rows []*Row, whole bool) {
	r := c.replica
	c.outdated = false
	if !r.InMemory && r.Version >= r.Ledger.Version {
		r.offers.unchecked = append(r.offers.unchecked, offer{c, rows, whole, r.Deliveries.Of(c.Collection).Last})
	}
}

// WantsOffer tells whether to Offer again although the source has said nothing new.
func (c *Copy) WantsOffer() bool { return c.outdated }

// IsOvergrown tells whether the copy is mostly deliveries, which an offer would fold into its rows.
func (c *Copy) IsOvergrown() bool {
	l := c.listing()
	return l != nil && l.archives() > archivesBeforeRenewal
}

// ReadBegan and ReadEnded frame each read of the log.
func (r *Replica) ReadBegan() {
	q := &r.offers
	q.checking, q.unchecked = append(q.checking, q.unchecked...), nil
}

func (r *Replica) ReadEnded(otherUser bool) {
	q := &r.offers
	if otherUser {
		q.unchecked = nil
	} else {
		q.checked = append(q.checked, q.checking...)
	}
	q.checking = nil
}

// WantsRead tells whether offers wait for a read of the log.
func (r *Replica) WantsRead() bool { return len(r.offers.unchecked)+len(r.offers.checking) > 0 }

// HasUnstored tells whether rows wait for a commit.
func (r *Replica) HasUnstored() bool {
	return r.WantsRead() || len(r.offers.checked) > 0 || slices.ContainsFunc(r.copies, func(c *Copy) bool { return c.due })
}

// GiveUp stops trying to store what has been offered. It goes with each source's next offer.
func (r *Replica) GiveUp() {
	r.takeOffers()
	r.chores = nil
	for _, c := range r.copies {
		c.due = false
	}
}

// DropUnstored forgets what has been offered. No handle may be offered more.
func (r *Replica) DropUnstored() {
	r.offers = offerQueue{}
	r.GiveUp()
}

func (r *Replica) takeOffers() {
	for _, o := range r.offers.checked {
		o.to.take(o)
		r.attend(o.to)
	}
	r.offers.checked = nil
	r.copies = slices.DeleteFunc(r.copies, func(c *Copy) bool { return !c.loading && !c.due })
}

func (c *Copy) take(o offer) {
	c.offered, c.due, c.asOf = true, true, o.asOf
	if o.whole {
		c.takeWhole(o.rows)
		return
	}
	for _, row := range o.rows {
		c.pending.Put(row)
	}
}

// takeWhole passes over the rows that are as they were loaded, which after a start is most of them.
func (c *Copy) takeWhole(rows []*Row) {
	isStoredAt := func(at int) bool { return at < min(len(rows), len(c.stored.List)) && rows[at] == c.stored.List[at] }
	c.pending = Rows{List: make([]*Row, 0, max(len(rows)-len(c.stored.List), 0))}
	for at, row := range rows {
		if !isStoredAt(at) {
			c.pending.add(row)
		}
	}
	for at, row := range c.stored.List {
		if !isStoredAt(at) && !row.IsEmpty() && c.pending.Get(row.Key) == nil {
			c.pending.add(Gone(row.Key))
		}
	}
}

// Take returns the next commit, if there is one. Call it only while NextRead has nothing.
func (r *Replica) Take() (ops []wire.Operation, parts []wire.Part) {
	r.takeOffers()
	ops, r.chores = r.chores, nil
	for _, c := range r.copies {
		if !c.due || len(c.unread()) > 0 {
			continue
		}
		op, rows := c.nextSave()
		if op == nil {
			c.due = false
			continue
		}
		for first := 0; first == 0 || first < len(rows); first += wire.PageSize {
			p := newPart(op.asOf, rows[first:min(len(rows), first+wire.PageSize)])
			op.parts = append(op.parts, partName{name: r.newName(), size: p.size(), sourceRows: p.sourceRows(), amends: op.after != ""})
			parts = append(parts, wire.PackPart(op.parts[len(op.parts)-1].name, p.code))
		}
		ops = append(ops, op)
	}
	return ops, parts
}

func (r *Replica) newName() string {
	r.named++
	return r.TabID.String() + "-" + strconv.Itoa(r.named)
}

// nextSave returns nil if there is nothing that could be saved.
func (c *Copy) nextSave() (*save, []*Row) {
	r, l := c.replica, c.listing()
	if !r.mayStore() {
		return nil, nil
	}
	if known := r.catalog.find(c.ID); c.asOf < r.Deliveries.Of(c.Collection).Horizon || known != nil && c.asOf < known.asOf {
		c.outdated = true
		return nil, nil
	}
	c.dropUnchanged()
	dropsFiles := c.dropsStoredFiles()
	op := &save{ID: c.ID, asOf: c.asOf, freesFiles: dropsFiles || c.dropsDeliveredFiles(c.storedAsOf), from: c}
	switch {
	case l == nil || l.format1 != nil || c.IsOvergrown() || dropsFiles:
	case len(c.pending.List) == 0 && (c.asOf == l.asOf || c.Subset != ""):
		r.noteUse(c.ID)
		return nil, nil
	case !c.isBloated():
		op.after = l.lastPart()
		return op, c.pending.List
	}
	return op, c.wanted()
}

func (c *Copy) isBloated() bool {
	written, live := 0, c.stored.weight
	for _, p := range c.parts {
		written += p.size
	}
	for _, row := range c.pending.List {
		written += max(row.weight(), 1)
		live += row.weight() - c.stored.getOrGone(row.Key).weight()
	}
	return written > 2*live || len(c.parts) >= max(leastParts, live/rowsPerPart)
}

// wanted returns stored with pending on top.
func (c *Copy) wanted() []*Row {
	rows := slices.DeleteFunc(slices.Clone(c.stored.List), func(row *Row) bool { return c.pending.Get(row.Key) != nil })
	return slices.DeleteFunc(append(rows, c.pending.List...), (*Row).IsEmpty)
}

// dropUnchanged leaves in pending only what differs from the store.
func (c *Copy) dropUnchanged() {
	if len(c.stored.List) == 0 {
		c.pending = Rows{List: slices.DeleteFunc(c.pending.List, (*Row).IsEmpty)}
		return
	}
	var changed Rows
	var alike []*Row
	var ours, theirs []wire.Value
	for _, row := range c.pending.List {
		switch stored := c.stored.Get(row.Key); {
		case stored == row, row.IsEmpty() && (stored == nil || stored.IsEmpty()):
		case stored != nil && slices.EqualFunc(stored.Delivered, row.Delivered, isSameDelivery):
			alike, ours, theirs = append(alike, row), append(ours, row.Row), append(theirs, stored.Row)
		default:
			changed.add(row)
		}
	}
	if alike != nil {
		for i, same := range c.replica.Values.Same(ours, theirs) {
			if same {
				c.stored.Put(alike[i]) // so that the two are not compared again
			} else {
				changed.add(alike[i])
			}
		}
	}
	c.pending = changed
}

func isSameDelivery(a, b *delivered.Delivery) bool { return a.Seq == b.Seq }

// saved follows this handle's own save.
func (c *Copy) saved(l *listing) {
	if len(c.parts) == 0 || c.parts[0] != l.parts[0] {
		wanted := c.wanted()
		c.stored, c.pending = Rows{}, Rows{}
		c.stored.add(wanted...)
	}
	for _, row := range c.pending.List {
		c.stored.Put(row)
	}
	c.parts, c.storedAsOf = slices.Clone(l.parts), l.asOf
	c.pending, c.due, c.failures = Rows{}, false, 0
}
