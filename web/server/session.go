//go:build !js

package main

import (
	"database/sql"
	"net/http"
	"net/url"
)

// The cookie is just the user's name, and no secret, so the page may remove it: that logs out with no server.
// A real backend has its own sessions.
const sessionCookie = "sample-user"

func sessionUser(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return unescape(cookie.Value)
}

// unescape returns "", which is nobody, for a name that is not percent-encoded.
func unescape(name string) string {
	user, _ := url.PathUnescape(name)
	return user
}

// signedIn answers 401 unless the session is that of the user whom the request is for.
// Tabs share cookies, so without this one user's write could be sent as another's.
func signedIn(next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user := sessionUser(r)
		if user == "" || user != unescape(r.Header.Get("Outbox-User")) {
			errorReply(refuse(http.StatusUnauthorized, "Sign in as the user that Outbox-User names.")).send(w)
			return
		}
		body, err := readBody(w, r)
		if err != nil {
			errorReply(err).send(w)
			return
		}
		next(request{r, user, body}).send(w)
	}
}

func signIn(db *sql.DB) http.HandlerFunc {
	const month = 30 * 24 * 60 * 60
	return func(w http.ResponseWriter, r *http.Request) {
		var session struct{ User string }
		err := readJSON(w, r, &session)
		if err == nil {
			err = transact(db, func(tx *sql.Tx) error { return welcome(tx, session.User) })
		}
		if err != nil {
			errorReply(err).send(w)
			return
		}
		http.SetCookie(w, &http.Cookie{
			Name: sessionCookie, Value: url.PathEscape(session.User), Path: "/api",
			MaxAge: month, SameSite: http.SameSiteStrictMode,
		})
		w.WriteHeader(http.StatusNoContent)
	}
}

// welcome gives a new user a first list.
func welcome(tx *sql.Tx, user string) error {
	if user == "" || len(user) > 100 {
		return refuse(http.StatusBadRequest, "The user must be a name of 1 to 100 bytes.")
	}
	added, err := tx.Exec("INSERT INTO users VALUES (?) ON CONFLICT DO NOTHING", user)
	if err != nil {
		return err
	}
	if count, err := added.RowsAffected(); count == 0 {
		return err
	}
	_, err = tx.Exec(`
		INSERT INTO lists (user, name, position) VALUES (?1, ?1 || '’s trip', 0);
		INSERT INTO todos (user, id, list_id, title, done, position)
		SELECT ?1, column1, (SELECT id FROM lists WHERE user = ?1), column2, column3, column4
		FROM (VALUES ('pack', 'Pack', 0, 1), ('tickets', 'Buy train tickets', 1, 2))`, user)
	return err
}
