package replica

import "slices"

// A PartRows says how many of a Part's values, from the first on, are rows.
type PartRows struct {
	Name string
	Rows int
}

// An Outline tells how to get a copy's rows without decoding its Parts: take each key's last row in them, but for the Exceptions.
type Outline struct {
	Parts []PartRows
	// Exceptions are the rows that are gone, or have deliveries on top.
	Exceptions Rows

	copy *Copy
}

// Outline returns nil unless this handle has all that is stored, and there are at most so many Exceptions.
func (c *Copy) Outline(limit int) *Outline {
	r, l := c.replica, c.listing()
	if l == nil || l.format1 != nil || !r.mayStore() || !slices.Equal(c.parts, l.parts) {
		return nil
	}
	deliveries := r.Deliveries.Of(c.Collection).After(c.storedAsOf)
	if len(deliveries) > limit {
		return nil
	}
	o := &Outline{copy: c, Exceptions: c.stored.withDeliveries(deliveries, c.Query, r.Values)}
	for _, row := range c.stored.List {
		isPlain := row.Row != nil && len(row.Delivered) == 0
		if !isPlain && !isCursor(row) && o.Exceptions.Get(row.Key) == nil {
			o.Exceptions.add(row)
		}
		if len(o.Exceptions.List) > limit {
			return nil
		}
	}
	for _, p := range l.parts {
		o.Parts = append(o.Parts, PartRows{p.name, p.sourceRows})
	}
	return o
}

// Except makes a key one of the Exceptions.
func (o *Outline) Except(key string) {
	if o.Exceptions.Get(key) == nil {
		o.Exceptions.add(o.copy.stored.getOrGone(key))
	}
}
