//go:build js && wasm

// Package ipcstore keeps the log in another process, such as Electron's main
// one. Each call is one message; js/sqlite/protocol.ts describes them.
//
// A message can arrive after its sender has given up on it, or has reloaded. So
// each carries the other side's epoch, and is turned away if that has passed. A
// new Store, one that lost an answer, and one that was disconnected during a call,
// starts a new epoch. Other Stores then send their message again, which a page
// that is gone cannot do, and a call that was disconnected does not.
package ipcstore

import (
	"errors"
	"syscall/js"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/internal/jsvalue"
	"github.com/wasm-outbox/wasm-outbox/internal/page"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// patience outlasts the 30 s for which SQLite waits on a busy file.
var patience = 40 * time.Second

// sendLimit is far more than the windows that can start during one call.
const sendLimit = 100

var object, array = js.Global().Get("Object"), js.Global().Get("Array")

// A Store implements [outbox.Store].
type Store struct {
	host       js.Value
	name, user string
	packer     jsvalue.Packer
	epoch      string   // empty asks for a new one
	running    *request // the only call that may still send
}

// A request is a call's arguments. An op ignores those that it does not need.
type request struct {
	op        string
	life      outbox.Life
	seq       uint64
	records   []outbox.Record
	addresses []outbox.Address
	parts     []outbox.Part
	names     []string
}

// New returns a user's store behind the host's callStore. name and user are JSON text.
func New(host js.Value, name, user string, packer jsvalue.Packer) *Store {
	return &Store{host: host, name: name, user: user, packer: packer}
}

// Claim implements [outbox.Store].
func (s *Store) Claim() error {
	_, err := s.call(&request{op: "claim"})
	return err
}

// Read implements [outbox.Store].
func (s *Store) Read(after uint64) (outbox.Tail, error) {
	return s.call(&request{op: "read", seq: after})
}

// Append implements [outbox.Store].
func (s *Store) Append(life outbox.Life, after uint64, record outbox.Record) (outbox.Tail, error) {
	return s.call(&request{op: "append", life: life, seq: after, records: []outbox.Record{record}, parts: record.Parts})
}

// Compact implements [outbox.Store].
func (s *Store) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	_, err := s.call(&request{op: "compact", life: life, seq: through, records: pages})
	return err
}

// Drop implements [outbox.Store].
func (s *Store) Drop(life outbox.Life, addresses []outbox.Address) error {
	_, err := s.call(&request{op: "drop", life: life, addresses: addresses})
	return err
}

// ReadParts implements [outbox.Store]. The reply has a record for each name.
func (s *Store) ReadParts(names []string) ([]outbox.Part, error) {
	tail, err := s.call(&request{op: "readParts", names: names})
	if err != nil {
		return nil, err
	}
	if len(tail.Records) != len(names) {
		return nil, errors.New("the reply does not have a part for each name")
	}
	parts := make([]outbox.Part, len(names))
	for i, record := range tail.Records {
		parts[i] = outbox.Part{Name: names[i], Head: record.Head, Values: record.Values}
	}
	return parts, nil
}

// DropParts implements [outbox.Store].
func (s *Store) DropParts(life outbox.Life, names []string) error {
	op := "dropParts"
	if names == nil {
		op = "dropAllParts"
	}
	_, err := s.call(&request{op: op, life: life, names: names})
	return err
}

// Reset implements [outbox.Store].
func (s *Store) Reset(life outbox.Life, after uint64) (outbox.Tail, error) {
	return s.call(&request{op: "reset", life: life, seq: after})
}

// Disconnect implements [outbox.Store]. Nothing is held between calls. A running
// call still waits for the answer to what it has sent, since that may have been stored.
func (s *Store) Disconnect() {
	if s.running != nil {
		s.running = nil
		s.epoch = ""
	}
}

