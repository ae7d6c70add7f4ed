//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/page"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Parts are in the log's object store, with their names as keys. So a release
// that knows no Parts passes over them when it reads, and clears them when it resets.

func partKeys() js.Value { return keyRanges.Call("bound", "", []any{}, false, true) }

// ReadParts implements [outbox.Store].
func (s *session) ReadParts(names []string) ([]outbox.Part, error) {
	parts, keys := make([]outbox.Part, len(names)), make([]any, len(names))
	for i, name := range names {
		parts[i].Name, keys[i] = name, name
	}
	if err := s.get(keys, func(i int, stored js.Value) { parts[i].Head, parts[i].Values = s.unpack(stored) }); err != nil {
		return nil, err
	}
	complete, err := s.loadFiles()
	for i := 0; i < len(parts) && !complete; i++ {
		parts[i] = outbox.Part{Name: names[i]}
	}
	return parts, err
}

// get calls found for each key that has something readable. One that is not may abort a transaction, so then each gets its own.
func (s *session) get(keys []any, found func(i int, stored js.Value)) error {
	err := s.getTogether(keys, found)
	if !isUnreadable(err) {
		return err
	}
	for i := range keys {
		err := s.getTogether(keys[i:i+1], func(_ int, stored js.Value) { found(i, stored) })
		if err != nil && !isUnreadable(err) {
			return err
		}
	}
	return nil
}

// getTogether reads in one transaction, and decodes over several tasks.
func (s *session) getTogether(keys []any, found func(i int, stored js.Value)) error {
	requests := make([]js.Value, len(keys))
	err := reconnecting(func() error {
		return s.readLog(func(log js.Value) (last js.Value) {
			for i, key := range keys {
				last = log.Call("get", key)
				requests[i] = last
			}
			return last
		})
	})
	if err != nil {
		return err
	}
	var pacer page.Pacer
	for i, request := range requests {
		pacer.Step()
		if err := errorOf(request); err != nil {
			return s.data.explain(err)
		}
		if stored := request.Get("result"); stored.Truthy() {
			found(i, stored)
		}
	}
	return nil
}

// readLog runs a readonly transaction. issue returns its last request.
func (s *session) readLog(issue func(log js.Value) js.Value) error {
	db, err := s.data.connect()
	if err != nil {
		return err
	}
	return <-s.data.begin(db, readOnly, func(tx js.Value) js.Value { return issue(log(tx)) })
}

// DropParts implements [outbox.Store].
func (s *session) DropParts(life outbox.Life, names []string) error {
	return reconnecting(func() error {
		if names == nil {
			return s.dropAllParts(life)
		}
		return s.deleteKeys(life, len(names), func(i int) any { return names[i] })
	})
}

// dropAllParts lists the names before the Life is checked. To delete
// a range could take the Parts of a Life that began after the check.
func (s *session) dropAllParts(life outbox.Life) error {
	var parts, request js.Value
	err := s.readLog(func(log js.Value) js.Value {
		parts = log.Call("getAllKeys", partKeys())
		request = log.Call("getAllKeys", keysUnder(previewPrefix)) // they hold rows too
		return request
	})
	if err != nil {
		return err
	}
	names := parts.Get("result").Call("concat", request.Get("result"))
	return s.deleteKeys(life, names.Length(), func(i int) any { return names.Index(i) })
}
