package bridge

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"uuid"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

const submitField = `"submit",`

var errMalformed = errors.New("the shim sent a malformed message")

// A reader takes a Message apart. Its text is a JSON array of strings, numbers, booleans and
// nulls, in which the brackets of inner arrays mean nothing. After a bad field it returns zeros.
type reader struct {
	Message
	broken bool
	// The last write's collection, which the next is likely to share.
	collection, collectionField string
}

func newReader(message Message) *reader {
	message.Text = strings.TrimLeft(message.Text, "[]")
	return &reader{Message: message}
}

// field returns the next field's JSON text. It and uint are plain loops:
// fields are short, and in wasm a call costs more than they do.
func (r *reader) field() string {
	text, end := r.Text, 0
	for quoted := false; end < len(text) && (quoted || text[end] != ',' && text[end] != ']'); end++ {
		switch text[end] {
		case '"':
			quoted = !quoted
		case '\\':
			end++
		}
	}
	if end >= len(text) {
		r.Text, r.broken = "", true
		return ""
	}
	next := end + 1
	for next < len(text) && (text[next] == ',' || text[next] == '[' || text[next] == ']') {
		next++
	}
	r.Text = text[next:]
	return text[:end]
}

func (r *reader) text() string { return unquote(r.field()) }

// unquote copies a string out of its field; null is empty. strconv.Unquote refuses a lone surrogate.
func unquote(field string) string {
	if len(field) <= len(`""`) || field[0] != '"' {
		return ""
	}
	var room [64]byte
	text := room[:0]
	for i := 1; i < len(field)-1; i++ {
		if field[i] != '\\' {
			text = append(text, field[i])
		} else if i++; field[i] == 'u' {
			code, _ := strconv.ParseUint(field[i+1:min(i+5, len(field))], 16, 16)
			text, i = utf8.AppendRune(text, rune(code)), i+4
		} else if at := strings.IndexByte(`"\bfnrt`, field[i]); at >= 0 {
			text = append(text, "\"\\\b\f\n\r\t"[at])
		}
	}
	return string(text)
}

// key returns a key as JSON text, which is the field itself.
func (r *reader) key() string { return strings.Clone(r.field()) }

func (r *reader) uint() (n uint64) {
	field := r.field()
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
func (r *reader) bool() bool            { return r.field() == "true" }
func (r *reader) ticket() outbox.Ticket { return outbox.Ticket(r.uint()) }

// op reads a write's op by its name. Any other is [fold.Nothing], which a Tab refuses.
func (r *reader) op() fold.Op {
	name := strings.Trim(r.field(), `"`)
	for op := fold.Insert; op <= fold.Delete; op++ {
		if op.String() == name {
			return op
		}
	}
	return fold.Nothing
}

// ids reads Entry ids, each followed by a comma. Other text becomes the zero ID, which a Tab refuses.
func (r *reader) ids() (ids []outbox.ID) {
	for rest := r.text(); rest != ""; {
		var text string
		text, rest, _ = strings.Cut(rest, ",")
		ids = append(ids, parseID(text))
	}
	return ids
}

func parseID(text string) outbox.ID {
	id, err := uuid.Parse(text)
	if err != nil {
		return outbox.ID{}
	}
	return id
}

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
	for more := true; more; r.Text, more = strings.CutPrefix(r.Text, submitField) {
		all = append(all, outbox.Transaction{Ticket: r.ticket(), OnScreen: r.bool(), Drafts: r.drafts()})
	}
	return all
}

// readInbox reads what js/inbox stores. So the fields of a Draft are a part of the stored format.
func readInbox(text string, values []outbox.Value) (all []outbox.InboxTransaction, ok bool) {
	r := newReader(Message{text, values})
	for r.Text != "" && !r.broken {
		tx := outbox.InboxTransaction{ID: parseID(r.text()), Drafts: r.drafts()}
		for range tx.Drafts {
			tx.Seen = append(tx.Seen, r.value())
		}
		r.broken = r.broken || tx.ID == outbox.ID{}
		all = append(all, tx)
	}
	return all, !r.broken && len(r.Values) == 0
}

func (r *reader) drafts() []outbox.Draft {
	drafts := make([]outbox.Draft, r.count())
	for i := range drafts {
		r.draft(&drafts[i])
	}
	return drafts
}

func (r *reader) draft(d *outbox.Draft) {
	d.Writes = make([]outbox.Write, r.count())
	for i := range d.Writes {
		if field := r.field(); field != r.collectionField {
			r.collection, r.collectionField = unquote(field), field
		}
		d.Writes[i] = outbox.Write{
			RowID:  outbox.RowID{Collection: r.collection, Key: r.key()},
			Op:     r.op(),
			Hidden: r.bool(), Query: r.text(), Value: r.value(),
		}
	}
	d.Action, d.Payload, d.Original = r.text(), r.value(), r.value()
	d.Lane, d.Solo, d.Unordered, d.KeepFailed = r.text(), r.bool(), r.bool(), r.bool()
	d.Metadata, d.Bytes, d.FileBytes, d.InPayload = r.value(), r.int(), r.int(), r.int()
	d.Mentions = r.mentions()
}

func (r *reader) mentions() []outbox.Mention {
	mentions := make([]outbox.Mention, r.count())
	for i := range mentions {
		mentions[i] = outbox.MentionOf(r.field())
	}
	return mentions
}

func (r *reader) storedRow() outbox.StoredRow {
	return outbox.StoredRow{Key: r.text(), Row: r.value(), Version: r.text(), Volatile: r.bool(), Partial: r.bool()}
}

func (r *reader) problem() *outbox.Problem {
	if !r.bool() {
		return nil
	}
	p := &outbox.Problem{
		Name: r.text(), Message: r.text(), Status: r.int(), Kind: outbox.Kind(r.text()),
		RetryAfter: time.Duration(r.int()) * time.Millisecond, Body: r.value(), Excerpt: r.text(),
		Partial: r.bool(), Unseen: r.bool(), Withheld: r.bool(),
	}
	for range r.count() {
		p.Refused = append(p.Refused, r.int())
	}
	return p
}

func (r *reader) reply() outbox.Reply {
	reply := outbox.Reply{Problem: r.problem(), Txid: r.text(), Results: make([]outbox.Result, r.count())}
	for i := range reply.Results {
		reply.Results[i] = outbox.Result{Problem: r.problem(), StoredRow: r.storedRow()}
	}
	for range r.count() {
		reply.Aliases = append(reply.Aliases, outbox.Alias{Old: r.key(), New: r.key()})
	}
	return reply
}

func (r *reader) report() outbox.Report {
	report := outbox.Report{Source: r.text(), Kind: outbox.ReportKind(r.text()), Subset: r.text(), AsOf: r.uint()}
	report.Changes = make([]outbox.StoredRow, r.count())
	for i := range report.Changes {
		report.Changes[i] = r.storedRow()
	}
	report.Cursors = make([]outbox.Cursor, r.count())
	for i := range report.Cursors {
		report.Cursors[i] = outbox.Cursor{Key: r.text(), Value: r.value()}
	}
	return report
}
