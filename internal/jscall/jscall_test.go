//go:build js && wasm

package jscall_test

import (
	"bytes"
	"syscall/js"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
)

func TestAnythingThrownBecomesAnError(t *testing.T) {
	for thrown, want := range map[string]string{
		`new DOMException('Full.', 'QuotaExceededError')`: "QuotaExceededError: Full.",
		`new TypeError('Bad.')`:                           "TypeError: Bad.",
		`'text'`:                                          "Error: text",
		`null`:                                            "Error: null",
		`undefined`:                                       "Error: undefined",
		`Symbol('odd')`:                                   "Error: Symbol(odd)",
	} {
		thrower := jstest.Run(t, `() => () => { throw `+thrown+` }`)
		if err := jscall.Try(func() { thrower.Invoke() }); err == nil || err.Error() != want {
			t.Errorf("throwing %s gave %v, want %s", thrown, err, want)
		}
		rejected := make(chan *jscall.Error, 1)
		jscall.Then(js.Global().Call("eval", `Promise.reject(`+thrown+`)`), func(_ js.Value, err *jscall.Error) { rejected <- err })
		if err := jstest.Receive(t, rejected); err == nil || err.Error() != want {
			t.Errorf("rejecting with %s gave %v, want %s", thrown, err, want)
		}
	}
}

func TestTryCatchesAWrongType(t *testing.T) {
	if jscall.Try(func() { js.Undefined().Get("field") }) == nil {
		t.Error("Try returned no error")
	}
}

func TestTryLetsGoPanicsThrough(t *testing.T) {
	defer func() {
		if caught := recover(); caught != "bug" {
			t.Errorf("recovered %v", caught)
		}
	}()
	_ = jscall.Try(func() { panic("bug") })
}

func TestBytesCrossBothWays(t *testing.T) {
	view := jscall.FromBytes([]byte{1, 0, 255, 4}).Call("subarray", 1, 3)
	if got := jscall.ToBytes(view); !bytes.Equal(got, []byte{0, 255}) {
		t.Errorf("the view holds %v", got)
	}
	if got := jscall.ToBytes(js.ValueOf([]any{1})); got != nil {
		t.Errorf("an array gave %v", got)
	}
}
