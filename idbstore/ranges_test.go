//go:build js && wasm

package idbstore

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/storetest"
)

// fill appends records whose texts count from 0, in one transaction.
func fill(t *testing.T, store *Store, count int) (texts []string) {
	tamper(t, store, `for (let n = 0; n < `+strconv.Itoa(count)+`; n++)
		log.add({ head: new TextEncoder().encode(n), values: [String(n)] })`)
	for n := range count {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}

// failFirstGetAll has the next getAll report an error, while its transaction goes through.
func failFirstGetAll(t *testing.T, name string) {
	jstest.Replace(t, "IDBObjectStore.prototype", "getAll", `function (range) {
		IDBObjectStore.prototype.getAll = original
		return Object.defineProperties(original.call(this, range), {
			error: { value: new DOMException('Made to fail.', '`+name+`') },
			result: { value: undefined },
		})
	}`)
}

func TestALogOfAnyLengthIsReadWholeInShortRanges(t *testing.T) {
	jstest.Replace(t, "globalThis", "asked", "[]")
	jstest.Replace(t, "IDBObjectStore.prototype", "getAll", `function (range) {
		return asked[asked.push(original.call(this, range)) - 1]
	}`)
	for count, longest := range map[int]int{0: 1, 1: 1, 2: 1, leastRanges + 1: 2, 1000: 33, 7001: recordsPerRange} {
		tab, store := connect(t)
		tab.Must(tab.Compact(tab.Life, tab.Add("gone"), storetest.Records("x", "y")))
		tab.Holds(0, append([]string{"x#1", "y#2"}, fill(t, store, count)...)...)
		if got := jstest.Run(t, `() => Math.max(...asked.splice(0).map(({ result }) => result.length))`).Int(); got > longest {
			t.Errorf("one range held %d of %d records, want at most %d", got, count, longest)
		}
	}
}

func TestOtherTasksRunBetweenSlowRanges(t *testing.T) {
	tab, _ := connect(t)
	tab.Add("a", "b", "c")
	jstest.Replace(t, "globalThis", "tasks", "new Set()")
	jstest.Replace(t, "globalThis", "task", "{ number: 0 }")
	jstest.Replace(t, "IDBObjectStore.prototype", "getAll", `function (range) {
		const request = original.call(this, range)
		return Object.defineProperty(request, 'result', { get() {
			tasks.add(task.number)
			queueMicrotask(() => task.number++)
			for (const until = performance.now() + 20; performance.now() < until; );
			return Reflect.get(IDBRequest.prototype, 'result', request)
		} })
	}`)
	tab.Holds(0, "a", "b", "c")
	if got := jstest.Run(t, `() => tasks.size`).Int(); got != 3 {
		t.Errorf("three slow ranges were decoded in %d tasks", got)
	}
}

func TestACompactionAfterTheLogWasDividedLosesNothing(t *testing.T) {
	tab, store := connect(t)
	texts := fill(t, store, 100)
	jstest.Replace(t, "IDBObjectStore.prototype", "getAllKeys", `function (range) {
		const log = this.transaction.db.transaction('log', 'readwrite').objectStore('log')
		const record = (text) => ({ head: new TextEncoder().encode(text), values: [text] })
		log.delete(IDBKeyRange.upperBound(2))
		log.put({ ...record('x'), at: 1 + 2 ** -20 }) // between the first range's key and the second's
		log.add(record('new'))
		return original.call(this, range)
	}`)
	tab.Holds(0, slices.Concat([]string{"x#1"}, texts[2:], []string{"new"})...)
}

func TestAnUnreadableRangeIsNotTakenForAnEmptyOne(t *testing.T) {
	tab, _ := connect(t)
	tab.Add("a", "b", "c")
	failFirstGetAll(t, "NotReadableError")
	tab.Holds(0, "a", "b", "c")
}

func TestAnAppendWhoseReadFailedIsUnsure(t *testing.T) {
	for _, name := range []string{"NotReadableError", "DataError"} {
		tab, _ := connect(t)
		failFirstGetAll(t, name)
		if _, err := tab.Append(tab.Life, 0, storetest.Record("a")); !errors.Is(err, outbox.ErrUnsure) {
			t.Errorf("after a %s Append returned %v, want ErrUnsure", name, err)
		}
		tab.Holds(0, "a")
	}
}
