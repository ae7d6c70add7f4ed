//go:build js && wasm

package main

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/channel"
	"github.com/wasm-outbox/wasm-outbox/idbstore"
	"github.com/wasm-outbox/wasm-outbox/internal/bridge"
	"github.com/wasm-outbox/wasm-outbox/internal/ipcstore"
	"github.com/wasm-outbox/wasm-outbox/internal/jsvalue"
	"github.com/wasm-outbox/wasm-outbox/leader"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

type stores struct {
	host   js.Value
	values *jsvalue.Values
	memory memstore.Users
}

// open returns a user's store, with the lock and the Doorbell if tabs share it.
func (s *stores) open(options *bridge.Options) outbox.Env {
	name, user := options.Name, options.Config.User
	// The browser can evict neither memory nor another process's file.
	options.Persist = options.Persist && options.Store == "indexeddb"
	env := outbox.Env{Store: s.storeOf(options, user)}
	if !options.Config.Guest {
		env.GuestStore = s.storeOf(options, bridge.Guest)
	}
	if options.Store == "memory" {
		return env
	}
	env.Tally, env.GuestTally = tallyOf(env.Store), tallyOf(env.GuestStore)
	if store, isIndexedDB := env.Store.(*idbstore.Store); isIndexedDB {
		env.Preview = store.Preview
	}
	lock, supported := leader.New("wasm-outbox:[" + name + "," + user + "]")
	if !supported {
		return outbox.Env{Store: unsupported{s.memory.Open(user)}}
	}
	env.Lock, env.Doorbell = lock, channel.New("wasm-outbox:["+name+"]")
	return env
}

func (s *stores) storeOf(options *bridge.Options, user string) outbox.Store {
	switch options.Store {
	case "memory":
		return s.memory.Open(user)
	case "remote":
		return ipcstore.New(s.host, options.Name, user, s.values)
	}
	return idbstore.New(options.Name, user, s.values)
}

// tallyOf returns nil for a store that is never read without the wasm.
func tallyOf(store outbox.Store) func(outbox.Tally) {
	if s, isIndexedDB := store.(*idbstore.Store); isIndexedDB {
		return s.Tally
	}
	return nil
}

// unsupported refuses to start, since two tabs could not agree on a leader.
type unsupported struct{ outbox.Store }

func (u unsupported) Claim() error {
	return outbox.Because(outbox.ErrUnsupported, "this page has no Web Locks. Serve it over HTTPS or from localhost, or choose store: 'memory'")
}

func (u unsupported) Read(uint64) (outbox.Tail, error) { return outbox.Tail{}, u.Claim() }
