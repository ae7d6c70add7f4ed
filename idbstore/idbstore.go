//go:build js && wasm

// Package idbstore keeps the log in IndexedDB: a database for each user, and
// one for each name that says who the current user is.
package idbstore

import (
	"errors"
	"math"
	"syscall/js"

	"github.com/google/uuid"
	"github.com/hack-pad/go-indexeddb/idb"

	"github.com/wasm-outbox/wasm-outbox/jscall"
	"github.com/wasm-outbox/wasm-outbox/jsvalue"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A snapshot's pages have keys between two whole numbers, so that one range
// read finds them exactly when the reader is behind.
const pagesPerSeq = 1 << 20

// Strings that are converted once, and not on every call.
var (
	logStore  = js.ValueOf("log")
	metaStore = js.ValueOf("meta")
	lifeKey   = js.ValueOf("life")
	guardKey  = js.ValueOf("guard")
	resetPath = js.ValueOf("reset")
	userKey   = js.ValueOf("user")
)

// A Store implements [outbox.Store].
type Store struct {
	user    js.Value
	packer  jsvalue.Packer
	data    connection
	current connection
	// The store's ID cannot change under one connection, so it is read once for each.
	id   string
	idOf js.Value
}

// New returns a user's store. name and user are JSON text.
func New(name, user string, packer jsvalue.Packer) *Store {
	return &Store{
		user:   js.ValueOf(user),
		packer: packer,
		data:   connection{name: "wasm-outbox:[" + name + "," + user + "]", stores: js.ValueOf([]any{"log", "meta"}), create: createLog},
		current: connection{name: "wasm-outbox:[" + name + "]", stores: metaStore, create: func(db *idb.Database) error {
			_, err := db.CreateObjectStore("meta", idb.ObjectStoreOptions{})
			return err
		}},
	}
}

func createLog(db *idb.Database) error {
	if _, err := db.CreateObjectStore("log", idb.ObjectStoreOptions{KeyPath: js.ValueOf("at"), AutoIncrement: true}); err != nil {
		return err
	}
	meta, err := db.CreateObjectStore("meta", idb.ObjectStoreOptions{})
	if err == nil {
		_, err = meta.CreateIndex("reset", resetPath, idb.IndexOptions{Unique: true})
	}
	if err == nil {
		_, err = meta.PutKey(lifeKey, lifeValue(outbox.Life{ID: uuid.NewString()}))
	}
	return err
}

func lifeValue(life outbox.Life) js.Value {
	return js.ValueOf(map[string]any{"id": life.ID, "resets": life.Resets})
}

func log(tx js.Value) js.Value  { return tx.Call("objectStore", logStore) }
func meta(tx js.Value) js.Value { return tx.Call("objectStore", metaStore) }

var keyRanges = js.Global().Get("IDBKeyRange")

func keyRange(bound string, seq uint64, open bool) js.Value {
	return keyRanges.Call(bound, seq, open)
}

func keyOf(at outbox.Address) float64 {
	if at.Page == 0 {
		return float64(at.Seq)
	}
	return float64(at.Seq-1) + float64(at.Page)/pagesPerSeq
}

func addressOf(key float64) outbox.Address {
	return outbox.Address{Seq: uint64(math.Ceil(key)), Page: int((key - math.Floor(key)) * pagesPerSeq)}
}

// reconnecting runs a call again if the browser had closed the connection.
func reconnecting(call func() error) error {
	err := call()
	for range 2 { // one for each database
		if errors.Is(err, errClosed) {
			err = call()
		}
	}
	return err
}

// Claim implements [outbox.Store].
func (s *Store) Claim() error {
	s.data.startOpening()
	return reconnecting(func() error {
		db, err := s.current.connect()
		if err != nil {
			return err
		}
		// Most starts find their user current already, and a read needs no room.
		if other, err := s.readUser(db, true)(); err != nil || !other {
			return err
		}
		return <-s.current.begin(db, readWrite, func(tx js.Value) js.Value { return meta(tx).Call("put", s.user, userKey) })
	})
}

// readUser starts to read whether the current user is another.
func (s *Store) readUser(db js.Value, ifNone bool) (wait func() (other bool, err error)) {
	var request js.Value
	outcome := s.current.begin(db, readOnly, func(tx js.Value) js.Value {
		request = meta(tx).Call("get", userKey)
		return request
	})
	return func() (bool, error) {
		if err := <-outcome; err != nil {
			return false, err
		}
		if user := request.Get("result"); !user.IsUndefined() {
			return !user.Equal(s.user), nil
		}
		return ifNone, nil
	}
}

// Read implements [outbox.Store].
func (s *Store) Read(after uint64) (tail outbox.Tail, err error) {
	var from, life, records js.Value
	read := func(method string) error {
		return reconnecting(func() (err error) {
			tail.OtherUser, err = s.withUser(func(db js.Value) (<-chan error, error) {
				return s.data.begin(db, readOnly, func(tx js.Value) js.Value {
					from, life = db, meta(tx).Call("get", lifeKey)
					records = log(tx).Call(method, keyRange("lowerBound", after, true))
					return records
				}), nil
			})
			return err
		})
	}
	if err = read("getAll"); err == nil {
		tail.Records = s.unpackAll(records)
	} else if isUnreadable(err) {
		if err = read("getAllKeys"); err == nil {
			tail.Records, err = s.readOneByOne(records.Get("result"))
		}
	}
	if err == nil {
		tail.Life, err = s.lifeOf(from, life.Get("result"))
	}
	return tail, err
}

// lifeOf notes the Life that was read. It replaces a damaged one, and the log stays.
func (s *Store) lifeOf(db, stored js.Value) (life outbox.Life, err error) {
	if stored.InstanceOf(object) && js.Global().Get("Number").Call("isSafeInteger", stored.Get("resets")).Bool() {
		life = outbox.Life{ID: stored.Get("id").String(), Resets: uint64(stored.Get("resets").Int())}
	} else {
		life.ID = uuid.NewString()
		err = <-s.data.begin(db, readWrite, func(tx js.Value) js.Value {
			meta(tx).Call("clear")
			return meta(tx).Call("put", lifeValue(life), lifeKey)
		})
	}
	s.id, s.idOf = life.ID, db
	return life, err
}

// checkLife reads the store, and returns [outbox.ErrStale] unless life is its own.
func (s *Store) checkLife(life outbox.Life) error {
	tail, err := s.Read(math.MaxUint32)
	if err == nil && tail.Life != life {
		return outbox.ErrStale
	}
	return err
}

// isUnreadable tells whether a record's file is missing. Chromium keeps large values in files.
func isUnreadable(err error) bool {
	var thrown *jscall.Error
	return errors.As(err, &thrown) && thrown.Name == "NotReadableError"
}

// readOneByOne finds out which records cannot be read, so that they cost no others.
func (s *Store) readOneByOne(keys js.Value) (records []outbox.Record, err error) {
	db, err := s.data.connect()
	for i := 0; i < keys.Length() && err == nil; i++ {
		var request js.Value
		err = <-s.data.begin(db, readOnly, func(tx js.Value) js.Value {
			request = log(tx).Call("get", keys.Index(i))
			return request
		})
		switch {
		case isUnreadable(err):
			records, err = append(records, outbox.Record{Address: addressOf(keys.Index(i).Float())}), nil
		case err == nil && request.Get("result").IsUndefined():
			err = errors.New("the log was compacted while it was read")
		case err == nil:
			records = s.appendUnpacked(records, request.Get("result"))
		}
	}
	return records, err
}

// withUser runs a transaction on the log while it reads who the current user is.
func (s *Store) withUser(start func(db js.Value) (<-chan error, error)) (otherUser bool, err error) {
	s.data.startOpening()
	users, err := s.current.connect()
	if err != nil {
		return false, err
	}
	db, err := s.data.connect()
	if err != nil {
		return false, err
	}
	outcome, err := start(db)
	if err != nil {
		return false, err
	}
	user := s.readUser(users, false)
	if err := <-outcome; err != nil {
		return false, err
	}
	otherUser, err = user()
	if errors.Is(err, errClosed) {
		if users, err = s.current.connect(); err == nil {
			otherUser, err = s.readUser(users, false)()
		}
	}
	if err != nil {
		return false, errors.Join(outbox.ErrUnsure, errors.New(err.Error()))
	}
	return otherUser, nil
}

type change uint8

const (
	appending change = iota
	compacting
	resetting
)

// guarded starts a change that aborts unless life is still the store's. A reset
// leaves its number in a unique index, so the check needs no read: putting that
// number there again fails. After commit(), Firefox aborts only if it is the
// last request that fails.
func (s *Store) guarded(db js.Value, life outbox.Life, kind change, issue func(tx js.Value)) (<-chan error, error) {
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
		store, guard := meta(tx), object.New()
		guard.Set("reset", life.Resets+1)
		if kind != resetting {
			return store.Call("put", guard, guardKey)
		}
		store.Call("delete", guardKey)
		return store.Call("add", guard, life.Resets+1)
	}), nil
}

