//go:build !js

package main

import (
	"database/sql"
	"net/http"
)

const todoJSON = "json_object('id', id, 'listId', list_id, 'title', title, 'done', json(iif(done, 'true', 'false')), 'position', position)"

// todoFields are nil where a request leaves them out. The client chooses a todo's id.
type todoFields struct {
	ID       *string
	ListID   *int64
	Title    *string
	Done     *bool
	Position *float64
}

func insertTodo(tx *sql.Tx, r request) (reply, error) {
	var todo todoFields
	if err := decode(r.body, &todo); err != nil {
		return reply{}, err
	}
	return changeRow(tx, http.StatusCreated,
		"INSERT INTO todos (user, id, list_id, title, done, position) VALUES (?, ?, ?, ?, ?, ?) RETURNING "+todoJSON,
		r.user, todo.ID, todo.ListID, todo.Title, todo.Done, todo.Position)
}

func updateTodo(tx *sql.Tx, r request) (reply, error) {
	var todo todoFields
	if err := decode(r.body, &todo); err != nil {
		return reply{}, err
	}
	return changeRow(tx, http.StatusOK, `
		UPDATE todos
		SET list_id = coalesce(?, list_id), title = coalesce(?, title), done = coalesce(?, done), position = coalesce(?, position)
		WHERE user = ? AND id = ? RETURNING `+todoJSON,
		todo.ListID, todo.Title, todo.Done, todo.Position, r.user, r.PathValue("id"))
}

func deleteTodo(tx *sql.Tx, r request) (reply, error) {
	return changeRow(tx, http.StatusOK, "DELETE FROM todos WHERE user = ? AND id = ? RETURNING "+todoJSON, r.user, r.PathValue("id"))
}
