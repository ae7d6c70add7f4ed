package source

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A source may show a temp-id insert's row, under the server's key, before the reply has said
// that the two are one. That row is the insert's twin, and is hidden for as long as the insert shows.

type twins struct {
	hidden  []*row
	adopted []*row // stored rows that have just been loaded
	// changes counts those of View.added. With the inserts, it makes up the sum of what was last compared.
	changes, compared uint64
}

// An insert has a temp id for which the server's key is awaited.
type insert struct {
	key         string
	sealedAt    uint64
	value       func() wire.Value
	placeholder *row // once it is delivered
}

func (v *View) findTwins(leads bool) {
	t := &v.twins
	v.dropAliasedPlaceholders()
	if len(v.added.rows)+len(t.hidden)+len(t.adopted) == 0 {
		return
	}
	inserts := v.awaitedInserts(leads)
	v.keepCandidates(inserts)
	sum := uint64(model.HashSeed) + t.changes
	for _, in := range inserts {
		sum = model.Hash(sum+in.sealedAt, in.key)
		if in.placeholder != nil && !v.isWritten(in.key) {
			sum++
		}
	}
	if sum == t.compared {
		return
	}
	t.compared = sum
	for _, r := range t.hidden {
		r.isTwin = false
		v.Changed(v, r.Key)
	}
	t.hidden = nil
	if len(inserts) > 0 && len(v.added.rows) > 0 {
		v.match(inserts)
	}
}

func (v *View) isWritten(key string) bool {
	return v.Ledger.IsWritten(model.RowID{Collection: v.Collection, Key: key})
}

// isOurs tells whether this device has written to a row under that very key. To hide it would hide the write.
func (v *View) isOurs(key string) bool {
	return v.isWritten(key) || len(v.table.ToRowAfter(key, 0)) > 0
}

// dropAliasedPlaceholders follows a search that has found a row's key in the source.
func (v *View) dropAliasedPlaceholders() {
	v.placeholders.keep(func(r *row) bool {
		if r.Delivered.Placeholder() != nil && v.Ledger.IsAliased(r.Key) {
			v.setDeliveries(r, nil)
		}
		return r.Delivered.Placeholder() != nil
	})
}

func (v *View) awaitedInserts(leads bool) (inserts []insert) {
	for _, r := range v.placeholders.rows {
		inserts = append(inserts, insert{r.Key, r.Delivered[0].SealedAt, func() wire.Value { return v.confirmed(r) }, r})
	}
	heads := v.Ledger.SealedHeads()
	// The source can be quicker than the news that the leader has sealed the next one.
	if next := v.Ledger.First(slot.Numbered(v.Collection)); next != nil && next.Flight == nil && !leads && v.run.announced {
		heads = append(heads, next)
	}
	for _, e := range heads {
		for _, write := range e.Shown {
			if write.Collection != v.Collection || write.Op != fold.Insert || write.Hidden || !model.IsTemp(write.Key) {
				continue
			}
			in := insert{key: write.Key, sealedAt: unstamped, value: func() wire.Value { return write.Value }}
			if f := e.Flight; f != nil {
				in.sealedAt = f.SealedAt
			}
			if f := e.Flight; f != nil && !e.IsAction() {
				in.value = func() wire.Value { return f.Write(v.Values).Value }
			}
			inserts = append(inserts, in)
		}
	}
	return inserts
}

// keepCandidates leaves in added the rows that may have appeared after the server had one of the inserts.
func (v *View) keepCandidates(inserts []insert) {
	firstSeal := uint64(unstamped)
	for _, in := range inserts {
		firstSeal = min(firstSeal, in.sealedAt)
	}
	// When a stored row appeared is not known. A delivered insert has been matched before it was stored.
	if slices.ContainsFunc(inserts, func(in insert) bool { return in.placeholder == nil && in.sealedAt != unstamped }) {
		for _, r := range v.twins.adopted {
			r.addedAt = v.stamps.now()
			v.added.add(r)
			v.twins.changes++
		}
	}
	v.twins.adopted = nil
	v.added.keep(func(r *row) bool {
		stays := r.base() != nil && r.addedAt.isAfter(firstSeal) && (len(inserts) == 0 || !v.isOurs(r.Key))
		if !stays {
			v.twins.changes++
		}
		return stays
	})
}

func (v *View) match(inserts []insert) {
	candidates := slices.Clone(v.added.rows)
	inserted, shown := make([]wire.Value, len(inserts)), make([]wire.Value, len(candidates))
	for i, in := range inserts {
		inserted[i] = in.value()
	}
	for i, r := range candidates {
		shown[i] = r.base()
	}
	var unmatched []insert
	for i, at := range v.Fields.Match(inserted, shown) {
		if at < 0 {
			unmatched = append(unmatched, inserts[i])
			continue
		}
		v.pair(inserts[i], candidates[at])
		candidates[at] = nil
	}
	if v.CatchesUp {
		return
	}
	// No list will retire a placeholder whose fields the server has changed, so any new row does.
	for _, in := range unmatched {
		at := slices.IndexFunc(candidates, func(r *row) bool { return r != nil && r.fromSource && r.addedAt.isAfter(in.sealedAt) })
		if at >= 0 && in.placeholder != nil && !v.isWritten(in.key) {
			v.pair(in, candidates[at])
			candidates[at] = nil
		}
	}
}

// pair hides the twin while unsent writes need the temp row, and otherwise drops that.
func (v *View) pair(in insert, twin *row) {
	if v.IsUnsaved(model.RowID{Collection: v.Collection, Key: twin.Key}) {
		return
	}
	if in.placeholder == nil || v.isWritten(in.key) {
		twin.isTwin = true
		v.twins.hidden = append(v.twins.hidden, twin)
		v.Changed(v, twin.Key)
		return
	}
	twin.addedAt = nil // it can be no other insert's
	v.setDeliveries(in.placeholder, nil)
	v.mustSave = true
}