// orStale finds out whether a change failed at its guard: each browser names that abort differently.
func (s *Store) orStale(life outbox.Life, err error) error {
	if err != nil && !errors.Is(err, outbox.ErrStale) && !errors.Is(err, errBlocked) && errors.Is(s.checkLife(life), outbox.ErrStale) {
		return outbox.ErrStale
	}
	return err
}

// WebKit never ends a transaction in which a Blob is refused, as in a private
// session, unless that is its first request. The price is to read the record back.
var isWebKit = js.Global().Get("navigator").Truthy() && js.Global().Get("navigator").Get("vendor").Equal(js.ValueOf("Apple Computer, Inc."))

// changeAndRead makes a change, and returns the records that were there before it.
func (s *Store) changeAndRead(life outbox.Life, after uint64, kind change, issue func(tx, log js.Value)) (tail outbox.Tail, err error) {
	var records js.Value
	err = reconnecting(func() (err error) {
		tail.OtherUser, err = s.withUser(func(db js.Value) (<-chan error, error) {
			return s.guarded(db, life, kind, func(tx js.Value) {
				store := log(tx)
				addFirst := kind == appending && isWebKit
				if addFirst {
					issue(tx, store)
				}
				records = store.Call("getAll", keyRange("lowerBound", after, true))
				if !addFirst {
					issue(tx, store)
				}
			})
		})
		return err
	})
	if err = s.orStale(life, err); err == nil {
		err = errorOf(records)
	}
	if isUnreadable(err) {
		err = errors.Join(outbox.ErrUnsure, err) // Read knows how to get past it
	}
	if err == nil {
		tail.Life, tail.Records = life, s.unpackAll(records)
	}
	return tail, err
}

