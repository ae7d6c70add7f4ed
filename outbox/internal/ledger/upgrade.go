package ledger

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Upgrade raises the store's data version to its writer's, and deposes the leader.
type Upgrade struct{}

func (*Upgrade) Code(*wire.Codec) {}

func (*Upgrade) ApplyTo(l *Ledger, h *wire.Header) {
	if h.Version <= l.Version {
		return
	}
	if l.Version != 0 {
		l.Term++
		l.Leader = wire.ID{}
		l.groundAll()
	}
	l.Version = h.Version
	l.emit(Event{Kind: EventUpgraded})
}
