package bridge_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/bridge"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Commands as js/engine/protocol.ts writes them.
const (
	openAnn      = `["open",1,"\"app\"","memory",true,"\"ann\"",1,16,1,false,false,false,false,false]`
	openBob      = `["open",2,"\"app\"","memory",true,"\"bob\"",1,16,1,false,false,false,false,false]`
	openUpgraded = `["open",2,"\"app\"","memory",true,"\"ann\"",2,16,1,false,true,true,false,false]`
	setUp        = `["handle","\"todos\"","",true,true,true,0,"",false,false,"attach","1","\"todos\"","",false,true,true,"watch",true]`
	insert       = `["submit",7,false,[1,1,"\"todos\"","a","insert",false,"",true,"",false,false,"",false,false,false,false,10,0,0,1,"list"]]`
	action       = `["submit",8,false,[1,0,"\"share\"",true,false,"a\"lane\"",true,false,false,false,10,0,0,0]]`
	ingest       = `["ingest","1",["listed",null,0,1,"\"b\"",true,"3",false,false,1,"after",true],"sourceReady","1"]`
	delivery     = `["land",1,[false,"7",1,false,"\"a\"",true,"2",false,false,0]]`
	refusal      = `["land",1,[true,"Error","a \"b\"\n\\ é",400,"",0,false,"",false,false,false,0,null,0,0]]`
	closing      = `["close",9]`
	migrated     = `[[false,false,true,0,1,"other"]]`
)

type failure struct {
	Code  string
	Cause struct {
		Message string
		Status  int
	}
}

type update struct {
	Session  int
	Requests []struct {
		Flights []struct{ Key, Op string }
	}
	Entries []struct {
		Collection, Status string
		Error              failure
	}
	Saved []int
	Done  []struct {
		Ticket  int
		Failure *failure
	}
}

// A shim stands in for the JavaScript side.
type shim struct {
	*bridge.Bridge
	browser *fake.Browser
	updates []update
	closed  bool
}

func messageOf(text string) bridge.Message {
	return bridge.Message{Text: text, Values: slices.Repeat([]outbox.Value{fake.Row{}}, 8)}
}

// newShim fails the test if the Bridge ever says something that is not JSON.
func newShim(t *testing.T, migration string) *shim {
	s := &shim{browser: fake.NewBrowser(1)}
	parse := func(message bridge.Message, into any) {
		if err := json.Unmarshal([]byte(message.Text), into); err != nil {
			t.Fatalf("%v: %q", err, message.Text)
		}
	}
	s.Bridge = &bridge.Bridge{
		Env: func(options *bridge.Options) outbox.Env {
			return outbox.Env{
				Store: s.browser.Stores.Open(options.Config.User), Values: fake.Values{}, Clock: s.browser, NewID: s.browser.NewID,
				Go: func(work, done func()) { s.browser.After(time.Millisecond, func() { work(); done() }) },
			}
		},
		Publish: func(message bridge.Message) {
			var u update
			parse(message, &u)
			s.updates = append(s.updates, u)
		},
		Migrate: func(message bridge.Message) bridge.Message {
			parse(message, new([]any))
			return messageOf(migration)
		},
		Persist: func() {},
		Closed:  func() { s.closed = true },
	}
	return s
}

// say sends a Message, and returns all that the Bridge says in the next second, as one update.
func (s *shim) say(text string) (all update, err error) {
	s.updates = nil
	err = s.Receive(messageOf(text))
	s.browser.Advance(time.Second)
	for _, u := range s.updates {
		all.Session = u.Session
		all.Requests, all.Entries = append(all.Requests, u.Requests...), append(all.Entries, u.Entries...)
		all.Saved, all.Done = append(all.Saved, u.Saved...), append(all.Done, u.Done...)
	}
	return all, err
}

func TestAWriteCrossesBothWays(t *testing.T) {
	s := newShim(t, "")
	got, err := s.say(openAnn + setUp + insert)
	if err != nil || !slices.Equal(got.Saved, []int{7}) || len(got.Requests) != 1 || got.Requests[0].Flights[0] != (struct{ Key, Op string }{`"a"`, "insert"}) {
		t.Fatalf("after the write: %+v, %v", got, err)
	}
	if got, err = s.say(delivery); err != nil || len(got.Done) != 1 || got.Done[0].Ticket != 7 || got.Done[0].Failure != nil {
		t.Fatalf("after the reply: %+v, %v", got, err)
	}
}

