//go:build js && wasm

// Package leader elects one tab through Web Locks.
package leader

import (
	"syscall/js"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
)

// refusalDelay spaces out requests that the browser refuses outright.
const refusalDelay = time.Second

// A Lock implements outbox.Lock.
type Lock struct {
	manager js.Value
	name    string
}

// New returns the lock of a name. It reports false where there are no Web
// Locks, as on a page that is served over plain HTTP.
func New(name string) (*Lock, bool) {
	navigator := js.Global().Get("navigator")
	if !navigator.Truthy() || !navigator.Get("locks").Truthy() {
		return nil, false
	}
	return &Lock{navigator.Get("locks"), name}, true
}

// Request implements outbox.Lock.
func (l *Lock) Request(steal bool, changed func(held bool)) (release func()) {
	var letGo js.Value
	executor := js.FuncOf(func(_ js.Value, args []js.Value) any {
		letGo = args[0]
		return nil
	})
	holding := js.Global().Get("Promise").New(executor)
	executor.Release()

	released := false
	granted := js.FuncOf(func(js.Value, []js.Value) any {
		if !released {
			changed(true)
		}
		return holding
	})
	// The spec allows a signal or a steal, not both.
	waiting := js.Global().Get("AbortController").New()
	options := map[string]any{"signal": waiting.Get("signal")}
	if steal {
		options = map[string]any{"steal": true}
	}
	jscall.Then(l.manager.Call("request", l.name, options, granted), func(_ js.Value, err *jscall.Error) {
		granted.Release()
		switch {
		case released || err == nil:
		case err.Name == "AbortError": // stolen
			changed(false)
		default:
			time.AfterFunc(refusalDelay, func() { changed(false) })
		}
	})
	return func() {
		released = true
		waiting.Call("abort")
		letGo.Invoke()
	}
}
