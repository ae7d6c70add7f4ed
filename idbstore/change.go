//go:build js && wasm

package idbstore

import (
	"errors"
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

type change uint8

const (
	appending     change = iota
	appendingMore        // with Parts or files
	compacting
	resetting
)

// guarded starts a change that aborts unless life is still the store's. A reset
// leaves its number in a unique index, so the check needs no read: putting that
// number there again fails. After commit(), Firefox aborts only if it is the
// last request that fails.
func (s *session) guarded(db js.Value, life outbox.Life, kind change, issue func(tx js.Value)) (<-chan error, error) {
	if !db.Equal(s.idOf) {
		if err := s.checkLife(life); err != nil {
			return nil, err
		}
	}
	if s.id != life.ID {
		return nil, outbox.ErrStale
	}
	mode := replace
	if kind == appending {
		mode = readWrite
	}
	return s.data.begin(db, mode, func(tx js.Value) js.Value {
		issue(tx)
		store, guard := meta(tx), guardOf(life)
		if kind != resetting {
			return store.Call("put", guard, guardKey)
		}
		store.Call("delete", guardKey)
		return store.Call("add", guard, life.Resets+1)
	}), nil
}

func guardOf(life outbox.Life) js.Value {
	guard := object.New()
	guard.Set("reset", life.Resets+1)
	return guard
}

// orStale finds out whether a change failed at its guard: each browser names that abort differently.
func (s *session) orStale(life outbox.Life, err error) error {
	if err == nil || errors.Is(err, outbox.ErrStale) {
		return err
	}
	if found := s.checkLife(life); errors.Is(found, outbox.ErrStale) && !errors.Is(found, outbox.ErrDisconnected) {
		return outbox.ErrStale
	}
	return err
}

// changeAndRead makes a change, and returns the records that were there before it.
func (s *session) changeAndRead(life outbox.Life, after uint64, kind change, issue func(tx, log js.Value)) (tail outbox.Tail, err error) {
	var records js.Value
	err = reconnecting(func() (err error) {
		err = s.withUsers(&tail, func(db js.Value) (<-chan error, error) {
			return s.guarded(db, life, kind, func(tx js.Value) {
				store := log(tx)
				records = store.Call("getAll", recordsAfter(float64(after)))
				issue(tx, store)
			})
		})
		return err
	})
	err = s.orStale(life, err)
	unread := isUnreadable(err)
	if err == nil {
		err = errorOf(records)
		unread = err != nil
	}
	if unread {
		err = errors.Join(outbox.ErrUnsure, err) // the change may stand, and Read knows how to get past a bad record
	}
	if err == nil {
		tail.Life, tail.Records = life, s.unpackAll(records)
	}
	return tail, err
}

// Append implements [outbox.Store].
func (s *session) Append(life outbox.Life, after uint64, record outbox.Record) (outbox.Tail, error) {
	c := &cargo{store: s}
	defer c.release()
	stored, packed, err := c.pack(record.Head, record.Values)
	if err == nil {
		err = c.findDamaged(packed.Files)
	}
	for i := 0; i < len(record.Parts) && err == nil; i++ {
		part := &record.Parts[i]
		err = c.add(part.Name, part.Head, part.Values)
	}
	if err == nil {
		err = c.fitFiles()
	}
	if err != nil {
		return outbox.Tail{}, err
	}
	if record.Entries > 0 {
		stored.Set("entries", record.Entries) // the Tally may lag
	}
	tail, err := s.appendPacked(life, after, stored, c)
	if err == nil || errors.Is(err, outbox.ErrUnsure) {
		s.packer.UseStoredCopies(record.Values, packed, s.readFiles)
	}
	if err != nil {
		return tail, err
	}
	if complete, _ := s.loadFiles(); !complete {
		return tail, outbox.Because(outbox.ErrUnsure, "the files of the records before it could not be read")
	}
	return tail, nil
}

func (s *session) appendPacked(life outbox.Life, after uint64, stored js.Value, c *cargo) (outbox.Tail, error) {
	kind := appending
	if c.items != nil || c.files != nil {
		kind = appendingMore
	}
	var added js.Value
	parts := filler{store: s, items: c.items}
	defer parts.release()
	tail, err := s.changeAndRead(life, after, kind, func(tx, log js.Value) {
		c.storeFiles(tx, func() {
			added = log.Call("add", stored)
			if c.items != nil {
				parts.start(tx)
			}
		})
	})
	err = c.explain(parts.explain(err))
	if err == nil {
		err = s.data.explain(errorOf(added))
	}
	if err == nil {
		tail.Appended = uint64(added.Get("result").Float())
	}
	return tail, err
}

// Reset implements [outbox.Store].
func (s *session) Reset(life outbox.Life, after uint64) (outbox.Tail, error) {
	next := outbox.Life{ID: life.ID, Resets: life.Resets + 1}
	tail, err := s.changeAndRead(life, after, resetting, func(tx, log js.Value) {
		log.Call("clear")
		meta(tx).Call("put", lifeValue(next), lifeKey)
	})
	tail.Life, s.unloaded = next, nil // their files are gone
	return tail, err
}

// Drop implements [outbox.Store].
func (s *session) Drop(life outbox.Life, addresses []outbox.Address) error {
	return reconnecting(func() error {
		return s.deleteKeys(life, len(addresses), func(i int) any { return keyOf(addresses[i]) })
	})
}

// deleteKeys reads the Life first, since a guard takes room. That
// is safe: no Seq or Part's name is used again after a reset.
func (s *session) deleteKeys(life outbox.Life, count int, key func(int) any) error {
	if err := s.checkLife(life); err != nil {
		return err
	}
	return <-s.data.begin(s.idOf, readWrite, func(tx js.Value) (last js.Value) {
		store := log(tx)
		for i := range count {
			last = store.Call("delete", key(i))
		}
		return last
	})
}
