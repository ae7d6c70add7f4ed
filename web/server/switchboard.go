//go:build !js

package main

import (
	"database/sql"
	"net/http"
	"sync"
	"time"
)

const (
	requestsKept  = 200
	bodyBytesKept = 200
)

// switches make the server misbehave. They affect writes only.
type switches struct {
	Slow        bool `json:"slow"`
	Refuse      bool `json:"refuse"`
	LoseReplies bool `json:"loseReplies"`
}

// A loggedRequest is a write that the server got.
type loggedRequest struct {
	Number   int    `json:"number"`
	At       int64  `json:"at"` // milliseconds since 1970
	Tab      string `json:"tab"`
	Method   string `json:"method"`
	Path     string `json:"path"`
	Body     string `json:"body"`
	Key      string `json:"key"`
	Status   int    `json:"status"`
	Replayed bool   `json:"replayed"`
	Lost     bool   `json:"lost"`
}

// A switchboard holds the page's switches, and each user's latest requests.
type switchboard struct {
	delay time.Duration

	mu       sync.Mutex
	switches switches
	requests map[string][]loggedRequest
}

func (b *switchboard) current() switches {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.switches
}

// around logs a request, and delays or loses its reply once the write is committed.
func (b *switchboard) around(next handler) handler {
	return func(r request) reply {
		on := b.current()
		answer := next(r)
		answer.lost = on.LoseReplies
		b.log(r, answer)
		if on.Slow {
			select {
			case <-time.After(b.delay):
			case <-r.Context().Done():
			}
		}
		return answer
	}
}

// refusing belongs inside [once]: a write that was applied must be replayed, and never refused.
func (b *switchboard) refusing(apply write) write {
	return func(tx *sql.Tx, r request) (reply, error) {
		if b.current().Refuse {
			return reply{}, refuse(http.StatusUnprocessableEntity, "The Refuse switch is on.")
		}
		return apply(tx, r)
	}
}

func (b *switchboard) log(r request, answer reply) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.requests == nil {
		b.requests = map[string][]loggedRequest{}
	}
	earlier, number := b.requests[r.user], 1
	if len(earlier) > 0 {
		number += earlier[len(earlier)-1].Number
	}
	b.requests[r.user] = append(earlier[max(0, len(earlier)+1-requestsKept):], loggedRequest{
		Number: number, At: time.Now().UnixMilli(),
		Tab: r.Header.Get("Sample-Tab"), Key: r.Header.Get("Idempotency-Key"),
		Method: r.Method, Path: r.URL.Path, Body: string(r.body[:min(len(r.body), bodyBytesKept)]),
		Status: answer.status, Replayed: answer.replayed, Lost: answer.lost,
	})
}

func (b *switchboard) show(w http.ResponseWriter, r *http.Request) {
	user := sessionUser(r)
	b.mu.Lock()
	answer := jsonReply(http.StatusOK, map[string]any{
		"switches": b.switches,
		"user":     user,
		"requests": append([]loggedRequest{}, b.requests[user]...),
	})
	b.mu.Unlock()
	answer.send(w)
}

// set changes the switches that the body names.
func (b *switchboard) set(w http.ResponseWriter, r *http.Request) {
	body, err := readBody(w, r)
	if err == nil {
		err = b.change(body)
	}
	if err != nil {
		errorReply(err).send(w)
		return
	}
	b.show(w, r)
}

func (b *switchboard) change(body []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	changed := b.switches
	if err := decode(body, &changed); err != nil {
		return err
	}
	b.switches = changed
	return nil
}
