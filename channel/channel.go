//go:build js && wasm

// Package channel rings the Doorbell over a BroadcastChannel.
package channel

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
)

// A Doorbell implements outbox.Doorbell. Its channel is open only while it
// listens, because a message would evict a page from the back/forward cache.
// A message is only a hint, so one that cannot be sent is dropped.
type Doorbell struct {
	name string
	open js.Value
}

// New returns the Doorbell of a name.
func New(name string) *Doorbell { return &Doorbell{name: name} }

func (d *Doorbell) connect() js.Value { return js.Global().Get("BroadcastChannel").New(d.name) }

// Listen implements outbox.Doorbell.
func (d *Doorbell) Listen(heard func(message []byte)) (stop func()) {
	listener := js.FuncOf(func(_ js.Value, args []js.Value) any {
		heard(jscall.ToBytes(args[0].Get("data")))
		return nil
	})
	_ = jscall.Try(func() {
		d.open = d.connect()
		d.open.Set("onmessage", listener)
	})
	return func() {
		_ = jscall.Try(func() {
			d.open.Set("onmessage", nil)
			d.open.Call("close")
		})
		d.open = js.Undefined()
		listener.Release()
	}
}

// Ring implements outbox.Doorbell.
func (d *Doorbell) Ring(message []byte) {
	_ = jscall.Try(func() {
		channel := d.open
		if !channel.Truthy() {
			channel = d.connect()
			defer channel.Call("close")
		}
		channel.Call("postMessage", jscall.FromBytes(message))
	})
}
