package devices

import (
	"slices"
	"strconv"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/memstore"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

const todos = "todos"

// A device has its own store and two tabs. Its user has a view of each row, which may be old.
type device struct {
	*world
	name    string
	store   memstore.Users
	tabs    [2]*fake.Page
	offline bool

	known map[string]int // the latest version of each row that it has met
	// wrote and saw hold the step at which it first made or showed a value.
	wrote, saw map[string]int
	chose      map[string]bool
	deletedAt  int
}

func (d *device) open(at int) {
	p := d.Open(outbox.Config{User: d.name, Offline: d.offline}, func(env *outbox.Env) { env.Store = d.store.Open(d.name) })
	p.OnUpdate = func(update outbox.Update) {
		for _, request := range update.Requests {
			d.send(p, request)
		}
		for _, read := range update.Reads {
			d.read(p, read)
		}
		for _, question := range update.Questions {
			p.After(d.delay(), func() { p.Answer(question.ID, d.decide(question)) })
		}
	}
	p.Handle(outbox.Handler{Collection: todos, Insert: true, Update: true, Delete: true, BatchSize: d.batchSize, OnConflict: d.policy})
	p.Watch(true)
	p.Start()
	d.tabs[at] = p
}

func (d *device) send(p *fake.Page, request outbox.Request) {
	d.After(d.delay(), func() {
		reply := outbox.Reply{Problem: unreachable}
		if !d.isCutOff() {
			reply = d.server.receive(d, request)
		}
		if d.isCutOff() {
			reply = outbox.Reply{Problem: unreachable}
		}
		p.After(d.delay(), func() { p.Land(request.Number, reply) })
	})
}

func (d *device) isCutOff() bool { return d.offline || d.faulty && d.chance(8) }

func (d *device) read(p *fake.Page, read outbox.Read) {
	d.After(d.delay(), func() {
		var theirs outbox.Value
		if row := d.server.row(read.Key); row != nil {
			theirs = row
		}
		if d.isCutOff() {
			p.After(d.delay(), func() { p.ReadFailed(read.ID, *unreachable) })
		} else {
			p.After(d.delay(), func() { p.Found(read.ID, theirs) })
		}
	})
}

// decide is a hook that looks only at the fields that it is told of.
func (d *device) decide(q outbox.Question) outbox.Answer {
	d.logf("%s is asked: %+v", d.name, q)
	d.counts["asked"]++
	switch d.Rand.IntN(6) {
	case 0:
		return outbox.Answer{Drop: true}
	case 1:
		return outbox.Answer{Problem: &outbox.Problem{Name: "Error", Message: "Ask the user"}}
	case 2:
		if q.Op == fold.Update {
			changes := fake.RowOf(q.Value).With(nil)
			for _, field := range q.Fields {
				delete(changes, field)
			}
			return outbox.Answer{Changes: changes}
		}
	}
	d.choose(q.Conflict, q.Fields)
	return outbox.Answer{}
}

func (d *device) choose(conflict outbox.Conflict, fields []string) {
	for _, field := range fields {
		d.chose[fake.RowOf(conflict.Theirs)[field]] = true
	}
}

// look returns a row as the user sees it: some version that is no older than the last.
func (d *device) look(key string) fake.Row {
	history := d.server.history[key]
	if !d.offline {
		d.known[key] += d.Rand.IntN(len(history) - d.known[key])
	}
	row := history[d.known[key]]
	for _, field := range fields {
		if _, seen := d.saw[row[field]]; !seen {
			d.saw[row[field]] = d.step
		}
	}
	return row
}

func (d *device) edit(p *fake.Page, key string) {
	row := outbox.RowID{Collection: todos, Key: key}
	value := d.name + strconv.Itoa(d.step)
	draft := fake.Draft(fold.Update, row, fake.Row{fields[d.Rand.IntN(len(fields))]: value, "invalid": "no"})
	if d.chance(12) {
		fake.RowOf(draft.Writes[0].Value)["invalid"] = "yes"
	}
	if d.chance(15) {
		draft, d.deletedAt = fake.Draft(fold.Delete, row, nil), d.step
	}
	draft.Solo, draft.KeepFailed = d.solo, d.keepFailed
	unsent := unsentOps(p, row)
	if slices.Contains(unsent, fold.Delete) {
		return // the row is not on screen, so it cannot be edited
	}
	// Under an unsent write the shim gives no original.
	if unsent == nil {
		original := d.look(key)
		if original == nil {
			return
		}
		draft.Original = original
	}
	d.logf("%s writes %+v over %v", d.name, draft.Writes[0], draft.Original)
	d.wrote[value] = d.step
	p.Submit(p.Ticket(), []outbox.Draft{draft}, false)
}

func unsentOps(p *fake.Page, row outbox.RowID) (ops []fold.Op) {
	for _, e := range p.Entries {
		if e.RowID == row && !e.Failed {
			ops = append(ops, e.Op)
		}
	}
	return ops
}

// mend has the user retry or discard the oldest failure. A retry goes over all that its conflict shows.
func (d *device) mend(p *fake.Page) {
	var failed []outbox.EntryView
	for _, e := range p.Entries {
		if e.Failed {
			failed = append(failed, e)
		}
	}
	if failed == nil {
		return
	}
	e := slices.MinFunc(failed, func(a, b outbox.EntryView) int { return int(a.Order) - int(b.Order) })
	if d.chance(3) {
		p.Discard(p.Ticket(), e.ID)
		return
	}
	d.logf("%s retries %+v, after %+v", d.name, e, e.Conflict)
	if e.Conflict != nil {
		d.counts["retried over theirs"]++
		d.choose(*e.Conflict, fields)
	}
	p.Retry(p.Ticket(), e.ID)
}

func (d *device) setOffline(offline bool) {
	d.offline = offline
	for _, p := range d.tabs {
		p.SetOnline(!offline)
	}
}

func (w *world) delay() time.Duration { return time.Duration(1+w.Rand.IntN(30)) * time.Millisecond }
