package bridge

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A writer builds a Message whose text is JSON, with each Value as its index.
// encoding/json would add over 100 KB to the compressed binary.
type writer struct {
	text   []byte
	values []outbox.Value
}

func (w *writer) message() Message { return Message{string(w.text), w.values} }

// key starts the next member of an object or, with no name, of an array.
func (w *writer) key(name string) {
	if n := len(w.text); n > 0 && w.text[n-1] != '{' && w.text[n-1] != '[' {
		w.text = append(w.text, ',')
	}
	if name != "" {
		w.text = append(append(append(w.text, '"'), name...), '"', ':')
	}
}

func (w *writer) open(name string, bracket byte) {
	w.key(name)
	w.text = append(w.text, bracket)
}

func (w *writer) close(bracket byte) { w.text = append(w.text, bracket) }

func (w *writer) object(name string, members func()) {
	w.open(name, '{')
	members()
	w.close('}')
}

// list writes an array, unless it would be empty.
func (w *writer) list(name string, length int, item func(i int)) {
	if length > 0 {
		w.open(name, '[')
		for i := range length {
			item(i)
		}
		w.close(']')
	}
}

func (w *writer) int(name string, n int64) {
	w.key(name)
	w.text = strconv.AppendInt(w.text, n, 10)
}

func (w *writer) bool(name string, is bool) {
	w.key(name)
	w.text = strconv.AppendBool(w.text, is)
}

// flag leaves a member out if it is false.
func (w *writer) flag(name string, is bool) {
	if is {
		w.bool(name, true)
	}
}

func (w *writer) string(name, text string) {
	w.key(name)
	w.text = AppendQuoted(w.text, text)
}

// AppendQuoted appends text as a JSON string.
func AppendQuoted(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}

// value leaves a member out if it has no Value. An array's item is then -1.
func (w *writer) value(name string, value outbox.Value) {
	if value != nil {
		w.int(name, int64(len(w.values)))
		w.values = append(w.values, value)
	} else if name == "" {
		w.int(name, -1)
	}
}

func (w *writer) ids(name string, ids []outbox.ID) {
	w.list(name, len(ids), func(i int) { w.string("", ids[i].String()) })
}

func (w *writer) strings(name string, texts []string) {
	w.list(name, len(texts), func(i int) { w.string("", texts[i]) })
}

// rowOverhead is about what a row takes beside its key.
const rowOverhead = len(`"\\",100000,false,`)

// rows writes three items for each row, as there can be very many. The wasm's memory never shrinks, so it makes room once.
func (w *writer) rows(name string, rows []outbox.ShownRow) {
	size := 0
	for i := range rows {
		size += len(rows[i].Key) + rowOverhead
	}
	w.text, w.values = slices.Grow(w.text, size), slices.Grow(w.values, len(rows))
	w.list(name, len(rows), func(i int) {
		w.string("", rows[i].Key)
		w.value("", rows[i].Row)
		w.bool("", rows[i].Pending)
	})
}

func (w *writer) failure(name string, f *outbox.Failure) {
	if f == nil {
		return
	}
	w.object(name, func() {
		w.string("code", string(f.Code))
		w.string("message", f.Message)
		if f.Cause != nil {
			w.object("cause", func() { w.problem(f.Cause) })
		}
	})
}

func (w *writer) problem(p *outbox.Problem) {
	w.string("name", p.Name)
	w.string("message", p.Message)
	if p.Status != 0 {
		w.int("status", int64(p.Status))
	}
	w.value("body", p.Body)
}

// subject writes what a Flight or an Entry is about, with the names that the app sees.
func (w *writer) subject(row outbox.RowID, action string, op fold.Op, value outbox.Value) {
	if action != "" {
		w.string("action", action)
	} else if op != fold.Nothing {
		w.rowID(row)
		w.string("op", op.String())
	}
	w.value([...]string{"payload", "row", "changes", "row"}[op], value)
}

func (w *writer) request(r *outbox.Request) {
	w.int("number", int64(r.Number))
	w.string("id", r.ID.String())
	w.int("attempt", int64(r.Attempt))
	w.list("flights", len(r.Flights), func(i int) {
		f := &r.Flights[i]
		w.object("", func() {
			w.string("id", f.ID.String())
			w.subject(f.RowID, f.Action, f.Op, f.Value)
			w.value("original", f.Original)
			w.value("metadata", f.Metadata)
			w.list("rows", len(f.Rows), func(i int) { w.object("", func() { w.actionRow(f, f.Rows[i]) }) })
		})
	})
	w.list("refused", len(r.Refused), func(i int) { w.int("", int64(r.Refused[i])) })
}

func (w *writer) actionRow(f *outbox.FlightView, row outbox.RowID) {
	w.rowID(row)
	if f.Inserted != nil && f.Inserted.RowID == row {
		w.value("row", f.Inserted.Value)
	}
}

func (w *writer) rowID(row outbox.RowID) {
	w.string("collection", row.Collection)
	w.string("key", row.Key)
}

