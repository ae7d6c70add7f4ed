//go:build !js

package main

import (
	"database/sql"
	"io/fs"
	"net/http"
)

// The Outbox needs only 'wasm-unsafe-eval'.
const contentSecurityPolicy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; frame-ancestors 'self'"

func routes(db *sql.DB, page fs.FS, board *switchboard) http.Handler {
	mux := http.NewServeMux()
	for pattern, apply := range map[string]write{
		"POST /api/lists":               insertList,
		"PATCH /api/lists/{id}":         updateList,
		"DELETE /api/lists/{id}":        deleteList,
		"POST /api/lists/{id}/complete": completeList,
		"POST /api/todos":               insertTodo,
		"PATCH /api/todos/{id}":         updateTodo,
		"DELETE /api/todos/{id}":        deleteTodo,
	} {
		mux.Handle(pattern, signedIn(board.around(once(db, board.refusing(recorded(apply))))))
	}
	mux.Handle("GET /api/lists", signedIn(rowsOf(db, "SELECT "+listJSON+" FROM lists WHERE user = ? ORDER BY id")))
	mux.Handle("GET /api/todos", signedIn(rowsOf(db, "SELECT "+todoJSON+" FROM todos WHERE user = ? ORDER BY position")))
	mux.Handle("GET /api/applied", signedIn(rowsOf(db, appliedQuery)))
	mux.Handle("PUT /api/session", signIn(db))
	mux.HandleFunc("GET /api/switchboard", board.show)
	mux.HandleFunc("PATCH /api/switchboard", board.set)
	mux.Handle("GET /", http.FileServerFS(page))

	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	}))
}
