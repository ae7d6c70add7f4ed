//go:build js && wasm

package idbstore

import (
	"errors"
	"slices"
	"syscall/js"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(name, user string) outbox.Store { return New(name, user, jstest.Strings{}) })
}

func newStore() *Store { return New(storetest.NewName(), `"ann"`, jstest.Strings{}) }

func connect(t *testing.T) (*storetest.Tab, *Store) {
	store := newStore()
	return storetest.Connect(t, store), store
}

// tamper runs JavaScript in a transaction of its own, with the object stores log and meta.
func tamper(t *testing.T, store *Store, code string) {
	t.Helper()
	jstest.Run(t, `(db) => new Promise((resolve, reject) => {
		const tx = db.transaction(['log', 'meta'], 'readwrite')
		const log = tx.objectStore('log'), meta = tx.objectStore('meta');
		`+code+`
		tx.oncomplete = resolve
		tx.onabort = () => reject(tx.error)
	})`, store.data.db)
}

// deleteDatabase returns once every connection has given way.
func deleteDatabase(t *testing.T, name string) {
	t.Helper()
	jstest.Run(t, `(name) => new Promise((resolve, reject) => {
		const request = indexedDB.deleteDatabase(name)
		request.onsuccess = resolve
		request.onerror = () => reject(request.error)
	})`, name)
}

// openElsewhere returns a connection that never gives way.
func openElsewhere(t *testing.T, name string, version int) js.Value {
	t.Helper()
	db := jstest.Run(t, `(name, version) => new Promise((resolve) => {
		indexedDB.open(name, version).onsuccess = (event) => resolve(event.target.result)
	})`, name, version)
	t.Cleanup(func() { db.Call("close") })
	return db
}

func throwing(name string) string {
	return `function () { throw new DOMException('Made to fail.', '` + name + `') }`
}

// A tab that hangs before its transaction is committed blocks every other. Compact
// and Reset take that risk, because Firefox could otherwise keep half of one.
func TestChangesAreStrictAndWritesAreCommittedAtOnce(t *testing.T) {
	tab, _ := connect(t)
	jstest.Replace(t, "globalThis", "changes", "[]")
	jstest.Replace(t, "IDBDatabase.prototype", "transaction", `function (...args) {
		const tx = original.apply(this, args)
		let committed = false
		tx.commit = () => { committed = true; IDBTransaction.prototype.commit.call(tx) }
		if (tx.mode === 'readwrite') queueMicrotask(() => changes.push(tx.durability + ' ' + committed))
		return tx
	}`)
	tab.Must(tab.Claim())
	seq := tab.Add("a")
	tab.Must(tab.Compact(tab.Life, seq, storetest.Records("x")))
	tab.Must(tab.Drop(tab.Life, []outbox.Address{{Seq: seq, Page: 1}}))
	_, err := tab.Reset(tab.Life, 0)
	tab.Must(err)
	if got := jstest.Run(t, `() => changes.join()`).String(); got != "strict true,strict true,strict false,strict true,strict false" {
		t.Errorf("the five changes were: %s", got)
	}
}

func TestClosedConnectionIsReopened(t *testing.T) {
	tab, store := connect(t)
	for _, closed := range [][]*connection{{&store.data}, {&store.current}, {&store.data, &store.current}} {
		closeThem := func() {
			tab.Tail(0)
			for _, c := range closed {
				c.db.Call("close")
			}
		}
		closeThem()
		tab.Must(tab.Claim())
		closeThem()
		seq := tab.Add("a")
		closeThem()
		tab.Holds(0, "a")
		closeThem()
		tab.Must(tab.Compact(tab.Life, seq, storetest.Records("x")))
		closeThem()
		tab.Must(tab.Drop(tab.Life, []outbox.Address{{Seq: seq, Page: 1}}))
		tab.Holds(0)
	}
}

func TestDeletedDatabaseComesBackWithAnotherLife(t *testing.T) {
	tab, store := connect(t)
	seq, old := tab.Add("a"), tab.Life
	deleteDatabase(t, store.data.name)
	deleteDatabase(t, store.current.name)
	tab.ExpectStale(old, seq)
	if tab.Holds(0); tab.Life.ID == old.ID {
		t.Error("the new database has the old ID")
	}
	tab.Add("b")
	tab.Holds(0, "b")
}

