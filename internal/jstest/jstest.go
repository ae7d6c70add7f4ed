//go:build js && wasm

// Package jstest helps the tests that run in a browser or in Node.
package jstest

import (
	"strings"
	"syscall/js"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/internal/jsvalue"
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

// Strings is a jsvalue.Packer for Values that are Go strings. One that starts with "file:" is the name of a file.
type Strings struct{}

const filePrefix = "file:"

// contentOf gives "file:large" ten megabytes.
func contentOf(name string) string {
	if name == filePrefix+"large" {
		return strings.Repeat(name, 1_000_000)
	}
	return name
}

// ForStore implements jsvalue.Packer.
func (Strings) ForStore(values []outbox.Value) (jsvalue.Packed, error) {
	packed := jsvalue.Packed{Values: js.ValueOf(values)}
	for _, value := range values {
		if name := value.(string); strings.HasPrefix(name, filePrefix) {
			packed.Files = append(packed.Files, jsvalue.File{Name: name, Content: js.Global().Get("Blob").New([]any{contentOf(name)})})
		}
	}
	return packed, nil
}

// ForPreview implements [jsvalue.Packer].
func (s Strings) ForPreview(values []outbox.Value) (packed js.Value, isLight bool) {
	stored, err := s.ForStore(values)
	return stored.Values, err == nil && stored.Files == nil
}

// UseStoredCopies implements jsvalue.Packer.
func (Strings) UseStoredCopies([]outbox.Value, jsvalue.Packed, jsvalue.ReadFiles) {}

// LoadFiles implements jsvalue.Packer. It puts "lost" in place of a file that is not as it was stored.
func (Strings) LoadFiles(arrays []js.Value, read jsvalue.ReadFiles) (complete bool, err error) {
	complete = true
	for _, array := range arrays {
		for i := range array.Length() {
			if name := array.Index(i).String(); strings.HasPrefix(name, filePrefix) && err == nil {
				var text js.Value
				err = read([]string{name}, func(_ int, content js.Value) {
					pieces := js.Global().Get("Array").Call("of", content).Call("flat")
					text, _ = jscall.Await(js.Global().Get("Blob").New(pieces).Call("text"))
				})
				if text.String() != contentOf(name) {
					array.SetIndex(i, "lost")
					complete = false
				}
			}
		}
	}
	return complete, err
}

// Unpack implements jsvalue.Packer.
func (Strings) Unpack(array js.Value) (values []outbox.Value) {
	for i := range array.Length() {
		values = append(values, array.Index(i).String())
	}
	return values
}