func (w *writer) check(c *outbox.Check) {
	w.int("number", int64(c.Number))
	w.rowID(c.RowID)
	w.value("row", c.Row)
	w.value("original", c.Original)
	w.bool("keyless", c.Keyless)
}

func (w *writer) collection(c *outbox.CollectionUpdate) {
	w.string("source", c.Source)
	w.rows("rows", c.Rows)
	w.bool("start", c.Start)
	w.list("cursors", len(c.Cursors), func(i int) {
		w.object("", func() {
			w.string("key", c.Cursors[i].Key)
			w.value("value", c.Cursors[i].Value)
		})
	})
	w.rows("seed", c.Seed)
	w.bool("refetch", c.Refetch)
	w.strings("txids", c.Txids)
	w.bool("ready", c.Ready)
	w.bool("failed", c.Failed)
	w.strings("released", c.Released)
	w.strings("refused", c.Refused)
}

func (w *writer) entry(e *outbox.EntryView) {
	status := "pending"
	if e.Failed {
		status = "failed"
	} else if e.InFlight {
		status = "in-flight"
	}
	w.string("id", e.ID.String())
	w.string("status", status)
	w.subject(e.RowID, e.Action, e.Op, e.Value)
	w.string("lane", strconv.FormatUint(e.Lane, 36))
	w.int("order", int64(e.Order))
	w.value("original", e.Original)
	w.int("attempts", int64(e.Attempts))
	w.int("tries", int64(e.Tries))
	if e.Failed {
		w.string("group", e.Group.String())
	}
	if e.Reason != "" {
		w.string("reason", string(e.Reason))
	}
	if !e.NextTryAt.IsZero() {
		w.int("nextTryAt", e.NextTryAt.UnixMilli())
	}
	if f := e.Failure; f != nil {
		w.object("error", func() {
			w.string("code", string(f.Code))
			w.problem(cmp.Or(f.Cause, &outbox.Problem{Name: "OutboxError", Message: f.Message}))
		})
	}
	if p := e.Progress; p != nil {
		w.object("progress", func() {
			w.int("sent", int64(p.Sent))
			w.int("total", int64(p.Total))
		})
	}
	w.conflict(e.Conflict)
	w.ids("waitingFor", e.WaitingFor)
	w.int("createdAt", e.CreatedAt.UnixMilli())
}

func (w *writer) status(s *outbox.Status) {
	w.bool("ready", s.Ready)
	w.bool("leader", s.Leader)
	w.string("blocked", s.Blocked.String())
	w.int("pending", int64(s.Pending))
	w.int("inFlight", int64(s.InFlight))
	w.int("failed", int64(s.Failed))
}

// encodeUpdate is read by js/engine/protocol.ts.
func encodeUpdate(session uint64, u *outbox.Update) Message {
	w := &writer{}
	w.open("", '{')
	w.int("session", int64(session))
	w.int("position", int64(u.Position))
	w.list("aborted", len(u.Aborted), func(i int) { w.int("", int64(u.Aborted[i])) })
	w.list("requests", len(u.Requests), func(i int) { w.object("", func() { w.request(&u.Requests[i]) }) })
	w.list("checks", len(u.Checks), func(i int) { w.object("", func() { w.check(&u.Checks[i]) }) })
	w.list("aliases", len(u.Aliases), func(i int) {
		w.open("", '[')
		w.string("", u.Aliases[i].Old)
		w.string("", u.Aliases[i].New)
		w.string("", u.Aliases[i].Collection)
		w.close(']')
	})
	w.bool("wiped", u.Wiped)
	w.strings("stopped", u.Stopped)
	w.list("collections", len(u.Collections), func(i int) { w.object("", func() { w.collection(&u.Collections[i]) }) })
	w.list("entries", len(u.Entries), func(i int) { w.object("", func() { w.entry(&u.Entries[i]) }) })
	w.ids("removed", u.Removed)
	w.bool("listed", u.Listed)
	if u.Status != nil {
		w.object("status", func() { w.status(u.Status) })
	}
	w.list("saved", len(u.Saved), func(i int) { w.int("", int64(u.Saved[i])) })
	w.list("done", len(u.Done), func(i int) {
		w.object("", func() {
			w.int("ticket", int64(u.Done[i].Ticket))
			w.int("dropped", int64(u.Done[i].Dropped))
			w.failure("failure", u.Done[i].Failure)
		})
	})
	w.failure("fatal", u.Fatal)
	w.notices(&u.Notices)
	w.close('}')
	return w.message()
}

func encodeMigrations(migrations []outbox.Migration) Message {
	w := &writer{}
	w.list("", len(migrations), func(i int) {
		m := &migrations[i]
		w.object("", func() {
			w.int("from", int64(m.From))
			w.open("parts", '[')
			if m.Action != "" {
				w.object("", func() { w.subject(outbox.RowID{}, m.Action, fold.Nothing, m.Payload) })
			}
			for _, write := range m.Writes {
				w.object("", func() { w.subject(write.RowID, "", write.Op, write.Value) })
			}
			w.close(']')
		})
	})
	return w.message()
}
