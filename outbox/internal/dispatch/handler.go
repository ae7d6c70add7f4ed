package dispatch

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
)

// A Handler says what this tab can send for a collection, or for an action.
type Handler struct {
	Collection, Action     string
	Insert, Update, Delete bool
	// BatchSize, if set, sends any write of the collection in batches.
	BatchSize int
	// Checks says that the collection's Checks are answered.
	Checks bool
}

func handlerName(e *ledger.Entry) (collection, action string) {
	if e.IsAction() {
		return "", e.Action
	}
	return e.Writes[0].Collection, ""
}

func handlerFor(handlers []Handler, e *ledger.Entry) (handler Handler, found bool) {
	collection, action := handlerName(e)
	for _, h := range handlers {
		if h.Collection == collection && h.Action == action {
			return h, true
		}
	}
	return Handler{}, false
}

func (h Handler) takes(op fold.Op) bool {
	return h.BatchSize > 0 || [...]bool{true, h.Insert, h.Update, h.Delete}[op]
}

// CanSend tells whether a tab can fly an Entry, or the Flight that it heads.
func CanSend(handlers []Handler, version uint64, e *ledger.Entry) bool {
	members := []*ledger.Entry{e}
	if e.Flight != nil {
		members = e.Flight.Members
	}
	handler, found := handlerFor(handlers, e)
	if !found || slices.ContainsFunc(members, func(member *ledger.Entry) bool { return member.Version != version }) {
		return false
	}
	if e.Flight != nil {
		return handler.takes(e.Flight.Op())
	}
	return e.IsAction() || handler.takes(e.Writes[0].Op)
}