func TestWritesInOneMessageKeepTheirOrderAndCollections(t *testing.T) {
	s := newShim(t, "")
	other := strings.NewReplacer(",7,", ",9,", "todos", "notes").Replace(insert)
	got, err := s.say(openAnn + `["watch",true]` + insert + other + action + `["flush",3]` + strings.Replace(insert, ",7,", ",10,", 1))
	var collections []string
	for _, e := range got.Entries {
		collections = append(collections, e.Collection)
	}
	if err != nil || !slices.Equal(got.Saved, []int{7, 9, 8, 10}) || !slices.Equal(collections, []string{`"todos"`, `"notes"`, "", `"todos"`}) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestARefusalKeepsItsText(t *testing.T) {
	s := newShim(t, "")
	_, _ = s.say(openAnn + setUp + insert)
	got, err := s.say(refusal)
	if err != nil || len(got.Done) != 1 {
		t.Fatalf("%+v, %v", got, err)
	}
	if f := got.Done[0].Failure; f.Code != "rejected" || f.Cause.Status != 400 || f.Cause.Message != "a \"b\"\n\\ é" {
		t.Errorf("%+v", f)
	}
}

func TestTheNextUserStartsOnceTheLastHasStoredItsWrites(t *testing.T) {
	s := newShim(t, "")
	_, _ = s.say(openAnn + setUp)
	got, err := s.say(insert + closing + openBob + setUp)
	if err != nil || !slices.Equal(got.Saved, []int{7}) || got.Session != 2 || s.closed {
		t.Fatalf("%+v, %v, closed: %v", got, err, s.closed)
	}
	if !slices.IsSortedFunc(s.updates, func(a, b update) int { return a.Session - b.Session }) {
		t.Errorf("the users' updates are mixed: %+v", s.updates)
	}
	if _, _ = s.say(`["close",10]`); !s.closed {
		t.Error("the last close was not reported")
	}
}

func TestAMalformedMigrationFailsItsEntry(t *testing.T) {
	for reply, want := range map[string]string{migrated: "", "[false]": "version"} {
		s := newShim(t, reply)
		_, _ = s.say(openAnn + insert)
		got, err := s.say(closing + openUpgraded + setUp)
		if err != nil || len(got.Entries) == 0 || got.Entries[len(got.Entries)-1].Error.Code != want {
			t.Errorf("%q: %+v, %v", reply, got, err)
		}
	}
}

func TestAMalformedMessageChangesNothing(t *testing.T) {
	s := newShim(t, "")
	_, _ = s.say(openAnn + setUp)
	bad := []string{`["shout"]`, `["flush",-1]`, `["retry","x","no id"]`, `["submit",1,false,999999999]`, insert + `["flush","x"]`}
	for cut := len("[") + 1; cut < len(insert)-len("]"); cut++ {
		bad = append(bad, insert[:cut])
	}
	for _, text := range bad {
		if got, err := s.say(text); err == nil || len(s.updates) > 0 {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

// FuzzReceive wants any two Messages and any answer of migrate to cause no panic,
// no busy loop and nothing but JSON.
func FuzzReceive(f *testing.F) {
	const id = "00000000-0000-0000-0000-000000000000"
	for _, second := range []string{
		delivery, refusal, closing + openBob, closing + openUpgraded + setUp, `["reset",1,"claim",2,"flush",3]`,
		`["retry",1,"` + id + `","discard",2,"` + id + `",true]`, `["online",false,"sourceFailed","1","",true,false,"detach","1"]`,
		`["attach","2","\"todos\"","q",true,true,true,"want","2","*",true,"synced","2","7","unwant","2","*"]`,
	} {
		f.Add(insert+action+ingest, second, migrated)
	}
	f.Fuzz(func(t *testing.T, first, second, migration string) {
		s := newShim(t, migration)
		if _, err := s.say(openAnn + setUp); err != nil {
			t.Fatal(err)
		}
		_, _ = s.say(first)
		_, _ = s.say(second)
	})
}
