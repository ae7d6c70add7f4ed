package memstore_test

import (
	"testing"

	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/storetest"
)

func TestConformance(t *testing.T) {
	names := map[string]*memstore.Users{}
	storetest.Run(t, func(name, user string) outbox.Store {
		if names[name] == nil {
			names[name] = &memstore.Users{}
		}
		return names[name].Open(user)
	})
}
