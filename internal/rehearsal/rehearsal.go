// Package rehearsal takes made-up writes through a Tab that is then thrown away. Chromium
// compiles each wasm function at its first call, which a user's first write would otherwise pay for.
package rehearsal

import (
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Writes is enough for maps to grow and Lanes to fold.
const Writes = 40

const rows = "rows"

// blank stands for every Value, and is its own [outbox.Values].
type blank struct{}

func (b blank) Merge([]outbox.Value) outbox.Value               { return b }
func (b blank) Rekey(outbox.Value, []outbox.Alias) outbox.Value { return b }
func (blank) Same(a, _ []outbox.Value) []bool                   { return make([]bool, len(a)) }

// Run starts the rehearsal, and calls ended with the number of writes that were delivered.
// It touches no store, lock or channel but its own, in memory.
func Run(clock outbox.Clock, ended func(delivered int)) {
	const closing = Writes + 1
	var tab *outbox.Tab
	done, delivered := 0, 0
	tab = outbox.New(outbox.Config{}, outbox.Env{
		Store: new(memstore.Users).Open(""), Values: blank{}, Clock: clock,
		// A task for each step keeps the page responsive.
		Go: func(work, done func()) { clock.After(0, func() { work(); done() }) },
		Publish: func(update outbox.Update) {
			for _, request := range update.Requests {
				tab.Land(request.Number, outbox.Reply{})
			}
			for _, call := range update.Done {
				if call.Ticket == closing {
					ended(delivered)
					return
				}
				if call.Failure == nil {
					delivered++
				}
				if done++; done == Writes {
					tab.Close(closing)
				}
			}
		},
	})
	tab.Batch(func() {
		tab.Handle(outbox.Handler{Collection: rows, BatchSize: 10})
		tab.Attach(outbox.Source{Collection: rows})
		tab.Start()
		for n := range Writes {
			write := outbox.Write{Collection: rows, Key: strconv.Itoa(n / 2), Op: fold.Insert, Value: blank{}}
			if n%2 == 1 {
				write.Op = fold.Update
			}
			tab.Submit(outbox.Ticket(n+1), []outbox.Draft{{Writes: []outbox.Write{write}, Mentions: []outbox.Mention{1}}}, false)
		}
	})
}