// holdOpens keeps the results of opens from the store, until release is called.
func holdOpens(t *testing.T) (release func()) {
	jstest.Replace(t, "globalThis", "held", "Promise.withResolvers()")
	jstest.Replace(t, "globalThis", "asked", "Promise.withResolvers()")
	restore := jstest.Replace(t, "IDBFactory.prototype", "open", `function (...args) {
		const request = original.apply(this, args)
		const { held, asked } = globalThis
		request.addEventListener('success', (event) => {
			event.stopImmediatePropagation()
			held.promise.then(() => request.dispatchEvent(new Event('success')))
			asked.resolve()
		}, { once: true })
		return request
	}`)
	return func() {
		restore()
		jstest.Run(t, `() => held.resolve()`)
	}
}

func TestBlockedOpenWaits(t *testing.T) {
	tab, store := connect(t)
	store.Disconnect()
	blocker := openElsewhere(t, store.data.name, 1)
	js.Global().Get("indexedDB").Call("deleteDatabase", store.data.name)
	read := func() error {
		_, err := store.Read(0)
		return err
	}
	givenUp := storetest.Start(read)
	jstest.Run(t, `() => indexedDB.databases()`)
	store.Disconnect()
	if err := jstest.Receive(t, givenUp); !errors.Is(err, outbox.ErrDisconnected) {
		t.Fatalf("a Read that was given up returned %v", err)
	}
	waiting := storetest.Start(read)
	jstest.Run(t, `() => indexedDB.databases()`)
	blocker.Call("close")
	tab.Must(jstest.Receive(t, waiting))
	tab.Holds(0)
	tab.Add("a")
	tab.Holds(0, "a")
}

func TestCallThatWaitsForAnOpenAtDisconnectNeverLands(t *testing.T) {
	tab, store := connect(t)
	seq := tab.Add("a")
	tab.Must(storetest.Connect(t, New(store.name, `"bob"`, jstest.Strings{})).Claim())
	for name, change := range tab.Changes(seq) {
		t.Run(name, func(t *testing.T) {
			store.Disconnect()
			release := holdOpens(t)
			ended := storetest.Start(change)
			jstest.Run(t, `() => asked.promise`)
			store.Disconnect()
			if err := jstest.Receive(t, ended); !errors.Is(err, outbox.ErrDisconnected) {
				t.Errorf("it returned %v", err)
			}
			release()
		})
		tab.Holds(0, "a")
		if !tab.Tail(0).OtherUser {
			t.Errorf("%s made its user current", name)
		}
	}
}

// afterCommit runs JavaScript, with the transaction tx, once the next write has been told to commit.
func afterCommit(t *testing.T, code string) {
	jstest.Replace(t, "globalThis", "committed", "Promise.withResolvers()")
	jstest.Replace(t, "IDBTransaction.prototype", "commit", `function () {
		const tx = this
		original.call(tx)
		if (tx.mode === 'readonly' || committed.done) return
		committed.done = true;
		`+code+`
		committed.resolve()
	}`)
}

func TestWriteThatHasBegunAtDisconnectIsStoredBeforeTheNextCall(t *testing.T) {
	tab, store := connect(t)
	afterCommit(t, ``)
	ended := storetest.Start(tab.Changes(0)["Append"])
	jstest.Run(t, `() => committed.promise`)
	store.Disconnect()
	tab.Holds(0, "late")
	tab.Must(jstest.Receive(t, ended))
}

func TestWriteThatHearsOnlyOfItsDatabaseClosingIsUnsure(t *testing.T) {
	for _, disconnected := range []bool{false, true} {
		tab, store := connect(t)
		afterCommit(t, `tx.addEventListener('complete', (event) => {
			event.stopImmediatePropagation()
			tx.db.close()
			tx.db.dispatchEvent(new Event('close'))
		})`)
		ended := storetest.Start(tab.Changes(0)["Append"])
		jstest.Run(t, `() => committed.promise`)
		if disconnected {
			store.Disconnect()
		}
		if err := jstest.Receive(t, ended); !errors.Is(err, outbox.ErrUnsure) || errors.Is(err, outbox.ErrStale) {
			t.Errorf("Append returned %v", err)
		}
		tab.Holds(0, "late")
	}
}

