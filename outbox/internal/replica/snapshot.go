package replica

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/delivered"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// includedThrough returns the Seq up to which each copy of a collection has its deliveries.
// With no copy they are kept for the first one, unless they are too many.
func (r *Replica) includedThrough(table *delivered.Table) uint64 {
	through, found := table.Last, false
	for _, l := range r.catalog.listings {
		if l.Collection == table.Collection && r.canUse(l) {
			through, found = min(through, l.asOf), true
		}
	}
	if all := table.After(0); !found && len(all) <= delivered.Limit {
		return table.Horizon
	} else if !found {
		return all[len(all)-delivered.Limit-1].Seq
	}
	return through
}

// Trim frees the memory of deliveries that no copy needs. Each source must have seen them.
func (r *Replica) Trim() {
	for _, table := range r.Deliveries.All {
		if table.Len() > 2*delivered.Limit && len(table.After(r.includedThrough(table))) < table.Len()/2 {
			table.Forget(r.includedThrough(table))
		}
	}
}

// TakeFreed returns how many of the snapshot's deliveries have gone into the copies since its last call.
func (r *Replica) TakeFreed() int {
	if r.saves == 0 || r.inSnapshot == 0 {
		return 0
	}
	needed := 0
	for _, table := range r.Deliveries.All {
		needed += len(table.After(r.includedThrough(table)))
	}
	freed := max(r.inSnapshot-needed, 0)
	r.saves, r.inSnapshot = 0, r.inSnapshot-freed
	return freed
}

// PrepareSnapshot returns a commit that should come before a snapshot, if there is one.
func (r *Replica) PrepareSnapshot() (ops []wire.Operation, parts []wire.Part) {
	if r.convertFormat1() {
		return r.Take()
	}
	for _, table := range r.Deliveries.All {
		after := r.includedThrough(table)
		lacking := table.After(after)
		if len(lacking) <= delivered.Limit {
			continue
		}
		op := &archive{collection: table.Collection, after: after, asOf: table.Last}
		for len(lacking) > 0 {
			// The deliveries of one commit stay together, since a copy's asOf is a Seq.
			size := min(len(lacking), wire.PageSize)
			for size < len(lacking) && lacking[size].Seq == lacking[size-1].Seq {
				size++
			}
			p := part{asOf: lacking[size-1].Seq, deliveries: lacking[:size]}
			op.parts = append(op.parts, partName{name: r.newName(), size: size, archive: true, amends: true})
			parts = append(parts, wire.PackPart(op.parts[len(op.parts)-1].name, p.code))
			lacking = lacking[size:]
		}
		ops = append(ops, op)
	}
	return ops, parts
}

// Horizons returns what every snapshot must hold, so that a tab which slept can tell that it has missed deliveries.
func (r *Replica) Horizons() (ops []wire.Operation) {
	for _, table := range r.Deliveries.All {
		if table.Last > 0 {
			ops = append(ops, &restoreHorizon{table.Collection, table.Last})
		}
	}
	return ops
}

type restoreHorizon struct {
	collection string
	last       uint64
}

func (op *restoreHorizon) Code(c *wire.Codec) {
	c.String(&op.collection)
	c.Uint(&op.last)
}

func (op *restoreHorizon) applyTo(r *Replica, _ *wire.Header) {
	r.Deliveries.Of(op.collection).Restore(op.last, nil)
}

// Snapshot returns a page for each collection: its copies, and the deliveries that some of them lack.
func (r *Replica) Snapshot() (ops []wire.Operation) {
	r.inSnapshot = 0
	for _, l := range r.catalog.listings {
		r.Deliveries.Of(l.Collection)
	}
	for _, table := range r.Deliveries.All {
		through := r.includedThrough(table)
		op := &restoreCopies{collection: table.Collection, horizon: table.HorizonAfter(through), deliveries: table.After(through)}
		for _, l := range r.catalog.of(table.Collection) {
			if l.format1 == nil {
				op.copies = append(op.copies, *l)
			}
		}
		r.inSnapshot += len(op.deliveries)
		if len(op.copies)+len(op.deliveries) > 0 {
			ops = append(ops, op)
		}
	}
	return ops
}

type restoreCopies struct {
	collection string
	horizon    uint64
	deliveries []*delivered.Delivery
	copies     []listing
}

func (op *restoreCopies) Code(c *wire.Codec) {
	c.String(&op.collection)
	c.Uint(&op.horizon)
	delivered.Code(c, &op.deliveries)
	for i := range wire.Sized(c, &op.copies) {
		l := &op.copies[i]
		l.code(c)
		c.Uint(&l.version)
		c.Uint(&l.asOf)
		codePartNames(c, &l.parts)
		c.Broken = c.Broken || len(l.parts) == 0
	}
}

func (op *restoreCopies) applyTo(r *Replica, h *wire.Header) {
	for i := range op.copies {
		r.catalog.use(&op.copies[i])
	}
	r.inSnapshot += len(op.deliveries)
	if h.Version == r.Version && !r.InMemory {
		r.Deliveries.Of(op.collection).Restore(op.horizon, op.deliveries)
	}
}
