package outbox

import (
	"cmp"
	"errors"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/dispatch"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/room"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// groupLimit bounds a commit of writes, though a transaction is never split.
const groupLimit = 1000

// A writer holds what a Tab has yet to ask of its store, other than writes, commands and source
// changes. One call runs at a time, and what piles up meanwhile goes in the next commit.
type writer struct {
	claim   bool
	claims  []Ticket
	resets  []Done
	wipeDue bool // the log holds rows that must stay in memory only

	sending     *commit // also while it is not known whether it was stored
	nonce       uint64
	replicaTurn bool // the Replica's commit goes next, so that a long drain does not starve it
	prepared    bool // the Replica has made the commit that goes before a snapshot
}

// A commit is a record on its way to the store.
type commit struct {
	wire.DecodedRecord
	room.Load
	plan  *dispatch.Plan
	doubt error // why it is not known whether it was stored
}

func (t *Tab) hasWork() bool {
	w := &t.writer
	return len(t.waiters.Unsaved)+len(w.resets) > 0 || !t.commands.IsEmpty() || w.sending != nil || w.wipeDue || t.wiper.IsDue() || t.replica.HasUnstored()
}

// callStoreIfDue begins the most urgent call, if the store is free.
func (t *Tab) callStoreIfDue() {
	j, w := t.journal, &t.writer
	if !j.IsFree() || !t.awake() && !t.hasWork() {
		return
	}
	switch {
	case j.IsBehind() || w.claim:
		t.read()
	case len(w.resets) > 0:
		t.reset()
	case w.wipeDue:
		t.wipeRows()
	case t.wiper.Store():
	case t.keeper.MakeRoom():
	case len(t.waiters.Unsaved) == 0 && t.readCopies(false):
	case w.replicaTurn && t.saveCopies():
	case t.commitLedger():
	case t.keepReserve():
	case t.saveCopies():
	case j.WantsRead || t.replica.WantsRead() || t.sources.WantsRead():
		t.read()
	case t.dropGarbage():
	default:
		t.compactIfDue()
	}
}

func (t *Tab) header() wire.Header {
	t.writer.nonce++
	return wire.Header{
		Format: Format, Writer: t.id, Nonce: t.writer.nonce,
		Version: t.config.Version, Basis: t.journal.Position, Time: t.timers.Now(),
	}
}

// commitLedger commits whatever changes the ledger, if there is any.
func (t *Tab) commitLedger() bool {
	w, c := &t.writer, &commit{}
	if t.mayMigrate() {
		c.Ops = t.migrator.Operations()
	}
	var entries []*ledger.Entry
	var commands []wire.Operation
	basis := t.journal.Position
	if len(t.waiters.Unsaved) > 0 {
		entries, basis = t.waiters.Take(cmp.Or(t.keeper.Group(), groupLimit), t.timers.Now())
		c.Entries, c.Writes, c.Transactions = len(entries), len(entries), len(t.waiters.Sending)
	}
	// Where room is short, writes go alone, so that their failure is their own.
	if t.keeper.Group() == 0 || c.Transactions == 0 {
		commands = t.commands.Take()
		if d := t.dispatcher.Drainer; d != nil {
			c.plan = d.Plan()
			c.Ops = append(c.Ops, c.plan.First...)
		}
	}
	if c.Transactions > 0 {
		c.Ops = append(c.Ops, &ledger.Enqueue{Entries: entries})
	}
	c.Ops = append(c.Ops, commands...)
	if len(entries) == 1 {
		c.Ops = append(c.Ops, t.dispatcher.SealAtOnce(c.plan, entries[0])...)
	}
	if c.plan != nil {
		c.Ops = append(c.Ops, c.plan.Last()...)
	}
	if len(c.Ops) == 0 {
		return false
	}
	if c.Reserve, c.Parts = t.keeper.Accompany(c.Writes > 0); c.Reserve != nil {
		c.Ops = append(c.Ops, c.Reserve)
	}
	c.Header = t.header()
	c.Basis = min(c.Basis, basis)
	if c.plan != nil {
		c.Term = t.dispatcher.Drainer.Term
	}
	w.replicaTurn = true
	t.send(c)
	return true
}

func (t *Tab) send(c *commit) {
	t.writer.sending = c
	t.readBegan()
	t.journal.Append(&c.DecodedRecord, func(tail Tail, began int64, err error) {
		switch {
		case err == nil:
			t.applyTail(tail, began)
		case errors.Is(err, ErrUnsure):
			t.journal.MustRead, c.doubt = true, err
		case errors.Is(err, ErrQuota), errors.Is(err, ErrUnreadable):
			t.unsend()
			if len(t.writer.resets) == 0 { // a reset has refused its writes, and will make room
				t.keeper.Refused(c.Load, c.Cache, err)
			}
		default:
			t.unsend()
			t.storeFailed(err)
		}
	})
}

// unsend puts back a commit that was not stored.
func (t *Tab) unsend() {
	w := &t.writer
	c := w.sending
	if c == nil {
		return
	}
	w.sending = nil
	if len(w.resets) > 0 {
		w.resets[0].Dropped += t.waiters.RefuseSending(waiters.ResetFailure)
	}
	t.waiters.PutBack()
	t.commands.PutBack()
	c.plan.Conclude(false)
}

// giveUpUnsure stops waiting to learn whether a commit was stored.
func (t *Tab) giveUpUnsure() {
	t.waiters.RefuseSending(waiters.LostFailure)
	t.unsend()
}

// stored applies this tab's own commit, from memory, at its place in the log.
func (t *Tab) stored(seq uint64) {
	w := &t.writer
	c := w.sending
	w.sending, t.journal.Failures, t.tallier.Committed = nil, 0, true
	t.ledger.Expect(t.waiters.Unstored)
	t.waiters.Saved(seq)
	t.keeper.Stored(c.Load, c.Ops)
	c.Own = !t.reading.rebuilding
	t.applyRecord(&c.DecodedRecord, Address{Seq: seq})
	t.commands.Stored()
	c.plan.Conclude(true)
	t.election.AnnounceCommit()
}

func (t *Tab) reset() {
	t.journal.Reset(func(tail Tail, err error) {
		if err != nil {
			t.journal.MustRead = true
			t.storeFailed(err)
			return
		}
		w := &t.writer
		t.applyRecords(tail.Records, false)
		if len(w.resets) > 0 { // a record of a later format refuses them
			w.resets[0].Dropped += len(t.ledger.Entries)
		}
		t.restart(tail.Life, waiters.ResetFailure)
		t.waiters.Done = append(t.waiters.Done, w.resets...)
		w.resets, t.journal.Failures = nil, 0
		t.election.AnnounceCommit()
	})
}

func (t *Tab) storeFailed(err error) {
	if errors.Is(err, ErrStale) {
		t.journal.MustRead = true
		return
	}
	if errors.Is(err, journal.ErrNoAnswer) && t.phase.ended == nil {
		return // a store that is only slow costs no write
	}
	failure := &Failure{Code: CodeStorage, Message: "The Outbox could not use its store (" + err.Error() + "). Check that this site may store data and that the disk has room, then try again."}
	unsupported := errors.Is(err, ErrUnsupported)
	if unsupported {
		failure = &Failure{Code: CodeUnsupported, Message: "The Outbox is " + err.Error() + "."}
	}
	t.journal.CountFailure(unsupported)
	if !t.journal.HasGivenUp() {
		return
	}
	t.giveUpUnsure()
	if t.phase.opened {
		t.refuseAll(failure)
		t.replica.GiveUp()
	} else {
		t.abandon(failure)
	}
}

// refuseAll ends every call that waits for the store to take something.
func (t *Tab) refuseAll(failure *Failure) {
	w := &t.writer
	t.waiters.RefuseUnsaved(failure)
	t.refuseCommands(failure)
	t.wiper.End(failure)
	for _, reset := range w.resets {
		t.waiters.Finish(reset.Ticket, failure)
	}
	w.resets, w.wipeDue = nil, false
	t.endClaims(len(w.claims), failure)
}

// endClaims answers the first calls of Claim.
func (t *Tab) endClaims(count int, failure *Failure) {
	w := &t.writer
	count = min(count, len(w.claims))
	for _, ticket := range w.claims[:count] {
		t.waiters.Finish(ticket, failure)
	}
	w.claims = w.claims[count:]
}

func (t *Tab) refuseCommands(failure *Failure) { t.commands.Refuse(failure, t.phase.ended != nil) }
