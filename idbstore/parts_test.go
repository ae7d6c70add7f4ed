//go:build js && wasm

package idbstore

import (
	"errors"
	"syscall/js"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/storetest"
)

var threeNames = []string{"p", "q", "r"}

func TestNoReadOfTheLogLoadsAPart(t *testing.T) {
	tab, _ := connect(t)
	seq := tab.AddParts("a", "p")
	jstest.Replace(t, "globalThis", "asked", "[]")
	jstest.Replace(t, "IDBObjectStore.prototype", "getAll", `function (...args) {
		return asked[asked.push(original.apply(this, args)) - 1]
	}`)
	tab.Holds(seq)
	tab.Must(tab.Drop(tab.Life, nil))
	tab.Tails()
	if jstest.Run(t, `() => asked.some(({ result }) => result.some(({ at }) => at === 'p'))`).Bool() {
		t.Error("a Part was loaded")
	}
}

func TestAnOlderReleasesResetDeletesParts(t *testing.T) {
	tab, store := connect(t)
	tab.AddParts("a", threeNames...)
	tamper(t, store, `log.clear()`)
	tab.HoldsParts(threeNames)
}

// Firefox would keep the record although one of its Parts failed.
func TestAnAppendWithPartsIsNotCommittedAtOnce(t *testing.T) {
	tab, _ := connect(t)
	jstest.Replace(t, "IDBTransaction.prototype", "commit", `function () {
		if (this.mode === 'readwrite') throw new Error('It was told to commit.')
		original.call(this)
	}`)
	tab.AddParts("a", "p")
}

func TestAnAppendThatStopsHalfWayStoresNothing(t *testing.T) {
	names := storetest.Names(3 * putsPerTask)
	expect := func(t *testing.T, tab *storetest.Tab, want error) {
		t.Helper()
		_, err := tab.Append(tab.Life, 0, storetest.WithParts("a", names...))
		if !errors.Is(err, want) {
			t.Errorf("Append returned %v, want %v", err, want)
		}
		tab.Holds(0)
		tab.HoldsParts(names)
	}
	for _, name := range []string{names[0], names[len(names)-1]} {
		t.Run("there is no room for "+name, func(t *testing.T) {
			tab, _ := connect(t)
			jstest.Replace(t, "IDBObjectStore.prototype", "put", `function (...args) {
				return args[0].at === '`+name+`' ? (`+throwing("QuotaExceededError")+`)() : original.apply(this, args)
			}`)
			expect(t, tab, outbox.ErrQuota)
		})
	}
	t.Run("the page is about to freeze", func(t *testing.T) {
		tab, store := connect(t)
		disconnect := js.FuncOf(func(js.Value, []js.Value) any { store.Disconnect(); return nil })
		t.Cleanup(disconnect.Release)
		jstest.Run(t, `(disconnect) => { globalThis.disconnect = disconnect }`, disconnect)
		jstest.Replace(t, "IDBObjectStore.prototype", "put", `function (...args) {
			return Object.assign(original.apply(this, args), { onsuccess: disconnect })
		}`)
		expect(t, tab, outbox.ErrDisconnected)
	})
}

func TestPartsAreReadInOneTransactionAndDecodedInSeveralTasks(t *testing.T) {
	tab, _ := connect(t)
	tab.AddParts("a", threeNames...)
	jstest.Replace(t, "globalThis", "seen", "{ transactions: new Set(), tasks: new Set(), task: 0 }")
	jstest.Replace(t, "IDBObjectStore.prototype", "get", `function (key) {
		seen.transactions.add(this.transaction)
		const request = original.call(this, key)
		return Object.defineProperty(request, 'result', { get() {
			seen.tasks.add(seen.task)
			queueMicrotask(() => seen.task++)
			for (const until = performance.now() + 20; performance.now() < until; );
			return Reflect.get(IDBRequest.prototype, 'result', request)
		} })
	}`)
	tab.HoldsParts(threeNames, threeNames...)
	if got := jstest.Run(t, `() => [seen.transactions.size, seen.tasks.size].join()`).String(); got != "1,3" {
		t.Errorf("the transactions and tasks numbered %s", got)
	}
}

func TestUnreadablePartCostsNoOther(t *testing.T) {
	for name, fail := range map[string]string{
		"its transaction fails": `(` + throwing("NotReadableError") + `)()`,
		"only its request fails": `Object.defineProperty(original.call(this, key), 'error', {
			value: new DOMException('Made to fail.', 'NotReadableError'),
		})`,
	} {
		t.Run(name, func(t *testing.T) {
			tab, _ := connect(t)
			tab.AddParts("a", threeNames...)
			jstest.Replace(t, "IDBObjectStore.prototype", "get", `function (key) {
				return key === 'q' ? `+fail+` : original.call(this, key)
			}`)
			tab.HoldsParts(threeNames, "p", "r")
			tab.HoldsParts(threeNames[:2], "p")
		})
	}
}

func TestDropPartsNeedsNoRoom(t *testing.T) {
	tab, _ := connect(t)
	tab.AddParts("a", threeNames...)
	jstest.Replace(t, "IDBObjectStore.prototype", "add", throwing("QuotaExceededError"))
	jstest.Replace(t, "IDBObjectStore.prototype", "put", throwing("QuotaExceededError"))
	tab.Must(tab.DropParts(tab.Life, []string{"p"}))
	tab.Must(tab.DropParts(tab.Life, nil))
	tab.HoldsParts(threeNames)
}

func TestDroppingAllPartsSparesThoseOfALifeThatBeganMeanwhile(t *testing.T) {
	tab, _ := connect(t)
	tab.AddParts("a", "p")
	jstest.Replace(t, "IDBDatabase.prototype", "transaction", `function (stores, mode, options) {
		if (mode === 'readwrite') {
			const log = original.call(this, 'log', mode).objectStore('log')
			log.clear()
			log.put({ at: 'q', head: new TextEncoder().encode('q'), values: ['q'] })
		}
		return original.call(this, stores, mode, options)
	}`)
	tab.Must(tab.DropParts(tab.Life, nil))
	tab.HoldsParts(threeNames, "q")
}
