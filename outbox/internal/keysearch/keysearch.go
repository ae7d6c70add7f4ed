package keysearch

import (
	"strings"
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
)

// firstBackOff follows a Check that found out nothing.
const firstBackOff = time.Second

// Searches holds the Entries that wait for a key, during one term.
//
// Invariant: while a search has Entries, its alarm is set or its Identify is on its way to the store.
// Each of these ends by releasing them, and one that still lacks its key comes back to Await.
type Searches struct {
	Timers *timer.Timers
	// Ask begins a Check, and returns its number, or 0 if none can be made now.
	Ask func(*model.Keyless) uint64
	// Store commits an operation. [Searches.Stored] must follow.
	Store   func(*ledger.Identify)
	Release func(*ledger.Entry)

	byTempID map[string]*search
	byCheck  map[uint64]*search
}

type search struct {
	tempID   string
	waiting  []*ledger.Entry
	check    uint64 // the number of the one that is awaited
	failures int
	alarm    timer.Alarm
}

// Await holds an Entry until there is news of a keyless row. With no source to ask, nothing is found.
func (s *Searches) Await(k *model.Keyless, e *ledger.Entry, hasSource bool) {
	if s.byTempID == nil {
		s.byTempID, s.byCheck = map[string]*search{}, map[uint64]*search{}
	}
	x := s.byTempID[k.Key]
	if x == nil {
		x = &search{tempID: k.Key}
		s.byTempID[k.Key] = x
	}
	x.waiting = append(x.waiting, e)
	switch {
	case len(x.waiting) > 1:
	case hasSource:
		s.ask(x, k)
	default:
		// The commit that is being planned can take no more operations.
		s.Timers.Set(&x.alarm, 0, func() { s.found(x, nil) })
	}
}

func (s *Searches) ask(x *search, k *model.Keyless) {
	x.check = s.Ask(k)
	if x.check == 0 {
		s.backOff(x)
		return
	}
	s.byCheck[x.check] = x
	s.Timers.Set(&x.alarm, call.CheckTime, func() { s.backOff(x) })
}

// Checked takes the answer to a Check, if that is one of its own.
func (s *Searches) Checked(number uint64, finding judge.Finding, keys []string) {
	switch x := s.byCheck[number]; {
	case x == nil:
	case finding == judge.FoundUnknown:
		s.backOff(x)
	case finding == judge.FoundGone:
		s.found(x, keys)
	default:
		s.found(x, []string{x.tempID})
	}
}

func (s *Searches) endWait(x *search) {
	x.alarm.Clear()
	delete(s.byCheck, x.check)
	x.check = 0
}

func (s *Searches) found(x *search, keys []string) {
	s.endWait(x)
	s.Store(&ledger.Identify{TempID: x.tempID, Keys: keys})
}

func (s *Searches) backOff(x *search) {
	s.endWait(x)
	x.failures++
	s.Timers.Set(&x.alarm, s.Timers.BackOff(firstBackOff, x.failures), func() { s.release(x) })
}

func (s *Searches) release(x *search) {
	waiting := x.waiting
	x.waiting = nil
	for _, e := range waiting {
		s.Release(e)
	}
}

// Stored ends the search that an operation answers.
func (s *Searches) Stored(op *ledger.Identify) {
	if x := s.byTempID[op.TempID]; x != nil {
		delete(s.byTempID, op.TempID)
		s.endWait(x)
		s.release(x)
	}
}

// Hurry ends every back-off.
func (s *Searches) Hurry() {
	for _, tempID := range model.SortedKeys(s.byTempID, strings.Compare) {
		if x := s.byTempID[*tempID]; x.check == 0 && x.alarm.IsSet() {
			x.alarm.Clear()
			x.failures = 0
			s.release(x)
		}
	}
}

// Clear drops every search, with its Entries.
func (s *Searches) Clear() {
	for _, x := range s.byTempID {
		x.alarm.Clear()
	}
	s.byTempID, s.byCheck = nil, nil
}
