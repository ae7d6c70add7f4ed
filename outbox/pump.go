package outbox

import (
	"cmp"
	"errors"
	"time"
)

const (
	// groupLimit bounds a commit of writes, though a transaction is never split.
	groupLimit = 1000
	// storePatience is how many store errors in a row a write outlasts.
	storePatience = 3
)

// A pump is the state of a Tab's calls to its store, of which one runs at a time.
// What piles up meanwhile goes in the next commit.
type pump struct {
	busy      bool
	connected bool
	claim     bool
	claims    []Ticket
	mustRead  bool // before anything is written
	rereadAll bool
	wantsLook bool
	lookedAt  int64 // when the last read began
	looks     uint64
	nonce     uint64
	sending   *commit // also while it is not known whether it was stored
	wordsTurn bool
	failures  int
	pause     alarm
	slicing   alarm // for the next slice of a load or a snapshot
	squeeze   squeeze
	watchdog  watchdog
}

// A commit is a record on its way to the store, with the calls that wait for it.
type commit struct {
	parcel
	writes   []*submission
	commands []command
	plan     *plan
	words    []*words
	doubt    error // why it is not known whether it was stored
}

func (t *Tab) look() { t.wantsLook = true }

func (t *Tab) hasWork() bool {
	return len(t.unsaved)+len(t.commands)+len(t.resets) > 0 || t.sending != nil || !t.words.empty() || t.wipeDue
}

// inStep tells whether the ledger is the store's, as of the last read.
func (t *Tab) inStep() bool { return t.opened && !t.mustRead && !t.rereadAll && len(t.resets) == 0 }

func (t *Tab) runPump() {
	if t.busy || t.pause.isSet() || !t.awake() && !t.hasWork() {
		return
	}
	switch {
	case t.mustRead || t.rereadAll || t.claim:
		t.read()
	case len(t.resets) > 0:
		t.reset()
	case t.wipeDue:
		t.wipeRows()
	case t.makeRoom():
	case t.wordsTurn && t.appendWords():
	case t.appendChanges():
	case t.appendWords():
	case t.wantsLook || len(t.words.unchecked) > 0:
		t.read()
	default:
		t.tidy()
	}
}

// beginLook notes that a call is about to read the end of the log.
func (t *Tab) beginLook() (began int64) {
	t.wantsLook = false
	t.words.checking, t.words.unchecked = append(t.words.checking, t.words.unchecked...), nil
	return t.now()
}

func (t *Tab) read() {
	after, claim, claims, began := t.position, t.claim, len(t.claims), t.beginLook()
	if t.rereadAll {
		after = 0
	}
	t.callStore(func() (Tail, error) {
		if claim {
			if err := t.env.Store.Claim(); err != nil {
				return Tail{}, err
			}
		}
		return t.env.Store.Read(after)
	}, func(tail Tail, err error) {
		if err != nil {
			t.wantsLook = true
			t.storeFailed(err)
			return
		}
		if claim {
			for _, ticket := range t.claims[:min(claims, len(t.claims))] {
				t.finish(ticket, nil)
			}
			t.claims = t.claims[min(claims, len(t.claims)):]
			t.claim = len(t.claims) > 0
			t.ring(message{kind: messageClaimed})
		}
		if !t.hasWork() && (t.drainer == nil || !t.drainer.hasOps()) || !t.opened {
			t.failures = 0
		}
		t.load(&tail, func() { t.absorb(tail, after, began) })
	})
}

func (t *Tab) header() header {
	t.nonce++
	return header{format: Format, writer: t.id, nonce: t.nonce, version: t.config.Version, basis: t.position, time: t.now()}
}

// appendChanges commits whatever changes the ledger, if there is any.
func (t *Tab) appendChanges() bool {
	c := &commit{}
	if t.ended == nil {
		c.ops = t.migrations()
	}
	entries := t.takeWrites(c)
	// Where room is short, writes go alone, so that their failure is their own.
	if t.squeeze.group == 0 || c.writes == nil {
		c.commands, t.commands = t.commands, nil
		if t.drainer != nil {
			c.plan = t.drainer.plan()
			c.ops = append(c.ops, c.plan.first...)
		}
	}
	if c.writes != nil {
		c.ops = append(c.ops, &enqueue{entries})
	}
	for _, command := range c.commands {
		c.ops = append(c.ops, command.op)
	}
	if len(entries) == 1 {
		t.sealAtOnce(c, entries[0])
	}
	if c.plan != nil {
		for _, departure := range c.plan.departures {
			c.ops = append(c.ops, departure.op)
		}
	}
	if len(c.ops) == 0 {
		return false
	}
	if c.header = t.header(); c.plan != nil {
		c.term = c.plan.drainer.term
	}
	if c.writes != nil {
		c.basis = min(c.basis, c.writes[0].basis)
	}
	t.wordsTurn = true
	t.append(c)
	return true
}

