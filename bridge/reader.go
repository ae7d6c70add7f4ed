package bridge

import (
	"errors"
	"strings"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// separator ends each field of a Message from the shim.
const separator = '\x1f'

var errMalformed = errors.New("the shim sent a malformed message")

// A reader takes a Message apart. After a bad field it returns zeros.
type reader struct {
	Message
	describe func(outbox.Value) *outbox.Problem
	broken   bool
	// collection is that of the last write, which the next is likely to share.
	collection string
}

// text and uint are plain loops: fields are short, and in wasm a call costs more than they do.
func (r *reader) text() string {
	for i := range len(r.Text) {
		if r.Text[i] == separator {
			field := r.Text[:i]
			r.Text = r.Text[i+1:]
			return field
		}
	}
	r.Text, r.broken = "", true
	return ""
}

// name returns a field that is kept, without keeping the whole Message.
func (r *reader) name() string { return strings.Clone(r.text()) }

func (r *reader) uint() (n uint64) {
	field := r.text()
	r.broken = r.broken || field == ""
	for i := range len(field) {
		digit := uint64(field[i] - '0')
		if n = n*10 + digit; digit > 9 || n >= 1<<53 {
			r.broken = true
			return 0
		}
	}
	return n
}

func (r *reader) int() int              { return int(min(r.uint(), 1<<31-1)) }
func (r *reader) bool() bool            { return r.text() == "1" }
func (r *reader) ticket() outbox.Ticket { return outbox.Ticket(r.uint()) }

// count returns the length of a list, each item of which has a field or more.
func (r *reader) count() int {
	n := r.int()
	if n > len(r.Text) {
		r.broken = true
		return 0
	}
	return n
}

func (r *reader) value() outbox.Value {
	if !r.bool() {
		return nil
	}
	if len(r.Values) == 0 {
		r.broken = true
		return nil
	}
	value := r.Values[0]
	r.Values = r.Values[1:]
	return value
}

// transactions reads a submit, and those that follow it at once.
func (r *reader) transactions() (all []outbox.Transaction) {
	for more := true; more; r.Text, more = strings.CutPrefix(r.Text, "submit"+string(separator)) {
		tx := outbox.Transaction{Ticket: r.ticket(), OnScreen: r.bool(), Drafts: make([]outbox.Draft, r.count())}
		for i := range tx.Drafts {
			r.draft(&tx.Drafts[i])
		}
		all = append(all, tx)
	}
	return all
}

func (r *reader) draft(d *outbox.Draft) {
	d.Writes = make([]outbox.Write, r.count())
	for i := range d.Writes {
		if name := r.text(); name != r.collection {
			r.collection = strings.Clone(name)
		}
		d.Writes[i] = outbox.Write{
			RowID:  outbox.RowID{Collection: r.collection, Key: r.name()},
			Op:     fold.Op(min(r.uint(), uint64(fold.Delete))),
			Hidden: r.bool(), Pushed: r.bool(), Value: r.value(),
		}
	}
	d.Action, d.Payload, d.Lane, d.Solo, d.Metadata, d.Bytes = r.name(), r.value(), r.name(), r.bool(), r.value(), r.int()
	d.Mentions = r.mentions()
}

// mentions reads a count, and a JSON array of so many strings and numbers.
func (r *reader) mentions() []outbox.Mention {
	mentions := make([]outbox.Mention, 0, r.count())
	list, start, quoted := r.text(), 1, false
	for i := start; i < len(list); i++ {
		switch b := list[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case !quoted && (b == ',' || b == ']') && i > start:
			mentions, start = append(mentions, outbox.MentionOf(list[start:i])), i+1
		}
	}
	r.broken = r.broken || len(mentions) != cap(mentions)
	return mentions
}

func (r *reader) storedRow() outbox.StoredRow {
	return outbox.StoredRow{Key: r.name(), Row: r.value(), Version: r.name(), Volatile: r.bool()}
}

func (r *reader) problem() *outbox.Problem {
	if thrown := r.value(); thrown != nil {
		return r.describe(thrown)
	}
	return nil
}

func (r *reader) reply() outbox.Reply {
	reply := outbox.Reply{Problem: r.problem(), Results: make([]outbox.Result, r.count())}
	for i := range reply.Results {
		reply.Results[i] = outbox.Result{Problem: r.problem(), StoredRow: r.storedRow()}
	}
	return reply
}

func (r *reader) report() outbox.Report {
	report := outbox.Report{
		Collection: r.name(), Full: r.bool(), Fresh: r.bool(), Cached: r.bool(), Pushed: r.bool(),
		AsOf: r.uint(), AskedAt: time.UnixMilli(int64(r.uint())),
	}
	report.Words = make([]outbox.Word, r.count())
	for i := range report.Words {
		report.Words[i] = outbox.Word{StoredRow: r.storedRow(), Partial: r.bool()}
	}
	report.Cursors = make([]outbox.Cursor, r.count())
	for i := range report.Cursors {
		report.Cursors[i] = outbox.Cursor{Key: r.name(), Value: r.value()}
	}
	return report
}
