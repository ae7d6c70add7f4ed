//go:build !js

package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
	"uuid"
)

const (
	newList = `{"id":"temp_1","name":"Shop","position":5}`
	newTodo = `{"id":"milk","listId":1,"title":"Milk","done":false,"position":3}`
)

// A client is one browser, whose requests name user.
type client struct {
	*testing.T
	http *http.Client
	base string
	user string
}

func open(t *testing.T, file string) *sql.DB {
	t.Helper()
	db, err := openDatabase(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func tempFile(t *testing.T) string { return filepath.Join(t.TempDir(), "odd ?#% name.db") }

func startOn(t *testing.T, db *sql.DB) *client {
	server := httptest.NewServer(routes(db, fstest.MapFS{"index.html": {Data: []byte("page")}}, &switchboard{}))
	t.Cleanup(server.Close)
	jar, _ := cookiejar.New(nil)
	// On a reused connection, Go would send a request again by itself when its reply is lost.
	c := &client{T: t, http: &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, base: server.URL}
	c.signIn("Fox")
	return c
}

func start(t *testing.T) *client { return startOn(t, open(t, tempFile(t))) }

func (c *client) try(key, line, body string) (int, string, error) {
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequest(method, c.base+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	r.Header.Set("Idempotency-Key", key)
	r.Header.Set("Outbox-User", url.PathEscape(c.user))
	response, err := c.http.Do(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func (c *client) sendAs(key string, want int, line, body string) string {
	c.Helper()
	status, text, err := c.try(key, line, body)
	if status != want || err != nil {
		c.Errorf("%s: got %d %s (%v), want %d", line, status, text, err, want)
	}
	return text
}

func (c *client) send(want int, line, body string) string {
	c.Helper()
	return c.sendAs(uuid.New().String(), want, line, body)
}

func (c *client) signIn(user string) {
	c.user = user
	body, _ := json.Marshal(map[string]string{"user": user})
	c.send(204, "PUT /api/session", string(body))
}

func (c *client) get(path string, into any) {
	c.Helper()
	if err := json.Unmarshal([]byte(c.send(200, "GET "+path, "")), into); err != nil {
		c.Fatal(err)
	}
}

// wantColumn checks one field of every row that a path lists.
func (c *client) wantColumn(path, field, want string) {
	c.Helper()
	var rows []map[string]any
	c.get(path, &rows)
	values := []any{}
	for _, row := range rows {
		values = append(values, row[field])
	}
	c.equal(fmt.Sprint(values), want)
}

func (c *client) equal(got, want string) {
	c.Helper()
	if got != want {
		c.Errorf("got %s, want %s", got, want)
	}
}

func (c *client) logged() []loggedRequest {
	var board struct{ Requests []loggedRequest }
	c.get("/api/switchboard", &board)
	return board.Requests
}

func TestWritesReturnTheStoredRow(t *testing.T) {
	c := start(t)
	c.equal(c.send(201, "POST /api/lists", newList), `{"id":2,"name":"Shop","position":5.0}`)
	c.equal(c.send(200, "PATCH /api/lists/2", `{"name":"'; DROP TABLE lists"}`), `{"id":2,"name":"'; DROP TABLE lists","position":5.0}`)
	c.send(201, "POST /api/todos", newTodo)
	c.equal(c.send(200, "PATCH /api/todos/milk", `{"listId":2}`), `{"id":"milk","listId":2,"title":"Milk","done":false,"position":3.0}`)
	c.send(200, "POST /api/lists/2/complete", "")
	c.wantColumn("/api/todos", "done", "[false true true]")
	c.send(200, "DELETE /api/todos/milk", "")
	c.send(404, "DELETE /api/todos/milk", "")
	c.send(200, "DELETE /api/lists/2", "")
	c.wantColumn("/api/lists", "name", "[Fox’s trip]")
}

func TestBadWritesAreRefusedAndChangeNothing(t *testing.T) {
	c := start(t)
	for _, bad := range []struct {
		status           int
		line, body, says string
	}{
		{422, "POST /api/todos", strings.Replace(newTodo, `"listId":1`, `"listId":9`, 1), "FOREIGN KEY"},
		{422, "DELETE /api/lists/1", "", "FOREIGN KEY"},
		{422, "POST /api/todos", strings.Replace(newTodo, "milk", "pack", 1), "UNIQUE"},
		{422, "POST /api/lists", `{"position":1}`, "lists.name"},
		{400, "PATCH /api/todos/pack", `{"listId":"temp_1"}`, "listId"},
		{400, "PATCH /api/lists/1", `{`, "JSON"},
		{404, "POST /api/lists/9/complete", "", "no such row"},
		{413, "POST /api/lists", strings.Repeat(" ", bodyLimit+1), "bytes"},
		{400, "PUT /api/session", `{}`, "user"},
		{400, "PATCH /api/switchboard", `{"refuse":true,"slow":1}`, "slow"},
	} {
		if said := c.send(bad.status, bad.line, bad.body); !strings.Contains(strings.ToLower(said), strings.ToLower(bad.says)) {
			t.Errorf("%s said %s, want a mention of %s", bad.line, said, bad.says)
		}
	}
	c.sendAs("", 400, "POST /api/lists", newList)
	c.send(201, "POST /api/lists", newList)
	c.wantColumn("/api/applied", "body", "["+newList+"]")
}

func TestAKeyIsAppliedOnceWhateverItsBody(t *testing.T) {
	file := tempFile(t)
	c := startOn(t, open(t, file))
	var copies sync.WaitGroup
	for range 8 {
		copies.Go(func() {
			c.equal(c.sendAs("k", 201, "POST /api/lists", newList), `{"id":2,"name":"Shop","position":5.0}`)
		})
	}
	copies.Wait()

	restarted := startOn(t, open(t, file))
	c.equal(restarted.sendAs("k", 201, "POST /api/lists", `{"label":"migrated"}`), `{"id":2,"name":"Shop","position":5.0}`)
	restarted.wantColumn("/api/lists", "id", "[1 2]")
	restarted.wantColumn("/api/applied", "method", "[POST]")

	restarted.send(201, "POST /api/lists", newList)
	restarted.wantColumn("/api/applied", "method", "[POST POST]")
}

func TestAWriteIsUndoneIfItsReplyCannotBeStored(t *testing.T) {
	db := open(t, tempFile(t))
	c := startOn(t, db)
	exec := func(statement string) {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	exec("CREATE TRIGGER broken BEFORE INSERT ON replies BEGIN SELECT RAISE(ABORT, 'disk full'); END")
	c.sendAs("k", 500, "POST /api/lists", newList)
	c.wantColumn("/api/lists", "id", "[1]")
	exec("DROP TRIGGER broken")
	c.sendAs("k", 201, "POST /api/lists", newList)
	c.wantColumn("/api/applied", "method", "[POST]")
}

func TestTheFirstAnswerToAKeyStands(t *testing.T) {
	c := start(t)
	c.sendAs("applied", 201, "POST /api/lists", newList)
	c.send(200, "PATCH /api/switchboard", `{"refuse":true}`)
	c.sendAs("applied", 201, "POST /api/lists", newList)
	c.sendAs("refused", 422, "POST /api/todos", newTodo)
	c.send(200, "PATCH /api/switchboard", `{"refuse":false}`)
	c.sendAs("refused", 422, "POST /api/todos", newTodo)
	c.wantColumn("/api/applied", "path", "[/api/lists]")
}

func TestALostReplyIsReplayed(t *testing.T) {
	c := start(t)
	c.send(200, "PATCH /api/switchboard", `{"loseReplies":true}`)
	if status, _, err := c.try("k", "POST /api/lists", newList); !errors.Is(err, io.EOF) {
		t.Errorf("got %d (%v), want a closed connection", status, err)
	}
	c.wantColumn("/api/lists", "id", "[1 2]")
	c.send(200, "PATCH /api/switchboard", `{"loseReplies":false}`)
	c.sendAs("k", 201, "POST /api/lists", newList)
	c.wantColumn("/api/lists", "id", "[1 2]")
	if log := c.logged(); len(log) != 2 || !log[0].Lost || log[0].Replayed || log[1].Lost || !log[1].Replayed {
		t.Errorf("got %+v, want a lost reply and then a replay", log)
	}
}

func TestSlowDelaysTheReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := switchboard{delay: time.Minute, switches: switches{Slow: true}}
		began := time.Now()
		board.around(func(request) reply { return reply{} })(request{Request: httptest.NewRequest(http.MethodPost, "/", nil)})
		if took := time.Since(began); took != time.Minute {
			t.Errorf("took %v of fake time, want a minute", took)
		}
	})
}

func TestTheLogKeepsTheLatestRequests(t *testing.T) {
	var board switchboard
	for range requestsKept + 5 {
		board.log(request{Request: httptest.NewRequest(http.MethodPost, "/", nil), user: "Fox"}, reply{})
	}
	if log := board.requests["Fox"]; len(log) != requestsKept || log[0].Number != 6 {
		t.Errorf("kept %d requests from number %d", len(log), log[0].Number)
	}
}

func TestAnotherUsersSessionGets401(t *testing.T) {
	c := start(t)
	c.signIn("Öwl; 100%+")
	c.user = "Fox"
	c.sendAs("k", 401, "POST /api/lists", newList)
	c.send(401, "GET /api/todos", "")
	c.http.Jar, _ = cookiejar.New(nil) // as after a logout
	c.sendAs("k", 401, "POST /api/lists", newList)
	c.user = ""
	c.send(401, "GET /api/todos", "")
	c.signIn("Fox")
	c.sendAs("k", 201, "POST /api/lists", newList)
}

func TestUsersAreKeptApart(t *testing.T) {
	c := start(t)
	c.sendAs("k", 201, "POST /api/todos", newTodo)
	c.signIn("Öwl; 100%+")
	c.wantColumn("/api/lists", "name", "[Öwl; 100%+’s trip]")
	c.wantColumn("/api/todos", "listId", "[2 2]")
	c.wantColumn("/api/applied", "path", "[]")
	c.equal(fmt.Sprint(c.logged()), "[]")
	c.sendAs("k", 422, "POST /api/todos", newTodo)
	c.send(404, "DELETE /api/todos/milk", "")
	c.send(404, "PATCH /api/lists/1", `{"name":"Mine"}`)
}
