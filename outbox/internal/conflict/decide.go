package conflict

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/entry"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// refusalLimit ends an edit whose row changes again each time that it is sent.
const refusalLimit = 10

var droppedFailure = &model.Failure{Code: model.CodeDiscarded, Message: "onConflict dropped this write, since someone else had changed its row."}

// A Differ is [model.Values] that can compare fields. With others, a change to any field is one to all.
type Differ interface {
	// ChangedFields names the fields of a that have another value in b, which may be nil.
	ChangedFields(a, b wire.Value) []string
}

// A Question asks the app what is to become of an edit.
type Question struct {
	ID wire.ID
	model.Write
	entry.Conflict
}

// An Answer drops the edit, fails it with a Problem, or else sends it: an update with Changes, if they are set.
type Answer struct {
	Drop    bool
	Problem *model.Problem
	Changes wire.Value
}

// A comparison is a row's edits, folded, beside the server's row.
type comparison struct {
	model.Write
	entry.Conflict
	op *Resolve
	// hasMoved says that the row is not the original, and isThere that it is what the edits would make it.
	hasMoved, isThere bool
	// isOutdated says that it is gone, or differs in a field that the original has. A read may have more fields than a list.
	isOutdated bool
}

// Found takes the answer to a Read. theirs is nil if the row is gone.
func (g *Gate) Found(id wire.ID, theirs wire.Value) {
	r, head := g.take(id)
	if head == nil {
		return
	}
	g.failures = 0
	if g.keepsKey(head) {
		g.foundUnderOldKey(r, head, theirs)
		return
	}
	c := g.compare(head, theirs)
	r.isInnocent = !c.hasMoved && r.refusal != nil
	if c.isOutdated {
		g.doubted[c.RowID] = true
	} else {
		delete(g.doubted, c.RowID)
	}
	switch {
	case !c.hasMoved && r.refusal == nil:
		g.close(r, true)
	case !c.hasMoved:
		g.store(r, c.op, wire.ID{}) // under another id, or the server would replay its refusal
	case r.refusals >= refusalLimit:
		g.fail(r, c, "it was changed again each time that this write was sent")
	case c.isThere:
		g.goOver(r, c, nil)
	case g.HandlerOf(head).OnConflict == call.PolicyAsk:
		r.pending, g.asked[c.op.Seal.ID] = c, r
		g.Out.Questions = append(g.Out.Questions, Question{c.op.Seal.ID, c.Write, c.Conflict})
	case theirs == nil:
		g.fail(r, c, "it is gone")
	case len(c.Fields) > 0:
		g.fail(r, c, "this write would undo that")
	default:
		g.goOver(r, c, nil)
	}
}

// foundUnderOldKey is for an edit that the server may have. A merge would give it a new key, and could
// apply it twice. So it goes as it is or, if that could undo another's change, fails and keeps its key for a retry.
func (g *Gate) foundUnderOldKey(r *review, head *ledger.Entry, theirs wire.Value) {
	if !hasMetOutage(head) {
		g.close(r, false)
		return
	}
	c := g.compare(head, theirs)
	c.op.keepFlight()
	switch {
	case theirs != nil && len(c.Fields) > 0:
		g.fail(r, c, "this write would undo that")
	case c.isOutdated && c.op.Made == nil:
		c.op.Made = c.Value // so that the row's next edit does not take the reply for what the user saw
		g.store(r, c.op, wire.ID{})
	default:
		g.close(r, true)
	}
}

// Answered takes the answer to a Question.
func (g *Gate) Answered(id wire.ID, answer Answer) {
	r, head := g.take(id)
	if head == nil || r.pending == nil {
		return
	}
	c := r.pending
	r.pending = nil
	switch {
	case answer.Problem != nil:
		c.op.Conflict, c.op.Failure = &c.Conflict, failureOf("onConflict threw: "+answer.Problem.Message)
		c.op.Failure.Cause = answer.Problem
		g.store(r, c.op, id)
	case answer.Drop:
		c.op.Failure = droppedFailure
		g.store(r, c.op, id)
	case c.Theirs == nil && !c.Restores:
		g.fail(r, c, "it is gone, and the collection has no handler to insert it with")
	case c.Op == fold.Delete:
		g.goOver(r, c, nil)
	case answer.Changes == nil:
		g.goOver(r, c, c.Value)
	default:
		g.goOver(r, c, answer.Changes)
	}
}

