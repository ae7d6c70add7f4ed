package delivered

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Push is a change that a source made to one row of its own accord, at no known point among the deliveries.
type Push struct {
	// Op says whether the row appeared, changed or went. It is [fold.Nothing] once a delivery has accounted for that.
	Op fold.Op
	// Fields are those that changed, less the ones that only repeat a delivery.
	Fields  wire.Value
	Version string
}

// Absorb returns what is left of the Stack after a Push, and leaves in the Push what is left for later deliveries.
//
// A delivered field shows until the source changes that field. A change that repeats an
// earlier delivery's value is that one's echo, and leaves the later ones as they are.
func (s Stack) Absorb(p *Push, fields model.Fields) Stack {
	if p.Op == fold.Delete {
		return s.absorbDelete(p)
	}
	if p.Op == fold.Nothing {
		return s
	}
	isShown := func(d *Delivery) bool { return d.Op == fold.Insert && !d.IsNewerThan(p.Version) }
	if at := slices.IndexFunc(s, isShown); at >= 0 {
		p.Op, p.Fields = fold.Update, fields.Differing(p.Fields, s[at].Value)
		s = s[at+1:]
	} else if p.Op == fold.Insert && len(s) > 0 && s[0].Op == fold.Delete {
		s = s[1:] // someone has inserted the row again
	}
	s = slices.Clone(s)
	for i, d := range s {
		if d.Op == fold.Update && d.Value != nil && !d.IsNewerThan(p.Version) {
			rest := *d
			rest.Value = fields.Without(d.Value, p.Fields)
			p.Fields = fields.Differing(p.Fields, d.Value)
			s[i] = &rest
		}
	}
	return s
}

// absorbDelete drops the updates to the row that went, and one delete. A later insert makes another row.
func (s Stack) absorbDelete(p *Push) Stack {
	for i, d := range s {
		switch d.Op {
		case fold.Delete:
			p.Op = fold.Nothing
			return s[i+1:]
		case fold.Insert:
			p.Op = fold.Nothing
			return s[i:]
		}
	}
	return nil
}
