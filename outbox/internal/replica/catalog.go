package replica

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

const (
	// A collection keeps copyLimit copies. Only the use of one in the older half
	// is worth a commit, so those that stay are at least the half used last.
	copyLimit = 400
	// archiveLimit is how many Parts of deliveries a copy takes while no source renews it.
	archiveLimit = 100
)

// An ID names a copy.
type ID struct {
	Collection string
	// Query is empty for a source that has no query key.
	Query string
	// Subset is empty for a source that gives all its rows.
	Subset string
}

func (id *ID) code(c *wire.Codec) {
	c.String(&id.Collection)
	c.String(&id.Query)
	c.String(&id.Subset)
}

type partName struct {
	name       string
	size       int
	sourceRows int // see [part.sourceRows]
	archive    bool
	// amends says that it may replace rows of the Parts before it.
	amends bool
}

func codePartNames(c *wire.Codec, parts *[]partName) {
	for i := range wire.Sized(c, parts) {
		p := &(*parts)[i]
		c.String(&p.name)
		c.Int(&p.size)
		c.Int(&p.sourceRows)
		c.Flags(&p.archive, &p.amends)
	}
}

// A listing says what a copy is made of.
type listing struct {
	ID
	version uint64 // the data version of its rows
	asOf    uint64 // it has each delivery up to this Seq
	parts   []partName
	format1 *format1Copy // stands in for parts, until they are written
}

func (l *listing) lastPart() string {
	if len(l.parts) == 0 {
		return ""
	}
	return l.parts[len(l.parts)-1].name
}

func (l *listing) archives() (count int) {
	for _, p := range l.parts {
		if p.archive {
			count++
		}
	}
	return count
}

// A catalog lists the stored copies, the one used last at the end.
type catalog struct {
	listings []*listing
	garbage  []string // Parts that no copy needs
}

func (c *catalog) find(id ID) *listing {
	for _, l := range slices.Backward(c.listings) {
		if l.ID == id {
			return l
		}
	}
	return nil
}

// of returns a collection's copies.
func (c *catalog) of(collection string) []*listing {
	return slices.DeleteFunc(slices.Clone(c.listings), func(l *listing) bool { return l.Collection != collection })
}

func (c *catalog) use(l *listing) {
	c.listings = append(slices.DeleteFunc(c.listings, func(other *listing) bool { return other == l }), l)
}

// drop removes copies, and notes the Parts that only they had.
func (c *catalog) drop(unwanted func(*listing) bool) {
	var parts []partName
	c.listings = slices.DeleteFunc(c.listings, func(l *listing) bool {
		if !unwanted(l) {
			return false
		}
		parts = append(parts, l.parts...)
		return true
	})
	c.discard(parts)
}

func (c *catalog) discard(parts []partName) {
	for _, p := range parts {
		shared := p.archive && slices.ContainsFunc(c.listings, func(l *listing) bool { return slices.Contains(l.parts, p) })
		if !shared {
			c.garbage = append(c.garbage, p.name)
		}
	}
}

// A save adds Parts to a copy, or replaces it.
type save struct {
	ID
	asOf uint64
	// after is the Part that these must follow. With none, they are the whole copy.
	after string
	parts []partName
	// freesFiles says that the copy has let go of a file, which the log may still hold.
	freesFiles bool

	from *Copy // in the tab that makes it
}

func (op *save) Code(c *wire.Codec) {
	op.code(c)
	c.Uint(&op.asOf)
	c.String(&op.after)
	codePartNames(c, &op.parts)
	c.Flags(&op.freesFiles)
	c.Broken = c.Broken || len(op.parts) == 0
}

// fits lets one tab at a time add to a copy, and none take it back to before a delivery.
func (op *save) fits(l *listing) bool {
	if l == nil {
		return op.after == ""
	}
	return op.asOf >= l.asOf && (op.after == "" || op.after == l.lastPart())
}

func (op *save) applyTo(r *Replica, h *wire.Header) {
	c := &r.catalog
	l := c.find(op.ID)
	if h.Version != r.Ledger.Version || !op.fits(l) {
		c.discard(op.parts)
		return
	}
	if op.after == "" {
		// A query's own copy also replaces one that was stored with no query key.
		c.drop(func(old *listing) bool { return old == l || op.Subset == "" && old.ID == ID{Collection: op.Collection} })
		l = &listing{ID: op.ID, version: h.Version}
	}
	l.asOf, l.parts = op.asOf, slices.Concat(l.parts, op.parts)
	c.use(l)
	r.saves++
	r.Deliveries.FreedFiles = r.Deliveries.FreedFiles || op.freesFiles
	if copies := c.of(op.Collection); len(copies) > copyLimit {
		c.drop(func(old *listing) bool { return old == copies[0] })
	}
	if op.from != nil {
		op.from.saved(l)
	}
}

// An archive adds deliveries to each copy of a collection that lacks them, so that the log can drop them.
type archive struct {
	collection  string
	after, asOf uint64 // the deliveries are those between these
	parts       []partName
}

func (op *archive) Code(c *wire.Codec) {
	c.String(&op.collection)
	c.Uint(&op.after)
	c.Uint(&op.asOf)
	codePartNames(c, &op.parts)
}

func (op *archive) applyTo(r *Replica, h *wire.Header) {
	c := &r.catalog
	copies := c.of(op.collection)
	for _, l := range copies {
		if l.version == h.Version && l.format1 == nil && op.after <= l.asOf && l.asOf < op.asOf {
			l.asOf, l.parts = op.asOf, slices.Concat(l.parts, op.parts)
		}
	}
	c.discard(op.parts)
	c.drop(func(l *listing) bool {
		return l.Collection == op.collection && l != copies[len(copies)-1] && l.archives() > archiveLimit
	})
}

// A touch says that a copy has been used.
type touch struct{ ID }

func (op *touch) Code(c *wire.Codec) { op.code(c) }

func (op *touch) applyTo(r *Replica, _ *wire.Header) {
	if l := r.catalog.find(op.ID); l != nil {
		r.catalog.use(l)
	}
}

// Evict says that the stored copies have been dropped.
type Evict struct{}

func (*Evict) Code(*wire.Codec) {}

func (*Evict) applyTo(r *Replica, h *wire.Header) {
	if h.Format == 1 {
		r.ForgetFormat1Cursors()
		return
	}
	r.catalog.drop(func(*listing) bool { return true })
}