func (g *Gate) compare(head *ledger.Entry, theirs wire.Value) *comparison {
	c := &comparison{op: &Resolve{}}
	var members []*ledger.Entry
	if f := head.Flight; f != nil {
		members = f.Members
		c.op.Was, c.op.Made, c.op.Seal = f.ID, f.Made, ledger.Seal{ID: g.NewID(), Original: f.Original}
		if f.Contested {
			c.op.Seal.Original = head.Edited.Row
		}
		for _, member := range members {
			c.op.Seal.Members = append(c.op.Seal.Members, member.ID)
		}
	} else {
		c.op.Seal = g.SealOf(head)
		for _, id := range c.op.Seal.Members {
			members = append(members, g.Ledger.Entries[id])
		}
	}
	c.Write = entry.FoldWrites(members, g.Ledger.Values(), func(e *ledger.Entry) []model.Write { return e.Writes })
	c.Original, c.Theirs = c.op.Seal.Original, theirs
	g.compareFields(c)
	c.Restores = c.hasMoved && theirs == nil && g.HandlerOf(head).Takes(fold.Insert)
	return c
}

func (g *Gate) compareFields(c *comparison) {
	switch {
	case c.Original == nil, c.Theirs == nil && c.Op == fold.Delete:
		return
	case c.Theirs == nil:
		c.hasMoved, c.isOutdated = true, true
		c.Fields = g.differing(c.Value, nil)
		return
	}
	outdated := g.differing(c.Original, c.Theirs)
	c.isOutdated = len(outdated) > 0
	if c.Op == fold.Delete { // it changes every field that the user has seen
		c.hasMoved, c.Fields = c.isOutdated, outdated
		return
	}
	moved := g.differing(c.Theirs, c.Original)
	for _, name := range outdated {
		if !slices.Contains(moved, name) {
			moved = append(moved, name)
		}
	}
	c.hasMoved, c.Fields = len(moved) > 0, moved
	if c.hasMoved && c.Op == fold.Update {
		ours := g.differing(c.Value, c.Theirs)
		c.isThere = len(ours) == 0
		c.Fields = slices.DeleteFunc(ours, func(name string) bool { return !slices.Contains(moved, name) })
	}
}

func (g *Gate) differing(a, b wire.Value) []string {
	values := g.Ledger.Values()
	if differ, canDiff := values.(Differ); canDiff {
		return differ.ChangedFields(a, b)
	}
	if values.Same([]wire.Value{a}, []wire.Value{b})[0] {
		return nil
	}
	return []string{"*"}
}

// goOver sends the edits as made on the server's row.
func (g *Gate) goOver(r *review, c *comparison, changes wire.Value) {
	c.op.Seal.Original, c.op.Changes = c.Theirs, changes
	if c.op.Made == nil {
		c.op.Made = c.Value
	}
	if c.Restores {
		c.op.Conflict = &c.Conflict
	}
	g.store(r, c.op, wire.ID{})
}

func failureOf(reason string) *model.Failure {
	return &model.Failure{Code: model.CodeConflict, Message: "Someone else has changed this row, and " + reason + ". Retry the Entry to send it all the same, or discard it."}
}

func (g *Gate) fail(r *review, c *comparison, reason string) {
	c.op.Conflict, c.op.Failure = &c.Conflict, failureOf(reason)
	g.store(r, c.op, c.op.Was)
}

func (g *Gate) store(r *review, op *Resolve, blamed wire.ID) {
	g.asked[op.Seal.ID] = r
	g.Store(op, blamed)
}
