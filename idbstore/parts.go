//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/internal/page"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Parts are in the log's object store, with their names as keys. So a release
// that knows no Parts passes over them when it reads, and clears them when it resets.

// ReadParts implements [outbox.Store].
func (s *session) ReadParts(names []string) ([]outbox.Part, error) {
	parts := make([]outbox.Part, len(names))
	for i, name := range names {
		parts[i].Name = name
	}
	err := s.loadParts(parts)
	if isUnreadable(err) {
		err = s.loadEachPart(parts)
	}
	if err != nil {
		return nil, err
	}
	return parts, nil
}

// loadParts fills in the named Parts from one transaction, and decodes them over several tasks.
func (s *session) loadParts(parts []outbox.Part) error {
	requests := make([]js.Value, len(parts))
	err := reconnecting(func() error {
		return s.readLog(func(log js.Value) (last js.Value) {
			for i, part := range parts {
				last = log.Call("get", part.Name)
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
			parts[i].Head, parts[i].Values = s.unpack(stored)
		}
	}
	return nil
}

// loadEachPart gives each Part that is not loaded yet a transaction, since an unreadable one may abort it.
func (s *session) loadEachPart(parts []outbox.Part) error {
	for i, part := range parts {
		if part.Head != nil {
			continue
		}
		if err := s.loadParts(parts[i : i+1]); err != nil && !isUnreadable(err) {
			return err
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
	var request js.Value
	err := s.readLog(func(log js.Value) js.Value {
		request = log.Call("getAllKeys", keyRanges.Call("lowerBound", ""))
		return request
	})
	if err != nil {
		return err
	}
	names := request.Get("result")
	return s.deleteKeys(life, names.Length(), func(i int) any { return names.Index(i) })
}
