//go:build !js

package main

import "database/sql"

const appliedQuery = "SELECT json_object('method', method, 'path', path, 'body', body) FROM applied WHERE user = ? ORDER BY number"

// recorded notes a write in its own transaction, so that tests can count how often it was applied.
func recorded(apply write) write {
	return func(tx *sql.Tx, r request) (reply, error) {
		_, err := tx.Exec("INSERT INTO applied (user, method, path, body) VALUES (?, ?, ?, ?)", r.user, r.Method, r.URL.Path, string(r.body))
		if err != nil {
			return reply{}, err
		}
		return apply(tx, r)
	}
}
