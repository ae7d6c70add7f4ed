//go:build !js

package main

import (
	"database/sql"
	"errors"
	"net/http"
)

// A write changes the database inside a transaction. It returns a refusal to turn the request down.
type write func(*sql.Tx, request) (reply, error)

// once applies a write at most once for each Idempotency-Key, and gives every
// repeat the first reply.
//
// The key alone decides. Bodies are not compared, since the app's migrate may
// have reshaped a write whose reply was lost.
func once(db *sql.DB, apply write) handler {
	return func(r request) reply {
		key := r.Header.Get("Idempotency-Key")
		if key == "" {
			return errorReply(refuse(http.StatusBadRequest, "A write needs an Idempotency-Key header."))
		}
		// The write and its reply are committed together, or not at all. SQLite runs
		// one such transaction at a time, so a repeat waits for the first to end.
		var answer reply
		err := transact(db, func(tx *sql.Tx) error {
			err := tx.QueryRow("SELECT status, body FROM replies WHERE user = ? AND key = ?", r.user, key).
				Scan(&answer.status, &answer.body)
			if !errors.Is(err, sql.ErrNoRows) {
				answer.replayed = true
				return err
			}
			if answer, err = applyOrRefuse(tx, r, apply); err != nil {
				return err
			}
			_, err = tx.Exec("INSERT INTO replies VALUES (?, ?, ?, ?)", r.user, key, answer.status, answer.body)
			return err
		})
		if err != nil {
			return errorReply(err)
		}
		return answer
	}
}

// applyOrRefuse undoes a refused write and returns the refusal as a reply to be
// stored: the client rolls back, so a late copy of the request must not succeed.
func applyOrRefuse(tx *sql.Tx, r request, apply write) (reply, error) {
	if _, err := tx.Exec("SAVEPOINT attempt"); err != nil {
		return reply{}, err
	}
	answer, err := apply(tx, r)
	if _, refused := errors.AsType[refusal](err); refused {
		answer = errorReply(err)
		_, err = tx.Exec("ROLLBACK TO attempt")
	}
	return answer, err
}