func TestUserWhomAnOlderReleaseMadeCurrentIsRemembered(t *testing.T) {
	tab, store := connect(t)
	jstest.Run(t, `(db) => new Promise((resolve) => {
		db.transaction('meta', 'readwrite').objectStore('meta').put('"bob"', 'user').onsuccess = resolve
	})`, store.current.db)
	tab.Must(tab.Claim())
	if tail := tab.Tail(0); tail.OtherUser || !tail.HadOtherUser {
		t.Errorf("after its Claim the store read as %+v", tail)
	}
}

func TestDisconnectClosesBothDatabases(t *testing.T) {
	_, store := connect(t)
	open := []js.Value{store.data.db, store.current.db}
	store.Disconnect()
	for _, db := range open {
		if got := jstest.Run(t, `(db) => { try { db.transaction('meta') } catch (error) { return error.name } }`, db); got.String() != "InvalidStateError" {
			t.Errorf("%s is still open", db.Get("name"))
		}
	}
}

func TestNewerDatabaseIsNeitherBlockedNorChanged(t *testing.T) {
	tab, store := connect(t)
	tab.Add("a")
	newer := openElsewhere(t, store.data.name, 2)
	if _, err := tab.Append(tab.Life, 0, storetest.Record("b")); err == nil || errors.Is(err, outbox.ErrUnsure) {
		t.Errorf("Append to a newer database returned %v", err)
	}
	count := jstest.Run(t, `(db) => new Promise((resolve) => {
		db.transaction('log').objectStore('log').count().onsuccess = (event) => resolve(event.target.result)
	})`, newer)
	if count.Int() != 1 {
		t.Errorf("the log has %d records, want 1", count.Int())
	}
}

func TestJunkCostsNoOtherRecord(t *testing.T) {
	tab, store := connect(t)
	tab.Add("a")
	tamper(t, store, `
		log.add({})
		log.add({ head: 'text', values: 1n })
		log.add({ head: 1n, values: null })
		log.add({ head: new Uint8Array([98]), values: { length: 1 } })
		for (const at of ['key', [1], new Date(), -1, 0]) log.add({ at })`)
	tab.Add("c")
	tab.Holds(0, "a", "unreadable", "unreadable", "unreadable", "b with []", "c")
}

func TestDamagedLifeCostsNoRecord(t *testing.T) {
	for _, damage := range []string{`meta.delete('life')`, `meta.put(1n, 'life')`, `meta.put({ id: 1, resets: 1n }, 'life')`} {
		tab, store := connect(t)
		tail, err := tab.Reset(tab.Life, 0)
		tab.Must(err)
		tab.Life = tail.Life
		tab.Add("a")
		tamper(t, store, damage)
		tab.Holds(0, "a")
		tab.Add("b")
		tab.Holds(0, "a", "b")
	}
}

func TestAbortIsNeverSuccess(t *testing.T) {
	tab, _ := connect(t)
	seq := tab.Add("a")
	restore := jstest.Replace(t, "IDBDatabase.prototype", "transaction", `function (...args) {
		const tx = original.apply(this, args)
		if (tx.mode === 'readwrite') {
			tx.commit = () => {}
			queueMicrotask(() => tx.abort())
		}
		return tx
	}`)
	_, appendErr := tab.Append(tab.Life, 0, storetest.Record("b"))
	_, resetErr := tab.Reset(tab.Life, 0)
	compactErr := tab.Compact(tab.Life, seq, storetest.Records("x"))
	dropErr := tab.Drop(tab.Life, []outbox.Address{{Seq: seq}})
	for i, err := range []error{tab.Claim(), appendErr, resetErr, compactErr, dropErr} {
		if err == nil {
			t.Errorf("aborted call %d returned no error", i)
		}
	}
	restore()
	tab.Holds(0, "a")
}

func TestThrowInMidCommitChangesNothing(t *testing.T) {
	for name, want := range map[string]error{"QuotaExceededError": outbox.ErrQuota, "UnknownError": outbox.ErrUnsure, "DataCloneError": nil} {
		tab, _ := connect(t)
		seq := tab.Add("a")
		restore := jstest.Replace(t, "IDBObjectStore.prototype", "put", throwing(name))
		if err := tab.Compact(tab.Life, seq, storetest.Records("x")); err == nil || want != nil && !errors.Is(err, want) {
			t.Errorf("after a %s Compact returned %v, want %v", name, err, want)
		}
		restore()
		tab.Holds(0, "a")
	}
}

