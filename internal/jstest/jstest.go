//go:build js && wasm

// Package jstest helps the tests that run in a browser or in Node.
package jstest

import (
	"syscall/js"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Run calls the JavaScript function in source, and awaits what it returns.
func Run(t *testing.T, source string, args ...any) js.Value {
	t.Helper()
	var result js.Value
	settled := make(chan *jscall.Error, 1)
	run := js.Global().Call("eval", "async (...args) => ("+source+")(...args)")
	jscall.Then(run.Invoke(args...), func(value js.Value, err *jscall.Error) {
		result = value
		settled <- err
	})
	if err := Receive(t, settled); err != nil {
		t.Fatalf("%s\nthrew %v", source, err)
	}
	return result
}

// Replace sets a property of the object that an expression gives, until restore
// is called or the test ends. replacement is JavaScript, and may use `original`.
func Replace(t *testing.T, object, property, replacement string) (restore func()) {
	t.Helper()
	undo := Run(t, `(name) => {
		const object = `+object+`
		const original = object[name]
		const before = Object.getOwnPropertyDescriptor(object, name)
		Object.defineProperty(object, name, { value: `+replacement+`, configurable: true })
		return () => before ? Object.defineProperty(object, name, before) : delete object[name]
	}`, property)
	restore = func() { undo.Invoke() }
	t.Cleanup(restore)
	return restore
}

// Receive returns a channel's next value, or fails the test after a long wait.
func Receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing came in a minute")
	}
	return value
}

// Strings is a jsvalue.Packer for Values that are Go strings.
type Strings struct{}

// ForStore implements jsvalue.Packer.
func (Strings) ForStore(values []outbox.Value) js.Value { return js.ValueOf(values) }

// Unpack implements jsvalue.Packer.
func (Strings) Unpack(array js.Value) (values []outbox.Value) {
	for i := range array.Length() {
		values = append(values, array.Index(i).String())
	}
	return values
}
