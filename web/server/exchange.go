//go:build !js

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
)

const bodyLimit = 1 << 20

// A request comes from a signed-in user, and its body has been read, so that
// no transaction waits for the network.
type request struct {
	*http.Request
	user string
	body []byte
}

// A reply has a JSON body, or none.
type reply struct {
	status int
	body   string
	// replayed is set if the request's Idempotency-Key had been answered before.
	replayed bool
	// lost is set if the reply must not arrive.
	lost bool
}

type handler func(request) reply

// A refusal is an error that is the client's doing.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

func jsonReply(status int, value any) reply {
	body, err := json.Marshal(value)
	if err != nil {
		return errorReply(err)
	}
	return reply{status: status, body: string(body)}
}

func errorReply(err error) reply {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		log.Print(err)
		refused = refusal{http.StatusInternalServerError, "The server failed. Its log says why."}
	}
	return jsonReply(refused.status, map[string]string{"message": refused.message})
}

func (r reply) send(w http.ResponseWriter) {
	if r.lost {
		panic(http.ErrAbortHandler) // closes the connection
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body) // a client that has gone will ask again
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, bodyLimit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "The body is over %d bytes.", bodyLimit)
	} else if err != nil {
		return nil, refuse(http.StatusRequestTimeout, "The body was cut short.")
	}
	return body, nil
}

func decode(body []byte, into any) error {
	if err := json.Unmarshal(body, into); err != nil {
		return refuse(http.StatusBadRequest, "The body is not the JSON that was expected: %v", err)
	}
	return nil
}

func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	return decode(body, into)
}