func TestACompactionThatStopsHalfWayChangesNothing(t *testing.T) {
	pages := storetest.Records(slices.Repeat([]string{"x"}, 3*putsPerTask)...)
	for name, stop := range map[string]func(*testing.T, *Store){
		"the wasm is dead": func(t *testing.T, _ *Store) {
			jstest.Replace(t, "IDBObjectStore.prototype", "add", `function (value) {
				return Object.defineProperty(original.call(this, value), 'onerror', { writable: true })
			}`)
		},
		"the page is about to freeze": func(t *testing.T, store *Store) {
			disconnect := js.FuncOf(func(js.Value, []js.Value) any { store.Disconnect(); return nil })
			t.Cleanup(disconnect.Release)
			jstest.Run(t, `(disconnect) => { globalThis.disconnect = disconnect }`, disconnect)
			jstest.Replace(t, "IDBObjectStore.prototype", "delete", `function (range) {
				return Object.assign(original.call(this, range), { onsuccess: disconnect })
			}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tab, store := connect(t)
			seq := tab.Add("a")
			stop(t, store)
			if tab.Compact(tab.Life, seq, pages) == nil {
				t.Error("Compact returned no error")
			}
			tab.Holds(0, "a")
		})
	}
}

func TestDropAndClaimNeedNoRoom(t *testing.T) {
	tab, _ := connect(t)
	tab.Must(tab.Claim())
	seq := tab.Add("a")
	jstest.Replace(t, "IDBObjectStore.prototype", "add", throwing("QuotaExceededError"))
	jstest.Replace(t, "IDBObjectStore.prototype", "put", throwing("QuotaExceededError"))
	tab.Must(tab.Claim())
	tab.Must(tab.Drop(tab.Life, []outbox.Address{{Seq: seq}}))
	tab.Holds(0)
}

// Chromium keeps large values in files, and a request for one whose file is gone fails.
func TestUnreadableRecordCostsNoOther(t *testing.T) {
	tab, _ := connect(t)
	tab.Add("a", "b", "c")
	jstest.Replace(t, "IDBObjectStore.prototype", "getAll", `function (...args) {
		return this.name === 'log' ? (`+throwing("NotReadableError")+`)() : original.apply(this, args)
	}`)
	jstest.Replace(t, "IDBObjectStore.prototype", "get", `function (key) {
		return key === 2 ? (`+throwing("NotReadableError")+`)() : original.call(this, key)
	}`)
	tab.Holds(0, "a", "unreadable", "c")
}

func TestPageWithoutIndexedDBIsUnsupported(t *testing.T) {
	for _, factory := range []string{"undefined", "null", "{ __proto__: IDBFactory.prototype, open: " + throwing("SecurityError") + " }"} {
		restore := jstest.Replace(t, "globalThis", "indexedDB", factory)
		store := newStore()
		_, err := store.Read(0)
		if !errors.Is(err, outbox.ErrUnsupported) || !errors.Is(store.Claim(), outbox.ErrUnsupported) {
			t.Errorf("with indexedDB = %s Read returned %v", factory, err)
		}
		store.Disconnect()
		restore()
	}
}

func TestPageThatThrowsAtIndexedDBIsUnsupported(t *testing.T) {
	jstest.Replace(t, "globalThis", "indexedDB", "undefined")
	jstest.Run(t, `() => Object.defineProperty(globalThis, 'indexedDB', { get: `+throwing("SecurityError")+` })`)
	if _, err := newStore().Read(0); !errors.Is(err, outbox.ErrUnsupported) {
		t.Errorf("Read returned %v", err)
	}
}

// go-indexeddb panics on an upgrader's error, and keeps half a database if the error is hidden from it.
func TestFailedCreationIsTriedAgain(t *testing.T) {
	store := newStore()
	restore := jstest.Replace(t, "IDBObjectStore.prototype", "put", throwing("UnknownError"))
	if _, err := store.Read(0); err == nil {
		t.Error("Read returned no error")
	}
	restore()
	tab := storetest.Connect(t, store)
	tab.Add("a")
	tab.Holds(0, "a")
}
