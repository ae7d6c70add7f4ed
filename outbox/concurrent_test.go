package outbox_test

import (
	"sync"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// With real goroutines and the system's clock, for the race detector.
func TestManyGoroutinesShareATab(t *testing.T) {
	const writers, writesEach = 8, 100
	done := make(chan outbox.Done, writers*writesEach+1)
	var server sync.Mutex
	rows, tried := map[string]fake.Row{}, map[string]bool{}

	var tab *outbox.Tab
	send := func(request outbox.Request) {
		flight, reply := request.Flights[0], outbox.Reply{}
		server.Lock()
		if tried[flight.Key] {
			rows[flight.Key] = rows[flight.Key].With(fake.RowOf(flight.Value))
		} else {
			tried[flight.Key], reply.Problem = true, unreachable
		}
		server.Unlock()
		tab.Land(request.Number, reply)
	}
	tab = outbox.New(outbox.Config{}, outbox.Env{
		Store: new(memstore.Users).Open(""), Values: fake.Values{},
		Publish: func(update outbox.Update) {
			for _, request := range update.Requests {
				go send(request)
			}
			for _, end := range update.Done {
				done <- end
			}
		},
	})
	tab.Handle(handlerOf(todos))
	tab.Attach(listing)
	tab.Start()

	for writer := range writers {
		go func() {
			for n := 1; n <= writesEach; n++ {
				changes := fake.Row{"last": todoID(n).Key, todoID(n).Key: ""}
				tab.Submit(outbox.Ticket(writer*writesEach+n), []outbox.Draft{fake.Draft(fold.Update, todoID(writer), changes)}, false)
				tab.Watch(n%2 == 0)
				tab.Look()
			}
		}()
	}
	awaitSuccess := func() {
		select {
		case end := <-done:
			wantEqual(t, "the failure", end.Failure, nil)
		case <-time.After(2 * time.Minute):
			t.Fatal("a call has not ended")
		}
	}
	for range writers * writesEach {
		awaitSuccess()
	}
	tab.Close(writers*writesEach + 1)
	awaitSuccess()

	server.Lock()
	defer server.Unlock()
	for writer := range writers {
		row := rows[todoID(writer).Key]
		wantEqual(t, "fields", len(row), writesEach+1)
		wantEqual(t, "the last write", row["last"], todoID(writesEach).Key)
	}
}
