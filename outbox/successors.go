package outbox

import (
	"slices"
)

// launchSuccessors launches what waits only for Flights that the same commit settles,
// which saves a commit for each link of a chain. A launch that proves wrong is skipped when applied.
func (d *drainer) launchSuccessors(p *plan) {
	if !d.flowsFreely() || d.room() == 0 {
		return
	}
	t := d.tab
	var settled caravan
	var successors []*entry
	for _, member := range d.deliveredBy(p.first) {
		settled.add(member)
		successors = append(successors, member.parked...)
		t.ledger.index.after(member.lane(), member.order, func(next place) bool {
			if next.entry.flight == nil { // in a Fold it is mostly the next member
				successors = append(successors, next.entry)
			}
			return false
		})
	}
	slices.SortFunc(successors, byOrder)
	for _, e := range slices.Compact(successors) {
		// An update or a delete is sealed with its row as confirmed, which may be about to change.
		if d.room() == 0 || !e.queued || e.flight != nil || e.awaitsSecondTry() || e.isEdit() {
			continue
		}
		handler, _ := handlerFor(t.handlers, e)
		if handler.BatchSize > 0 || !canSend(t.handlers, t.config.Version, e) || t.ledger.blocker(e, settled.has) != nil {
			continue
		}
		s, _, sends := d.sealRun(e, handler, &settled)
		for _, id := range s.members {
			settled.remove(t.ledger.entries[id]) // what waits for these waits for their reply
		}
		if sends {
			op := &launch{seals: []seal{s}}
			d.take(op)
			p.departures = append(p.departures, departure{op: op, heads: []*entry{e}})
		}
	}
}

// deliveredBy returns the Entries that operations are about to settle as delivered.
func (d *drainer) deliveredBy(ops []operation) (entries []*entry) {
	for _, op := range ops {
		if end, isSettle := op.(*settle); isSettle {
			for _, r := range end.results {
				if f := d.tab.ledger.flights[r.flight]; f != nil && r.verdict == verdictDelivered {
					entries = append(entries, f.members...)
				}
			}
		}
	}
	return entries
}
