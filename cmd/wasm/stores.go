//go:build js && wasm

package main

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/bridge"
	"github.com/wasm-outbox/wasm-outbox/channel"
	"github.com/wasm-outbox/wasm-outbox/idbstore"
	"github.com/wasm-outbox/wasm-outbox/ipcstore"
	"github.com/wasm-outbox/wasm-outbox/jsvalue"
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
	if options.Store == "memory" {
		options.Persist = false
		return outbox.Env{Store: s.memory.Open(user)}
	}
	lock, supported := leader.New("wasm-outbox:[" + name + "," + user + "]")
	if !supported {
		return outbox.Env{Store: unsupported{s.memory.Open(user)}}
	}
	var store outbox.Store
	if options.Store == "remote" {
		options.Persist = false // the browser cannot evict another process's file
		store = ipcstore.New(s.host, name, user, s.values)
	} else {
		store = idbstore.New(name, user, s.values)
	}
	return outbox.Env{Store: store, Lock: lock, Doorbell: channel.New("wasm-outbox:[" + name + "]")}
}

// unsupported refuses to start, since two tabs could not agree on a leader.
type unsupported struct{ outbox.Store }

func (u unsupported) Claim() error {
	return outbox.Because(outbox.ErrUnsupported, "this page has no Web Locks. Serve it over HTTPS or from localhost, or choose store: 'memory'")
}

func (u unsupported) Read(uint64) (outbox.Tail, error) { return outbox.Tail{}, u.Claim() }