func (s *Store) message(r *request) js.Value {
	var pacer page.Pacer
	pack := func(head []byte, values []outbox.Value) js.Value {
		pacer.Step()
		packed := object.New()
		packed.Set("head", jscall.FromBytes(head))
		packed.Set("values", s.packer.ForStore(values))
		return packed
	}
	records := array.New()
	for i, record := range r.records {
		records.SetIndex(i, pack(record.Head, record.Values))
	}
	parts := array.New()
	for i, part := range r.parts {
		packed := pack(part.Head, part.Values)
		packed.Set("name", part.Name)
		parts.SetIndex(i, packed)
	}
	names := array.New()
	for i, name := range r.names {
		names.SetIndex(i, name)
	}
	addresses := array.New()
	for i, at := range r.addresses {
		addresses.SetIndex(i, []any{at.Seq, at.Page})
	}
	message := object.New()
	message.Set("op", r.op)
	message.Set("name", s.name)
	message.Set("user", s.user)
	message.Set("life", r.life.ID)
	message.Set("resets", r.life.Resets)
	message.Set("seq", r.seq)
	message.Set("records", records)
	message.Set("addresses", addresses)
	message.Set("parts", parts)
	message.Set("names", names)
	return message
}

func (s *Store) call(r *request) (tail outbox.Tail, err error) {
	s.running = r
	defer func() {
		if s.running == r {
			s.running = nil
		}
	}()
	message := s.message(r)
	for range sendLimit {
		if s.running != r {
			return tail, outbox.ErrDisconnected
		}
		message.Set("epoch", s.epoch)
		reply, err := s.send(message)
		outcome := ""
		if err == nil {
			err = jscall.Try(func() {
				if outcome = reply.Get("outcome").String(); outcome == "done" {
					tail = s.tailOf(reply)
				}
			})
		}
		if err != nil {
			s.epoch = ""
			return outbox.Tail{}, outbox.Because(outbox.ErrUnsure, err.Error())
		}
		if outcome == "done" {
			return tail, nil
		}
		if outcome != "late" {
			return tail, refusal(outcome, reply.Get("reason").String())
		}
		if s.running == r {
			s.epoch = reply.Get("epoch").String()
		}
	}
	return tail, errors.New("every message was turned away as late; call serveSqlite once, not for each message")
}

func (s *Store) send(message js.Value) (js.Value, error) {
	var reply js.Value
	answered := make(chan *jscall.Error, 1)
	jscall.Then(s.host.Call("callStore", message), func(value js.Value, err *jscall.Error) {
		reply = value
		answered <- err
	})
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	select {
	case err := <-answered:
		if err != nil {
			return reply, err
		}
		return reply, nil
	case <-timeout.C:
		return reply, errors.New("timed out")
	}
}

func refusal(outcome, reason string) error {
	kind := outbox.ErrUnsure
	switch outcome {
	case "failed":
		return errors.New(reason)
	case "stale":
		kind = outbox.ErrStale
	case "full":
		kind = outbox.ErrQuota
	case "unsupported":
		kind = outbox.ErrUnsupported
	}
	return outbox.Because(kind, reason)
}

func (s *Store) tailOf(reply js.Value) outbox.Tail {
	tail := outbox.Tail{
		Life:         outbox.Life{ID: reply.Get("life").String(), Resets: uint64(reply.Get("resets").Float())},
		OtherUser:    reply.Get("otherUser").Bool(),
		HadOtherUser: reply.Get("hadOtherUser").Bool(),
		Appended:     uint64(reply.Get("appended").Float()),
	}
	records := reply.Get("records")
	var pacer page.Pacer
	for range records.Length() {
		pacer.Step()
		record := records.Call("next")
		tail.Records = append(tail.Records, outbox.Record{
			Address: outbox.Address{Seq: uint64(record.Get("seq").Float()), Page: record.Get("page").Int()},
			Head:    jscall.ToBytes(record.Get("head")),
			Values:  s.packer.Unpack(record.Get("values")),
		})
	}
	return tail
}
