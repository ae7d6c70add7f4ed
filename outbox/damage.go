package outbox

import (
	"encoding/binary"
	"slices"
)

var damageFailure = &Failure{Code: CodeStorage, Message: "A stored record was damaged, and any writes in it are gone. Check your latest changes, then discard this Entry."}

// isDamage tells whether the Entry only stands for a record that could not be read.
func (e *entry) isDamage() bool { return len(e.Writes) == 0 && !e.isAction() }

// damage reports a record that could not be read.
type damage struct {
	at Address
	answer
}

func (op *damage) code(c *codec) {
	c.uint(&op.at.Seq)
	c.int(&op.at.Page)
}

func (op *damage) apply(t *Tab, h *header) {
	l := t.ledger
	var id ID
	binary.BigEndian.PutUint64(id[:], op.at.Seq)
	binary.BigEndian.PutUint64(id[8:], uint64(op.at.Page))
	if l.entries[id] != nil || l.receipts[id] != nil {
		return
	}
	l.lastOrder++
	l.damagedAt = h.seq
	e := &entry{id: id, createdAt: h.time, order: l.lastOrder, failure: damageFailure, failedAt: h.seq, group: id}
	l.add(e)
	l.markFailed(e)
	t.upkeep.overdue = true
	// A tab that read the record while it was sound no longer agrees with the others.
	if !slices.Contains(t.damaged, op.at) {
		t.rereadAll = true
	}
}

// noteDamage deals with a record that could not be read. One that held only
// Replica costs nothing but a fetch.
func (t *Tab) noteDamage(at Address, cache bool) {
	t.upkeep.overdue = true
	if !cache && !slices.Contains(t.damaged, at) {
		t.damaged = append(t.damaged, at)
		t.commands = append(t.commands, command{op: &damage{at: at}})
	}
}
