//go:build js && wasm

package idbstore

import (
	"context"
	"errors"
	"sync"
	"syscall/js"

	"github.com/hack-pad/go-indexeddb/idb"

	"github.com/wasm-outbox/wasm-outbox/internal/jscall"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A connection is a database that is opened when needed. go-indexeddb opens and
// creates it. Transactions go through syscall/js, because the library has no
// getAll and cannot lend out its transactions.
type connection struct {
	name   string
	stores js.Value
	create func(*idb.Database) error

	// ended is closed by Disconnect. From then on nothing is opened.
	ended <-chan struct{}

	mu      sync.Mutex
	db      js.Value
	opening *opening
}

// An opening is a request to open the database. err is set before done is closed.
type opening struct {
	done chan struct{}
	err  error
}

func (c *connection) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// startOpening begins to connect, if there is no connection.
func (c *connection) startOpening() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db.Truthy() || c.opening != nil || c.hasEnded() {
		return
	}
	// The open goes on past a Disconnect: cancelling it would drop the upgrade.
	started := &opening{done: make(chan struct{})}
	c.opening = started
	go func() {
		db, err := c.open()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.opening == started {
			c.db, c.opening = db, nil
		} else if err == nil {
			db.Call("close")
		}
		started.err = err
		close(started.done)
	}()
}

func (c *connection) open() (db js.Value, err error) {
	var factory js.Value
	// The getter may throw, and Go catches that only in a Call.
	if err := jscall.Try(func() { factory = js.Global().Get("Reflect").Call("get", js.Global(), "indexedDB") }); err != nil || !factory.Truthy() {
		return db, outbox.Because(outbox.ErrUnsupported, "this page has no IndexedDB. Allow site data, or choose store: 'memory'")
	}
	wrapped, err := idb.WrapFactory(factory)
	if err != nil {
		return db, err
	}
	var createErr error
	request, err := wrapped.Open(context.Background(), c.name, 1, func(db *idb.Database, _, _ uint) error {
		createErr = c.create(db)
		return nil // the library would panic
	})
	if err != nil {
		return db, outbox.Because(outbox.ErrUnsupported, "this page may not use IndexedDB ("+err.Error()+"). Allow site data, or choose store: 'memory'")
	}
	db, err = request.Request.Await(context.Background())
	return db, errors.Join(err, createErr)
}

// connect returns the database once it is open, however long another tab's delete or upgrade takes.
func (c *connection) connect() (js.Value, error) {
	for !c.hasEnded() {
		c.startOpening()
		c.mu.Lock()
		db, awaited := c.db, c.opening
		c.mu.Unlock()
		if awaited == nil {
			return db, nil
		}
		select {
		case <-awaited.done:
			if awaited.err != nil {
				return db, awaited.err
			}
		case <-c.ended:
		}
	}
	return js.Undefined(), outbox.ErrDisconnected
}

// disconnect closes the database. The browser lets the transactions that have begun finish first.
func (c *connection) disconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db.Truthy() {
		c.db.Call("close")
	}
	c.db, c.opening = js.Undefined(), nil
}

// A mode says how a transaction begins and ends.
type mode struct {
	name js.Value
	// atOnce commits without waiting for results, so the transaction ends even if this tab hangs.
	atOnce bool
}

var (
	readOnly  = mode{js.ValueOf("readonly"), true}
	readWrite = mode{js.ValueOf("readwrite"), true}
	// Once told to commit, Firefox keeps the requests that worked though an earlier
	// one failed. What makes several changes must wait for its results.
	replace = mode{readWrite.name, false}

	done   = js.ValueOf("done")
	closed = js.ValueOf("close")
	strict = js.ValueOf(map[string]any{"durability": "strict"})
)

// begin issues a whole transaction in one go.
// issue returns its last request, if any. The channel gives the outcome.
func (c *connection) begin(db js.Value, mode mode, issue func(tx js.Value) (last js.Value)) <-chan error {
	outcome := make(chan error, 1)
	var tx, last js.Value
	err := jscall.Try(func() {
		tx = db.Call("transaction", c.stores, mode.name, strict)
		if last = issue(tx); mode.atOnce {
			tx.Call("commit")
		}
	})
	if err != nil {
		_ = jscall.Try(func() { tx.Call("abort") })
		outcome <- c.explain(err)
		return outcome
	}
	var completed, aborted, cutOff js.Func
	finish := func(err error) any {
		db.Call("removeEventListener", closed, cutOff)
		completed.Release()
		aborted.Release()
		cutOff.Release()
		outcome <- c.explain(err)
		return nil
	}
	completed = js.FuncOf(func(js.Value, []js.Value) any {
		if !last.Truthy() {
			return finish(nil)
		}
		// Chromium completes while it still loads large values. Results come in order.
		if !last.Get("readyState").Equal(done) {
			last.Set("onsuccess", completed)
			last.Set("onerror", completed)
			return nil
		}
		return finish(errorOf(last))
	})
	aborted = js.FuncOf(func(js.Value, []js.Value) any {
		if err := errorOf(tx); err != nil {
			return finish(err)
		}
		return finish(&jscall.Error{Name: "AbortError", Message: "The transaction was aborted."})
	})
	// When Chromium closes a database, as it does to clear a site's data, a
	// transaction that was told to commit gets no event of its own.
	cutOff = js.FuncOf(func(js.Value, []js.Value) any {
		tx.Set("oncomplete", nil)
		tx.Set("onabort", nil)
		if last.Truthy() {
			last.Set("onsuccess", nil)
			last.Set("onerror", nil)
		}
		c.disconnect()
		if mode.name.Equal(readOnly.name) {
			return finish(errClosed)
		}
		return finish(outbox.Because(outbox.ErrUnsure, errClosed.Error()))
	})
	tx.Set("oncomplete", completed)
	tx.Set("onabort", aborted)
	db.Call("addEventListener", closed, cutOff)
	return outcome
}

// errorOf returns the error of a request or a transaction that has ended.
func errorOf(ended js.Value) error {
	if reason := ended.Get("error"); reason.Truthy() {
		return jscall.ErrorOf(reason)
	}
	return nil
}

var errClosed = errors.New("the browser closed the connection")

// explain names an exception in the Outbox's terms. Any that could mean a dead
// connection drops it, so that the next call opens another.
func (c *connection) explain(err error) error {
	var thrown *jscall.Error
	if !errors.As(err, &thrown) {
		return err
	}
	switch thrown.Name {
	case "QuotaExceededError":
		return outbox.ErrQuota
	case "ConstraintError":
		return outbox.ErrStale
	case "NotReadableError":
		return err
	}
	c.disconnect()
	switch thrown.Name {
	case "InvalidStateError":
		return errClosed
	case "UnknownError":
		// The storage process may have died just after it committed.
		return outbox.Because(outbox.ErrUnsure, err.Error())
	}
	return err
}
