//go:build !js

package main

import (
	"database/sql"
	_ "embed"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed schema.sql
var schema string

func openDatabase(file string) (*sql.DB, error) {
	const options = "?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=foreign_keys(1)&_pragma=journal_mode(WAL)"
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(file)+options)
	if err != nil {
		return nil, err
	}
	// Requests queue for the connection, and not in SQLite's busy loop.
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func transact(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// changeRow runs a statement that returns one row as JSON, and replies with that row.
func changeRow(tx *sql.Tx, status int, statement string, args ...any) (reply, error) {
	answer := reply{status: status}
	err := tx.QueryRow(statement, args...).Scan(&answer.body)
	if errors.Is(err, sql.ErrNoRows) {
		err = refuse(http.StatusNotFound, "There is no such row.")
	} else if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlite3.SQLITE_CONSTRAINT {
		err = refuse(http.StatusUnprocessableEntity, "The database refused this: %v", err)
	}
	return answer, err
}

// rowsOf lists what a query finds for the user. Each row is one JSON value.
func rowsOf(db *sql.DB, query string) handler {
	return func(r request) reply {
		rows, err := db.Query(query, r.user)
		if err != nil {
			return errorReply(err)
		}
		defer rows.Close()
		var found []string
		for rows.Next() {
			var row string
			if err := rows.Scan(&row); err != nil {
				return errorReply(err)
			}
			found = append(found, row)
		}
		if err := rows.Err(); err != nil {
			return errorReply(err)
		}
		return reply{status: http.StatusOK, body: "[" + strings.Join(found, ",") + "]"}
	}
}
