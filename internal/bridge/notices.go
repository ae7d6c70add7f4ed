package bridge

import "github.com/wasm-outbox/wasm-outbox/outbox"

// notices is read by js/engine/notices.ts.
func (w *writer) notices(n *outbox.Notices) {
	w.flag("unauthorized", n.Unauthorized)
	w.list("failed", len(n.Failed), func(i int) {
		w.object("", func() {
			w.string("flight", n.Failed[i].Flight.String())
			w.object("entry", func() { w.entry(&n.Failed[i].Entry) })
		})
	})
	w.list("touched", len(n.Touched), func(i int) { w.object("", func() { w.rowID(n.Touched[i]) }) })
	w.list("described", len(n.Described), func(i int) { w.object("", func() { w.entry(&n.Described[i]) }) })
}
