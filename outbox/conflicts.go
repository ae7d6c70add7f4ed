package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/conflict"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/dispatch"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
)

// What a [Handler] with OnConflict is asked, and answers.
type (
	// A Policy says what becomes of an edit whose row has been changed by someone else.
	Policy = call.Policy
	// A Differ is [Values] that can compare fields.
	Differ = conflict.Differ
	// A Read asks for the server's row.
	Read = conflict.Read
	// A Conflict is the server's row, beside the one that the user edited.
	Conflict = entry.Conflict
	// A Question asks what is to become of an edit.
	Question = conflict.Question
	// An Answer says so.
	Answer = conflict.Answer
)

// The Policies.
const (
	PolicyMerge = call.PolicyMerge
	PolicyAsk   = call.PolicyAsk
)

// Found answers a Read with the server's row, or with nil if that is gone.
func (t *Tab) Found(read ID, row Value) {
	t.asLeader(func(d *dispatch.Drainer) { d.Gate.Found(read, row) })
}

// ReadFailed answers a Read that found out nothing.
func (t *Tab) ReadFailed(read ID, problem Problem) {
	t.asLeader(func(d *dispatch.Drainer) { d.ReadFailed(read, &problem) })
}

// Answer answers a Question.
func (t *Tab) Answer(question ID, answer Answer) {
	t.asLeader(func(d *dispatch.Drainer) { d.Gate.Answered(question, answer) })
}

func (t *Tab) asLeader(work func(*dispatch.Drainer)) {
	t.do(func() {
		if d := t.dispatcher.Drainer; d != nil {
			work(d)
		}
	})
}
