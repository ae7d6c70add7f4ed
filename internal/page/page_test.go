//go:build js && wasm

package page_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/jstest"
	"github.com/wasm-outbox/wasm-outbox/internal/page"
)

type recorder struct{ calls []string }

func (r *recorder) SetOnline(online bool) { r.calls = append(r.calls, fmt.Sprint("online ", online)) }
func (r *recorder) SetHidden(hidden bool) { r.calls = append(r.calls, fmt.Sprint("hidden ", hidden)) }
func (r *recorder) Look()                 { r.calls = append(r.calls, "look") }
func (r *recorder) Suspend()              { r.calls = append(r.calls, "suspend") }
func (r *recorder) Leave()                { r.calls = append(r.calls, "leave") }
func (r *recorder) Resume()               { r.calls = append(r.calls, "resume") }

// Each event at the target where browsers fire it. Only visibilitychange bubbles.
const fireAll = `() => {
	for (const name of ['offline', 'online']) dispatchEvent(new Event(name))
	document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))
	dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))
	for (const name of ['freeze', 'resume']) document.dispatchEvent(new Event(name))
	dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))
	dispatchEvent(new PageTransitionEvent('pagehide'))
}`

func TestWatchPassesEventsOnUntilStopped(t *testing.T) {
	jstest.Replace(t, "navigator", "onLine", "false")
	for connectivity, want := range map[bool][]string{
		true:  {"online false", "online true", "hidden false", "look", "suspend", "suspend", "resume", "online false", "resume", "online false", "leave"},
		false: {"hidden false", "look", "suspend", "suspend", "resume", "resume", "leave"},
	} {
		earlier, later := &recorder{}, &recorder{}
		current := earlier
		stop := page.Watch(func() page.Listener { return current }, connectivity)
		current = later
		jstest.Run(t, fireAll)
		stop()
		jstest.Run(t, fireAll)
		if !slices.Equal(later.calls, want) || earlier.calls != nil {
			t.Errorf("with connectivity %v the calls were %q and %q, want only %q", connectivity, later.calls, earlier.calls, want)
		}
	}
}

func TestOnlineUnlessTheBrowserSaysNo(t *testing.T) {
	for claim, want := range map[string]bool{"true": true, "undefined": true, "false": false} {
		if jstest.Replace(t, "navigator", "onLine", claim); page.Online() != want {
			t.Errorf("with onLine = %s Online is %v", claim, !want)
		}
	}
}

func TestPersistAsksAndTakesAnyAnswer(t *testing.T) {
	jstest.Replace(t, "globalThis", "asked", "[]")
	for _, answer := range []string{"return Promise.resolve(false)", "return Promise.reject(new Error())", "throw new Error()"} {
		jstest.Replace(t, "navigator.storage", "persist", "() => { asked.push(1); "+answer+" }")
		page.Persist()
	}
	jstest.Replace(t, "navigator", "storage", "undefined")
	page.Persist()
	if asked := jstest.Run(t, `() => asked.length`).Int(); asked != 3 {
		t.Errorf("the browser was asked %d times, want 3", asked)
	}
}

func TestClockCallsLaterUnlessStopped(t *testing.T) {
	for _, delay := range []time.Duration{0, 20 * time.Millisecond} {
		calls := make(chan string, 2)
		page.Clock{}.After(delay, func() { calls <- "stopped" })()
		page.Clock{}.After(delay, func() { calls <- "kept" })
		if len(calls) > 0 {
			t.Errorf("After(%v) called at once", delay)
		}
		if call := jstest.Receive(t, calls); call != "kept" {
			t.Errorf("After(%v) called what was stopped", delay)
		}
	}
}

func TestPacerLetsOtherTasksRunOnceItsTimeIsUp(t *testing.T) {
	var pacer page.Pacer
	for round := range 3 {
		ran := make(chan struct{}, 1)
		page.Clock{}.After(0, func() { ran <- struct{}{} })
		if round == 0 {
			if pacer.Step(); len(ran) > 0 {
				t.Fatal("the first step waited")
			}
		}
		// Sleeping would let the task run by itself.
		for end := time.Now().Add(15 * time.Millisecond); time.Now().Before(end); {
			runtime.KeepAlive(end)
		}
		pacer.Step()
		if len(ran) == 0 {
			t.Fatalf("round %d kept the page to itself", round)
		}
	}
}

func TestIDsAreDistinctUUIDsOfVersion4(t *testing.T) {
	var ids page.IDs
	seen := map[string]bool{}
	for range 1000 {
		id := ids.New().String()
		if seen[id] || id[14] != '4' || !strings.ContainsAny(id[19:20], "89ab") {
			t.Fatalf("got %s after %d others", id, len(seen))
		}
		seen[id] = true
	}
}
