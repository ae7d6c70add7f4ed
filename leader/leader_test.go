//go:build js && wasm

package leader_test

import (
	"testing"

	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
	"github.com/wasm-outbox/wasm-outbox/leader"
)

type request struct {
	t       *testing.T
	changes chan bool
	release func()
}

func ask(t *testing.T, steal bool) *request {
	lock, supported := leader.New(t.Name())
	if !supported {
		t.Fatal("this browser has no Web Locks")
	}
	r := &request{t: t, changes: make(chan bool, 10)}
	r.release = lock.Request(steal, func(held bool) { r.changes <- held })
	t.Cleanup(r.release)
	return r
}

func (r *request) becomes(want bool) *request {
	r.t.Helper()
	if held := jstest.Receive(r.t, r.changes); held != want {
		r.t.Fatalf("held became %v, want %v", held, want)
	}
	return r
}

// heardNothing first waits until the browser has as many requests queued as it should.
func (r *request) heardNothing(queued int) {
	r.t.Helper()
	jstest.Run(r.t, `async (name, queued) => {
		while ((await navigator.locks.query()).pending.filter((lock) => lock.name === name).length !== queued);
	}`, r.t.Name(), queued)
	if len(r.changes) > 0 {
		r.t.Fatalf("held became %v", <-r.changes)
	}
}

func TestLockPassesOnInOrder(t *testing.T) {
	first := ask(t, false).becomes(true)
	second, third := ask(t, false), ask(t, false)
	second.heardNothing(2)
	first.release()
	second.becomes(true)
	third.heardNothing(1)
	first.heardNothing(1)
}

func TestReleaseLeavesTheQueue(t *testing.T) {
	holder := ask(t, false).becomes(true)
	leaver, stayer := ask(t, false), ask(t, false)
	leaver.release()
	leaver.heardNothing(1)
	holder.release()
	stayer.becomes(true)
	leaver.heardNothing(0)
}

func TestStealTellsTheHolderAndPassesTheQueue(t *testing.T) {
	holder := ask(t, false).becomes(true)
	waiter := ask(t, false)
	thief := ask(t, true).becomes(true)
	holder.becomes(false).release()
	waiter.heardNothing(1)
	thief.release()
	waiter.becomes(true)
}

func TestReleaseBeforeTheGrantFreesTheLock(t *testing.T) {
	for _, steal := range []bool{false, true} {
		hasty := ask(t, steal)
		hasty.release()
		ask(t, false).becomes(true).release()
		hasty.heardNothing(0)
	}
}

func TestOfTwoStealsAtOnceTheFirstEndsWithoutTheLock(t *testing.T) {
	first, second := ask(t, true), ask(t, true)
	second.becomes(true)
	if jstest.Receive(t, first.changes) {
		first.becomes(false)
	}
	first.heardNothing(0)
}

func TestRefusalIsReportedAsNotHeld(t *testing.T) {
	jstest.Replace(t, "navigator.locks", "request", `() => Promise.reject(new DOMException('No.', 'SecurityError'))`)
	ask(t, false).becomes(false)
}

func TestPageWithoutWebLocks(t *testing.T) {
	jstest.Replace(t, "navigator", "locks", "undefined")
	if _, supported := leader.New("name"); supported {
		t.Error("New reported a lock")
	}
}
