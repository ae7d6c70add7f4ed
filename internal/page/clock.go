//go:build js && wasm

package page

import (
	"syscall/js"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Clock is the system's, except that it yields through a message: a hidden tab's
// timers can take a minute.
type Clock struct{ outbox.SystemClock }

// After implements [outbox.Clock].
func (c Clock) After(delay time.Duration, call func()) (stop func()) {
	if delay > 0 {
		return c.SystemClock.After(delay, call)
	}
	stopped := false
	channel := js.Global().Get("MessageChannel").New()
	var listener js.Func
	listener = js.FuncOf(func(js.Value, []js.Value) any {
		listener.Release()
		if channel.Get("port1").Call("close"); !stopped {
			call()
		}
		return nil
	})
	channel.Get("port1").Set("onmessage", listener)
	channel.Get("port2").Call("postMessage", nil)
	return func() { stopped = true }
}
