//go:build js && wasm

// Command othergo stands for an app's own Go module, which shares a page with the Outbox.
package main

import (
	"fmt"
	"syscall/js"
)

func main() {
	js.Global().Set("greet", js.FuncOf(func(_ js.Value, args []js.Value) any {
		fmt.Println("hello, " + args[0].String())
		return nil
	}))
	select {}
}