func (s *Store) compact(life outbox.Life, issue func(log js.Value)) error {
	return s.orStale(life, reconnecting(func() error {
		db, err := s.data.connect()
		if err != nil {
			return err
		}
		outcome, err := s.guarded(db, life, compacting, func(tx js.Value) { issue(log(tx)) })
		if err != nil {
			return err
		}
		return <-outcome
	}))
}

// Append implements [outbox.Store].
func (s *Store) Append(life outbox.Life, after uint64, record outbox.Record) (outbox.Tail, error) {
	var added js.Value
	stored := s.pack(record)
	tail, err := s.changeAndRead(life, after, appending, func(_, log js.Value) { added = log.Call("add", stored) })
	if err == nil {
		err = s.data.explain(errorOf(added))
	}
	if err == nil {
		tail.Appended = uint64(added.Get("result").Float())
		if last := len(tail.Records) - 1; last >= 0 && tail.Records[last].Seq == tail.Appended {
			tail.Records = tail.Records[:last]
		}
	}
	return tail, err
}

// Reset implements [outbox.Store].
func (s *Store) Reset(life outbox.Life, after uint64) (outbox.Tail, error) {
	next := outbox.Life{ID: life.ID, Resets: life.Resets + 1}
	tail, err := s.changeAndRead(life, after, resetting, func(tx, log js.Value) {
		log.Call("clear")
		meta(tx).Call("put", lifeValue(next), lifeKey)
	})
	tail.Life = next
	return tail, err
}

// Compact implements [outbox.Store].
func (s *Store) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	return s.compact(life, func(log js.Value) {
		log.Call("delete", keyRange("upperBound", through, false))
		for i, page := range pages {
			stored := s.pack(page)
			stored.Set("at", keyOf(outbox.Address{Seq: through, Page: i + 1}))
			log.Call("put", stored)
		}
	})
}

// Drop implements [outbox.Store]. A guard takes room, so it
// reads first instead. That is safe: a Seq is never used again after a reset.
func (s *Store) Drop(life outbox.Life, addresses []outbox.Address) error {
	if err := s.checkLife(life); err != nil {
		return err
	}
	return <-s.data.begin(s.idOf, readWrite, func(tx js.Value) (last js.Value) {
		store := log(tx)
		for _, at := range addresses {
			last = store.Call("delete", keyOf(at))
		}
		return last
	})
}

// Disconnect implements [outbox.Store].
func (s *Store) Disconnect() {
	s.data.disconnect()
	s.current.disconnect()
}

var object, array = js.Global().Get("Object"), js.Global().Get("Array")

func (s *Store) pack(record outbox.Record) js.Value {
	stored := object.New()
	stored.Set("head", jscall.FromBytes(record.Head))
	stored.Set("values", s.packer.ForStore(record.Values))
	return stored
}

func (s *Store) unpackAll(request js.Value) (records []outbox.Record) {
	stored := request.Get("result")
	for i := range stored.Length() {
		records = s.appendUnpacked(records, stored.Index(i))
	}
	return records
}

// appendUnpacked passes over what has no key of ours, and keeps the Address of anything else.
func (s *Store) appendUnpacked(records []outbox.Record, stored js.Value) []outbox.Record {
	if stored.Type() != js.TypeObject {
		return records
	}
	key := stored.Get("at")
	if key.Type() != js.TypeNumber {
		return records
	}
	record := outbox.Record{Address: addressOf(key.Float()), Head: jscall.ToBytes(stored.Get("head"))}
	if values := stored.Get("values"); values.InstanceOf(array) {
		record.Values = s.packer.Unpack(values)
	}
	return append(records, record)
}
