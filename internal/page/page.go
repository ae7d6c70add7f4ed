//go:build js && wasm

// Package page tells a Tab of the page's life cycle and connection.
package page

import (
	"syscall/js"

	"honnef.co/go/js/dom/v2"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
)

// A Listener is the part of outbox.Tab that the page talks to.
type Listener interface {
	SetOnline(online bool)
	SetHidden(hidden bool)
	Look()
	Suspend()
	Leave()
	Resume()
}

// Online returns the browser's claim, which is true where it makes none.
func Online() bool {
	navigator := js.Global().Get("navigator")
	return !navigator.Truthy() || !navigator.Get("onLine").Equal(js.ValueOf(false))
}

// Hidden tells whether nobody sees the page.
func Hidden() bool {
	document := js.Global().Get("document")
	return document.Truthy() && document.Get("hidden").Truthy()
}

// Watch passes events to whichever Listener is current; those of the
// connection only if connectivity is set. A worker has only those.
func Watch(current func() Listener, connectivity bool) (stop func()) {
	var stops []func()
	listen := func(target dom.EventTarget, event string, heard func(dom.Event)) {
		listener := target.AddEventListener(event, false, heard)
		stops = append(stops, func() { target.RemoveEventListener(event, false, listener) })
	}
	on := func(target dom.EventTarget, event string, act func(Listener)) {
		listen(target, event, func(dom.Event) { act(current()) })
	}
	window := dom.GetWindow()
	if connectivity && js.Global().Get("addEventListener").Truthy() {
		on(window, "online", func(l Listener) { l.SetOnline(true) })
		on(window, "offline", func(l Listener) { l.SetOnline(false) })
	}
	if js.Global().Get("document").Truthy() {
		// A page that was frozen may have missed the connection's events.
		wake := func(l Listener) {
			if l.Resume(); connectivity {
				l.SetOnline(Online())
			}
		}
		document := window.Document()
		listen(window, "pagehide", func(event dom.Event) {
			if transition, is := event.(*dom.PageTransitionEvent); is && transition.Get("persisted").Truthy() {
				current().Suspend()
			} else {
				current().Leave()
			}
		})
		on(window, "pageshow", wake)
		on(document, "freeze", Listener.Suspend)
		on(document, "resume", wake)
		on(document, "visibilitychange", func(l Listener) {
			l.SetHidden(Hidden())
			l.Look()
		})
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// WhenIdle calls back once the page has nothing else to do, and never where the browser cannot tell.
func WhenIdle(call func()) {
	_ = jscall.Try(func() {
		var listener js.Func
		listener = js.FuncOf(func(js.Value, []js.Value) any {
			listener.Release()
			call()
			return nil
		})
		js.Global().Get("requestIdleCallback").Invoke(listener)
	})
}

// Persist asks the browser not to evict this site's storage. It may say no.
func Persist() {
	_ = jscall.Try(func() {
		jscall.Then(js.Global().Get("navigator").Get("storage").Call("persist"), func(js.Value, *jscall.Error) {})
	})
}