func (t *Tab) takeWrites(c *commit) (entries []*entry) {
	if len(t.unsaved) == 0 {
		return nil
	}
	limit := groupLimit
	if t.squeeze.group > 0 {
		limit = t.squeeze.group
	}
	for len(t.unsaved) > 0 && (c.writes == nil || len(entries)+len(t.unsaved[0].entries) <= limit) {
		c.writes, entries = append(c.writes, t.unsaved[0]), append(entries, t.unsaved[0].entries...)
		t.unsaved = t.unsaved[1:]
	}
	now := t.now()
	for _, e := range entries {
		e.createdAt = cmp.Or(e.createdAt, now)
	}
	t.ledger.prepareOriginals(entries)
	return entries
}

func (t *Tab) appendWords() bool {
	if len(t.words.checked) == 0 {
		return false
	}
	c := &commit{parcel: parcel{header: t.header()}, words: t.words.checked}
	c.cache, t.words.checked, t.wordsTurn = true, nil, false
	for _, op := range c.words {
		op.broken = op.broken || t.upkeep.wordsLost
		t.correctOutrun(op)
		c.ops = append(c.ops, op)
	}
	t.append(c)
	return true
}

func (t *Tab) append(c *commit) {
	t.sending = c
	life, after, began, record := t.life, t.position, t.beginLook(), c.pack()
	t.upkeep.weigh(record)
	t.callStore(func() (Tail, error) { return t.env.Store.Append(life, after, record) }, func(tail Tail, err error) {
		t.wantsLook = t.wantsLook || err != nil
		switch {
		case err == nil:
			t.absorb(tail, after, began)
		case errors.Is(err, ErrUnsure):
			t.mustRead, c.doubt = true, err
		case errors.Is(err, ErrQuota):
			if t.unsend(); len(t.resets) == 0 { // a reset has refused its writes, and will make room
				t.outOfRoom(c)
			}
		default:
			t.unsend()
			t.storeFailed(err)
		}
	})
}

// unsend puts back a commit that was not stored.
func (t *Tab) unsend() {
	c := t.sending
	if c == nil {
		return
	}
	t.sending = nil
	if len(t.resets) > 0 {
		for _, s := range c.writes {
			t.resets[0].Dropped += len(s.entries)
			t.refuse(s, resetFailure)
		}
	} else {
		t.unsaved = append(c.writes, t.unsaved...)
		t.words.checked = append(c.words, t.words.checked...)
	}
	t.commands = append(c.commands, t.commands...)
	c.plan.conclude(false)
}

// stored applies this tab's own commit, from memory, at its place in the log.
func (t *Tab) stored(seq uint64) {
	c := t.sending
	t.sending, t.failures = nil, 0
	reserve(&t.waiting, t.unstored)
	for _, s := range c.writes {
		t.saved(s, seq)
	}
	c.own = !t.view.rebuilding
	t.applyParcel(&c.parcel, Address{Seq: seq})
	for _, command := range c.commands {
		if _, isFlush := command.op.(*flush); isFlush {
			t.flushes = append(t.flushes, command.ticket)
		} else {
			t.finish(command.ticket, command.op.refused())
		}
	}
	c.plan.conclude(true)
	if len(t.unsaved) == 0 {
		t.squeeze = squeeze{}
	}
	t.ring(message{kind: messageLook})
}

func (t *Tab) reset() {
	life, after := t.life, t.position
	t.callStore(func() (Tail, error) { return t.env.Store.Reset(life, after) }, func(tail Tail, err error) {
		if err != nil {
			t.mustRead = true
			t.storeFailed(err)
			return
		}
		t.applyRecords(tail.Records, false)
		t.resets[0].Dropped += len(t.ledger.entries)
		t.restart(tail.Life, resetFailure)
		t.done, t.resets, t.failures = append(t.done, t.resets...), nil, 0
		t.ring(message{kind: messageLook})
	})
}

func (t *Tab) storeFailed(err error) {
	if errors.Is(err, ErrStale) {
		t.mustRead = true
		return
	}
	if errors.Is(err, errNoAnswer) && t.ended == nil {
		return // a store that is only slow costs no write
	}
	failure := &Failure{Code: CodeStorage, Message: "The Outbox could not use its store (" + err.Error() + "). Check that this site may store data and that the disk has room, then try again."}
	if errors.Is(err, ErrUnsupported) {
		failure = &Failure{Code: CodeUnsupported, Message: "The Outbox is " + err.Error() + "."}
		t.failures = storePatience
	}
	if t.failures++; t.failures >= storePatience {
		if t.sending != nil {
			t.giveUpUnsure()
		}
		if !t.opened {
			t.abandon(failure)
			return
		}
		t.refuseAll(failure)
		t.loseWords()
		t.wipeDue = false
	}
	t.slowDown()
}

func (t *Tab) slowDown() {
	if t.failures > 1 {
		t.set(&t.pause, min(t.backOff(25*time.Millisecond, t.failures), pollInterval), nil)
	}
}

// giveUpUnsure stops waiting to learn whether a commit was stored.
func (t *Tab) giveUpUnsure() {
	for _, s := range t.sending.writes {
		t.refuse(s, lostFailure)
	}
	t.sending.writes = nil
	t.unsend()
}
