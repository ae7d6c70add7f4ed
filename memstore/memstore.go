// Package memstore keeps the log in memory, for as long as the process lives.
package memstore

import (
	"slices"
	"sync"
	"uuid"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Users holds the stores of one name. The zero value is ready to use.
type Users struct {
	mu      sync.Mutex
	current *store
	shared  bool // more than one user has been current
	stores  map[string]*store
}

// Open returns a user's store, the same one each time.
func (u *Users) Open(user string) outbox.Store {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stores == nil {
		u.stores = map[string]*store{}
	}
	if u.stores[user] == nil {
		u.stores[user] = &store{users: u, life: outbox.Life{ID: uuid.New().String()}, parts: map[string]outbox.Part{}}
	}
	return u.stores[user]
}

type store struct {
	users   *Users
	life    outbox.Life
	last    uint64
	records []outbox.Record
	parts   map[string]outbox.Part
}

func (s *store) Claim() error {
	s.users.mu.Lock()
	defer s.users.mu.Unlock()
	s.users.shared = s.users.shared || s.isDisplaced()
	s.users.current = s
	return nil
}

func (s *store) Read(after uint64) (outbox.Tail, error) {
	s.users.mu.Lock()
	defer s.users.mu.Unlock()
	return s.tail(after), nil
}

func (s *store) Append(life outbox.Life, after uint64, record outbox.Record) (tail outbox.Tail, err error) {
	err = s.change(life, func() {
		tail = s.tail(after)
		s.last++
		tail.Appended = s.last
		for _, part := range record.Parts {
			s.parts[part.Name] = part
		}
		record.Address, record.Parts = outbox.Address{Seq: s.last}, nil
		s.records = append(s.records, record)
	})
	return tail, err
}

func (s *store) Compact(life outbox.Life, through uint64, pages []outbox.Record) error {
	return s.change(life, func() {
		pages = slices.Clone(pages)
		for i := range pages {
			pages[i].Address = outbox.Address{Seq: through, Page: i + 1}
		}
		s.records = slices.Concat(pages, s.after(through))
	})
}

func (s *store) Drop(life outbox.Life, addresses []outbox.Address) error {
	return s.change(life, func() {
		s.records = slices.DeleteFunc(s.records, func(record outbox.Record) bool {
			return slices.Contains(addresses, record.Address)
		})
	})
}

func (s *store) ReadParts(names []string) ([]outbox.Part, error) {
	s.users.mu.Lock()
	defer s.users.mu.Unlock()
	parts := make([]outbox.Part, len(names))
	for i, name := range names {
		parts[i] = s.parts[name]
		parts[i].Name = name
	}
	return parts, nil
}

func (s *store) DropParts(life outbox.Life, names []string) error {
	return s.change(life, func() {
		if names == nil {
			clear(s.parts)
		}
		for _, name := range names {
			delete(s.parts, name)
		}
	})
}

func (s *store) Reset(life outbox.Life, after uint64) (tail outbox.Tail, err error) {
	err = s.change(life, func() {
		s.life.Resets++
		tail = s.tail(after)
		s.records = nil
		clear(s.parts)
	})
	return tail, err
}

func (s *store) Disconnect() {}

func (s *store) change(life outbox.Life, apply func()) error {
	s.users.mu.Lock()
	defer s.users.mu.Unlock()
	if life != s.life {
		return outbox.ErrStale
	}
	apply()
	return nil
}

func (s *store) isDisplaced() bool { return s.users.current != nil && s.users.current != s }

func (s *store) tail(after uint64) outbox.Tail {
	return outbox.Tail{
		Life:         s.life,
		OtherUser:    s.isDisplaced(),
		HadOtherUser: s.users.shared || s.isDisplaced(),
		Records:      slices.Clone(s.after(after)),
	}
}

func (s *store) after(seq uint64) []outbox.Record {
	start := len(s.records)
	for start > 0 && s.records[start-1].Seq > seq {
		start--
	}
	return s.records[start:]
}
