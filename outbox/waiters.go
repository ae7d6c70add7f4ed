package outbox

import (
	"cmp"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// EntryLimit is how many unsent Entries a user's store takes.
const EntryLimit = 250_000

var (
	resetFailure = &Failure{Code: CodeReset, Message: "The Outbox was reset, which drops unsent writes. Make this one again if it is still wanted."}
	lostFailure  = &Failure{Code: CodeLost, Message: "The stored writes vanished or were damaged, so it is not known whether the server has this one. Check, and make it again if needed."}
	limitFailure = &Failure{Code: CodeLimit, Message: "The Outbox holds its limit of 250,000 unsent writes. Let some be delivered, or discard them."}
	shapeFailure = &Failure{Code: CodeInvalid, Message: "An Entry needs one write or an action's name, and a value for each insert and update."}
)

// A submission is one transaction's Entries, and the call that waits for them.
type submission struct {
	ticket  Ticket
	entries []*entry  // until they are saved
	lone    [1]*entry // holds them, in the usual case
	left    int
	failure *Failure // the first
	basis   uint64   // how far the tab had read when the app made it
	savedAt uint64
}

type waiters struct {
	waiting  map[ID]*submission
	unstored int // Entries that are submitted and not yet saved
	flushes  []Ticket
	done     []Done
}

// A Transaction holds the arguments of one [Tab.Submit].
type Transaction struct {
	Ticket   Ticket
	Drafts   []Draft
	OnScreen bool
}

// Submit stores Drafts in one commit. The Ticket comes back as saved, and then
// as done once each is delivered or has failed. onScreen says that the caller
// has applied the writes to its rows already, and needs no echo.
func (t *Tab) Submit(ticket Ticket, drafts []Draft, onScreen bool) {
	t.SubmitAll([]Transaction{{ticket, drafts, onScreen}})
}

// SubmitAll is [Tab.Submit] for each in turn, at less cost.
func (t *Tab) SubmitAll(transactions []Transaction) {
	t.do(func() {
		t.checkConnection()
		for i := range transactions {
			if t.accepts(transactions[i].Ticket) {
				t.submit(&transactions[i])
			}
		}
	})
}

func (t *Tab) submit(tx *Transaction) {
	s := &submission{ticket: tx.Ticket, left: len(tx.Drafts), basis: t.position}
	s.entries = s.lone[:0]
	var refusal *Failure
	for i := range tx.Drafts {
		e := &entry{Draft: tx.Drafts[i], id: t.env.NewID(), shown: tx.Drafts[i].Writes}
		s.entries = append(s.entries, e)
		if !tx.OnScreen || !t.opened {
			t.writesChanged(e.shown)
		}
		t.followUnsaved(e)
		if e.wellFormed() {
			t.noteOriginal(e)
		} else {
			refusal = shapeFailure
		}
	}
	if t.unstored += s.left; len(t.ledger.entries)+t.unstored > EntryLimit {
		refusal = limitFailure
	}
	if refusal != nil {
		t.refuse(s, refusal)
	} else {
		t.unsaved = append(t.unsaved, s)
	}
}

func (t *Tab) followUnsaved(e *entry) {
	if before := e.shown; t.ledger.aliases.follow(e, t.env.Values) {
		t.writesChanged(before)
		t.writesChanged(e.shown)
	}
}

// eachUnsaved visits the Entries that are on screen and not in the ledger, in order.
func (t *Tab) eachUnsaved(visit func(*entry)) {
	var sending []*submission
	if t.sending != nil {
		sending = t.sending.writes
	}
	for _, s := range slices.Concat(sending, t.unsaved) {
		for _, e := range s.entries {
			visit(e)
		}
	}
}

func (t *Tab) finish(ticket Ticket, failure *Failure) {
	if ticket != 0 {
		t.done = append(t.done, Done{Ticket: ticket, Failure: failure})
	}
}

// saved starts the wait for a submission that is in the store as of seq.
func (t *Tab) saved(s *submission, seq uint64) {
	for _, e := range s.entries {
		t.waiting[e.id] = s
	}
	t.unstored -= len(s.entries)
	s.entries, s.lone[0], s.savedAt = nil, nil, seq
	t.out.Saved = append(t.out.Saved, s.ticket)
	if s.left == 0 {
		t.finish(s.ticket, nil)
	}
}

// resolve tells the waiter of an Entry how it ended.
func (t *Tab) resolve(id ID, failure *Failure) {
	s := t.waiting[id]
	if s == nil {
		return
	}
	delete(t.waiting, id)
	if s.failure == nil {
		s.failure = failure
	}
	if s.left--; s.left == 0 {
		t.finish(s.ticket, s.failure)
	}
}

func (t *Tab) awaited() (ids []ID) {
	for _, id := range sortedKeys(t.waiting, func(a, b ID) int {
		return cmp.Or(cmp.Compare(t.waiting[a].ticket, t.waiting[b].ticket), compareIDs(a, b))
	}) {
		ids = append(ids, *id)
	}
	return ids
}

// resolveFromLedger ends the waits whose end a snapshot skipped. An Entry that
// is gone with no Receipt was delivered, unless damage could have taken it.
func (t *Tab) resolveFromLedger(damaged bool) {
	for _, id := range t.awaited() {
		e, receipt := t.ledger.entries[id], t.ledger.receipts[id]
		switch {
		case e != nil && e.queued:
		case e != nil:
			t.resolve(id, e.failure)
		case receipt == nil && (damaged || t.ledger.damagedAt > t.waiting[id].savedAt):
			t.resolve(id, lostFailure)
		default:
			t.resolve(id, receipt)
		}
	}
}

func (t *Tab) releaseWaiters(failure *Failure) {
	for _, id := range t.awaited() {
		t.resolve(id, failure)
	}
	t.finishFlushes(failure)
}

func (t *Tab) finishFlushes(failure *Failure) {
	for _, ticket := range t.flushes {
		t.finish(ticket, failure)
	}
	t.flushes = nil
}

// refuse rolls back a submission that will not be stored.
func (t *Tab) refuse(s *submission, failure *Failure) {
	for _, e := range s.entries {
		t.writesChanged(e.shown)
	}
	t.unstored -= len(s.entries)
	s.entries, s.lone[0] = nil, nil
	t.finish(s.ticket, failure)
}

// refuseUnsaved returns the number of Entries that it refused.
func (t *Tab) refuseUnsaved(failure *Failure) int {
	before := t.unstored
	for _, s := range t.unsaved {
		t.refuse(s, failure)
	}
	t.unsaved = nil
	return before - t.unstored
}

// refuseFirst refuses the oldest unsaved submission, and those that need its inserts.
func (t *Tab) refuseFirst(failure *Failure) {
	missing := map[slot]bool{}
	refuse := func(s *submission, failure *Failure) {
		for _, e := range s.entries {
			for _, write := range e.Writes {
				if write.Op == fold.Insert {
					missing[rowSlot(write.RowID)] = true
					missing[insertSlot(MentionOf(write.Key))] = isDistinct(write.Key)
				}
			}
		}
		t.refuse(s, failure)
	}
	needsMissing := func(e *entry) bool {
		return slices.ContainsFunc(e.Writes, func(w Write) bool { return w.Op != fold.Insert && missing[rowSlot(w.RowID)] }) ||
			slices.ContainsFunc(e.Mentions, func(m Mention) bool { return missing[insertSlot(m)] })
	}
	refuse(t.unsaved[0], failure)
	if t.unsaved = t.unsaved[1:]; len(missing) == 0 {
		return
	}
	t.unsaved = slices.DeleteFunc(t.unsaved, func(s *submission) bool {
		needs := slices.ContainsFunc(s.entries, needsMissing)
		if needs {
			refuse(s, dependencyFailure)
		}
		return needs
	})
}

// refuseAll ends every call that waits for the store to take something.
func (t *Tab) refuseAll(failure *Failure) {
	t.refuseUnsaved(failure)
	t.refuseCommands(failure)
	for _, reset := range t.resets {
		t.finish(reset.Ticket, failure)
	}
	t.resets = nil
	t.refuseClaims(failure)
}

func (t *Tab) refuseClaims(failure *Failure) {
	for _, ticket := range t.claims {
		t.finish(ticket, failure)
	}
	t.claims = nil
}

func (t *Tab) refuseCommands(failure *Failure) {
	t.commands = slices.DeleteFunc(t.commands, func(c command) bool {
		t.finish(c.ticket, failure)
		return c.ticket != 0 || t.ended != nil
	})
}
