//go:build js && wasm

package idbstore

import (
	"errors"
	"slices"
	"syscall/js"

	"github.com/hack-pad/go-indexeddb/idb"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A name's database holds the current user under currentKey, and each user who has
// been current under everPrefix and their name. The first sorts before the others.
const (
	currentKey = "user"
	everPrefix = "user:"
	// usersToRead is the current user and two more, of whom one must be someone else.
	usersToRead = 3
)

func createUsers(db *idb.Database) error {
	_, err := db.CreateObjectStore("meta", idb.ObjectStoreOptions{})
	return err
}

// Claim implements [outbox.Store].
func (s *session) Claim() error {
	s.data.startOpening()
	return reconnecting(func() error {
		db, err := s.current.connect()
		if err != nil {
			return err
		}
		// Most starts find their user current already, and a read needs no room.
		users, err := s.readUsers(db)()
		if err != nil || len(users) > 0 && users[0] == s.user {
			return err
		}
		return <-s.current.begin(db, readWrite, func(tx js.Value) js.Value {
			store := meta(tx)
			// Those who were read go in too: an older release notes only who is current.
			for _, user := range append(users, s.user) {
				store.Call("put", user, everPrefix+user)
			}
			return store.Call("put", s.user, currentKey)
		})
	})
}

// readUsers starts to read the current user, and after them some who have been.
func (s *session) readUsers(db js.Value) (wait func() ([]string, error)) {
	var request js.Value
	outcome := s.current.begin(db, readOnly, func(tx js.Value) js.Value {
		request = meta(tx).Call("getAll", nil, usersToRead)
		return request
	})
	return func() (users []string, err error) {
		if err := <-outcome; err != nil {
			return nil, err
		}
		found := request.Get("result")
		for i := range found.Length() {
			users = append(users, found.Index(i).String())
		}
		return users, nil
	}
}

// withUsers runs a transaction on the log while it reads what a Tail says of other users.
func (s *session) withUsers(tail *outbox.Tail, start func(db js.Value) (<-chan error, error)) error {
	s.data.startOpening()
	current, err := s.current.connect()
	if err != nil {
		return err
	}
	db, err := s.data.connect()
	if err != nil {
		return err
	}
	outcome, err := start(db)
	if err != nil {
		return err
	}
	wait := s.readUsers(current)
	if err := <-outcome; err != nil {
		return err
	}
	users, err := wait()
	if errors.Is(err, errClosed) {
		if current, err = s.current.connect(); err == nil {
			users, err = s.readUsers(current)()
		}
	}
	if err != nil {
		return outbox.Because(outbox.ErrUnsure, err.Error())
	}
	firstOther := slices.IndexFunc(users, func(user string) bool { return user != s.user })
	tail.OtherUser = firstOther == 0
	tail.HadOtherUser = firstOther >= 0
	return nil
}
