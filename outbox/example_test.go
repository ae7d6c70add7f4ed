package outbox_test

import (
	"fmt"
	"maps"
	"reflect"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// todo is this program's row. The Outbox looks inside one only through todoValues.
type todo map[string]any

type todoValues struct{}

func (todoValues) Merge(layers []outbox.Value) outbox.Value {
	merged := todo{}
	for _, layer := range layers {
		maps.Copy(merged, layer.(todo))
	}
	return merged
}

// Rekey has nothing to replace, since this program uses no temp ids.
func (todoValues) Rekey(value outbox.Value, _ []outbox.Alias) outbox.Value { return value }

func (todoValues) Same(a, b []outbox.Value) []bool {
	same := make([]bool, len(a))
	for i := range a {
		same[i] = reflect.DeepEqual(a[i], b[i])
	}
	return same
}

// Two writes are saved while offline, and reach the server as one request.
func Example() {
	saved, done := make(chan outbox.Ticket, 2), make(chan outbox.Done, 3)

	var stores memstore.Users
	var tab *outbox.Tab
	send := func(request outbox.Request) {
		// A real program calls its server here, with request.ID as the idempotency key.
		flight := request.Flights[0]
		fmt.Println("sending", flight.Op, flight.Key, flight.Value)
		tab.Land(request.Number, outbox.Reply{})
	}
	tab = outbox.New(outbox.Config{User: "ada", Offline: true}, outbox.Env{
		Store:  stores.Open("ada"),
		Values: todoValues{},
		Publish: func(update outbox.Update) {
			for _, request := range update.Requests {
				go send(request)
			}
			for _, ticket := range update.Saved {
				saved <- ticket
			}
			for _, end := range update.Done {
				done <- end
			}
		},
	})
	tab.Handle(outbox.Handler{Collection: "todos", Insert: true, Update: true, Delete: true})
	tab.Start()

	write := func(ticket outbox.Ticket, op fold.Op, value todo) {
		row := outbox.RowID{Collection: "todos", Key: strconv.Quote("milk")}
		tab.Submit(ticket, []outbox.Draft{{Writes: []outbox.Write{{RowID: row, Op: op, Value: value}}}}, false)
		fmt.Println("saved", <-saved)
	}
	write(1, fold.Insert, todo{"title": "Buy milk", "done": false})
	write(2, fold.Update, todo{"done": true})

	tab.SetOnline(true)
	for range 2 {
		end := <-done
		fmt.Println("write", end.Ticket, "delivered:", end.Failure == nil)
	}

	tab.Close(3)
	<-done

	// Output:
	// saved 1
	// saved 2
	// sending insert "milk" map[done:true title:Buy milk]
	// write 1 delivered: true
	// write 2 delivered: true
}
