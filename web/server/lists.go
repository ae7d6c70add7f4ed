//go:build !js

package main

import (
	"database/sql"
	"net/http"
)

const listJSON = "json_object('id', id, 'name', name, 'position', position)"

// listFields are nil where a request leaves them out. The server assigns a list's id.
type listFields struct {
	Name     *string
	Position *float64
}

func insertList(tx *sql.Tx, r request) (reply, error) {
	var list listFields
	if err := decode(r.body, &list); err != nil {
		return reply{}, err
	}
	return changeRow(tx, http.StatusCreated,
		"INSERT INTO lists (user, name, position) VALUES (?, ?, ?) RETURNING "+listJSON,
		r.user, list.Name, list.Position)
}

func updateList(tx *sql.Tx, r request) (reply, error) {
	var list listFields
	if err := decode(r.body, &list); err != nil {
		return reply{}, err
	}
	return changeRow(tx, http.StatusOK,
		"UPDATE lists SET name = coalesce(?, name), position = coalesce(?, position) WHERE user = ? AND id = ? RETURNING "+listJSON,
		list.Name, list.Position, r.user, r.PathValue("id"))
}

func deleteList(tx *sql.Tx, r request) (reply, error) {
	return changeRow(tx, http.StatusOK, "DELETE FROM lists WHERE user = ? AND id = ? RETURNING "+listJSON, r.user, r.PathValue("id"))
}

// completeList is the "complete all" action. It also covers todos that the client has not seen.
func completeList(tx *sql.Tx, r request) (reply, error) {
	if _, err := tx.Exec("UPDATE todos SET done = 1 WHERE user = ? AND list_id = ?", r.user, r.PathValue("id")); err != nil {
		return reply{}, err
	}
	return changeRow(tx, http.StatusOK, "SELECT "+listJSON+" FROM lists WHERE user = ? AND id = ?", r.user, r.PathValue("id"))
}
