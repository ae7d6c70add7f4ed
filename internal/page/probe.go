//go:build js && wasm

package page

import (
	"syscall/js"
	"uuid"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
)

// Probe sends a HEAD request to the page's own address, and calls reached if a server answers, with any status.
func Probe(reached func()) {
	_ = jscall.Try(func() {
		location := js.Global().Get("location")
		url := location.Get("origin").String() + location.Get("pathname").String() + "?outbox-probe=" + uuid.New().String()
		options := map[string]any{"method": "HEAD", "cache": "no-store", "credentials": "omit", "redirect": "manual"}
		jscall.Then(js.Global().Get("fetch").Invoke(url, options), func(response js.Value, err *jscall.Error) {
			if err == nil && isFromServer(response, url) {
				reached()
			}
		})
	})
}

// isFromServer tells a server's answer from one that the device gave itself. What a service worker
// kept has another address, and what it or a desktop shell makes up has no Date.
func isFromServer(response js.Value, url string) bool {
	if response.Get("url").String() != url {
		return false
	}
	return response.Get("type").String() == "opaqueredirect" || response.Get("headers").Call("has", "date").Bool()
}
