//go:build js && wasm

// Package ipcstore keeps the log in another process, such as Electron's main
// one. Each call is one message; js/sqlite/protocol.ts describes them.
//
// A message can arrive after its sender has given up on it, or has reloaded. So
// each carries the other side's epoch, and is turned away if that has passed. A
// new Store, and one that lost an answer, starts a new epoch. Other Stores then
// send their message again, which a page that is gone cannot do.
package ipcstore

import (
	"errors"
	"syscall/js"
	"time"

	"github.com/wasm-outbox/wasm-outbox/jscall"
	"github.com/wasm-outbox/wasm-outbox/jsvalue"
	"github.com/wasm-outbox/wasm-outbox/outbox"
	"github.com/wasm-outbox/wasm-outbox/page"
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
	epoch      string // empty asks for a new one
}

// New returns a user's store behind the host's callStore. name and user are JSON text.
func New(host js.Value, name, user string, packer jsvalue.Packer) *Store {
	return &Store{host: host, name: name, user: user, packer: packer}
}

// Claim implements [outbox.Store].
func (s *Store) Claim() error {
	_, err := s.call(s.message("claim", outbox.Life{}, 0))
	return err
}

// Read implements [outbox.Store].
func (s *Store) Read(after uint64) (outbox.Tail, error) {
	return s.call(s.message("read", outbox.Life{}, after))
}

// Append implements [outbox.Store].
func (s *Store) Append(life outbox.Life, after uint64, record outbox.Record) (outbox.Tail, error) {
	return s.call(s.message("append", life, after, record))
}

// Compact implements [outbox.Store].
func (s *Store) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	_, err := s.call(s.message("compact", life, through, pages...))
	return err
}

// Drop implements [outbox.Store].
func (s *Store) Drop(life outbox.Life, addresses []outbox.Address) error {
	message := s.message("drop", life, 0)
	list := message.Get("addresses")
	for i, at := range addresses {
		list.SetIndex(i, []any{at.Seq, at.Page})
	}
	_, err := s.call(message)
	return err
}

// Reset implements [outbox.Store].
func (s *Store) Reset(life outbox.Life, after uint64) (outbox.Tail, error) {
	return s.call(s.message("reset", life, after))
}

// Disconnect implements [outbox.Store]. Nothing is held between calls.
func (s *Store) Disconnect() {}

func (s *Store) message(op string, life outbox.Life, seq uint64, records ...outbox.Record) js.Value {
	list := array.New()
	var pacer page.Pacer
	for i, record := range records {
		pacer.Step()
		packed := object.New()
		packed.Set("head", jscall.FromBytes(record.Head))
		packed.Set("values", s.packer.ForStore(record.Values))
		list.SetIndex(i, packed)
	}
	message := object.New()
	message.Set("op", op)
	message.Set("name", s.name)
	message.Set("user", s.user)
	message.Set("life", life.ID)
	message.Set("resets", life.Resets)
	message.Set("seq", seq)
	message.Set("records", list)
	message.Set("addresses", array.New())
	return message
}

func (s *Store) call(message js.Value) (tail outbox.Tail, err error) {
	for range sendLimit {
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
		s.epoch = reply.Get("epoch").String()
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
		Life:      outbox.Life{ID: reply.Get("life").String(), Resets: uint64(reply.Get("resets").Float())},
		OtherUser: reply.Get("otherUser").Bool(),
		Appended:  uint64(reply.Get("appended").Float()),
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
