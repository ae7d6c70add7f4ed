package outbox

import (
	"errors"
	"slices"
)

// absorb takes in the end of the log, read from after by a call that began then.
func (t *Tab) absorb(tail Tail, after uint64, began int64) {
	if t.opened && tail.Life != t.life {
		failure := resetFailure
		if tail.Life.ID != t.life.ID {
			failure = lostFailure
		}
		if t.sending != nil {
			t.giveUpUnsure()
		}
		// A write made on wiped rows must not come back; a vanished store can take new ones.
		if failure == resetFailure && len(t.resets) == 0 {
			t.refuseUnsaved(failure)
		}
		t.restart(tail.Life, failure)
		return
	}
	displaced := tail.OtherUser && !t.otherUser || t.config.Guest && tail.HadOtherUser && !t.hadOtherUser
	if t.out.Fatal == nil {
		t.wipeDue = t.wipeDue && tail.HadOtherUser
		t.noteOtherUsers(&tail)
	}
	everything := t.rereadAll
	t.life, t.otherUser, t.mustRead, t.rereadAll = tail.Life, tail.OtherUser, false, false
	t.lookedAt = began
	t.looks++
	if !t.otherUser {
		t.words.checked = append(t.words.checked, t.words.checking...)
	} else {
		t.words.unchecked = nil
	}
	t.words.checking = nil

	skipped := t.applyRecords(tail.Records, everything)
	switch {
	case t.sending == nil:
	case tail.Appended != 0:
		t.stored(tail.Appended)
	case skipped:
		t.recoverUnsure()
	default:
		doubt := t.sending.doubt
		t.unsend()
		t.storeFailed(doubt)
	}
	if displaced && t.opened {
		t.rereadAll, t.mixedUp = true, true // takes back what a source may have fetched as the other user
	}
	if !t.opened {
		for _, s := range t.unsaved {
			s.basis = t.position // it cannot have been built on an insert that failed earlier
		}
	}
	t.opened = t.ended == nil || t.out.Fatal == nil
}

// recoverUnsure looks in a snapshot for the writes of a commit whose answer was lost.
func (t *Tab) recoverUnsure() {
	known := func(e *entry) bool { return t.ledger.entries[e.id] != nil || t.ledger.receipts[e.id] != nil }
	c := t.sending
	if slices.ContainsFunc(c.writes, func(s *submission) bool { return slices.ContainsFunc(s.entries, known) }) {
		for _, s := range c.writes {
			for _, e := range s.entries {
				t.writesChanged(e.shown)
			}
			t.saved(s, c.basis)
		}
		c.writes = nil
		t.resolveFromLedger(false)
	}
	t.giveUpUnsure()
}

// applyRecords applies the log's next records, or all of it if everything is
// set. It reports whether a snapshot stood in for some that it had not read.
func (t *Tab) applyRecords(records []Record, everything bool) (skipped bool) {
	pages, records := splitAtSnapshot(records)
	skipped = pages != nil && pages[0].Seq > t.position
	if pages == nil && !everything {
		if t.applyEach(records); records != nil {
			for _, op := range t.words.all() {
				t.takeWordsAgain(op)
			}
		}
		return false
	}
	old := t.forgetAll()
	damaged := t.applyEach(pages)
	if !t.otherUser && !t.mixedUp {
		t.keepUnstoredRows(&old.replica)
	}
	t.mixedUp = false
	damaged = t.applyEach(records) || damaged
	for _, op := range t.unstoredWords() {
		t.takeWords(op)
	}
	t.resolveFromLedger(damaged)
	t.reconcile(old)
	return skipped
}

// splitAtSnapshot leaves out what the latest snapshot stands in for: a slow tab
// may have stored an older one after it.
func splitAtSnapshot(records []Record) (pages, later []Record) {
	for end := len(records); end > 0; end-- {
		if last := records[end-1]; last.Page > 0 {
			return records[slices.IndexFunc(records, func(r Record) bool { return r.Seq == last.Seq }):end], records[end:]
		}
	}
	return nil, records
}

// loadSlice is how many bytes of records a tab that is starting applies in one task.
const loadSlice = 100_000

// load applies a tab's first records a slice at a time, so that a long log does
// not freeze the page. Then it calls done, with tail emptied.
func (t *Tab) load(tail *Tail, done func()) {
	if t.opened {
		done()
		return
	}
	pages, later := splitAtSnapshot(tail.Records)
	records := slices.Concat(pages, later)
	tail.Records, t.busy = nil, true
	finish := func() {
		t.busy, t.rereadAll = false, false
		done()
	}
	var p pass
	var next func()
	next = func() {
		for size := 0; len(records) > 0 && t.out.Fatal == nil; records = records[1:] {
			if size += len(records[0].Head); size > loadSlice && p.mayYield && p.next == nil {
				p.mayYield = false
				t.set(&t.slicing, 0, next)
				return
			}
			if p.unpack(records[0]) && len(records[0].Head) > loadSlice {
				t.set(&t.slicing, 0, next) // a large record takes one task to read, and one to apply
				return
			}
			p.mayYield = true
			p.apply(t, records[0])
		}
		p.end(t)
		if len(t.ledger.entries) > longQueue {
			t.set(&t.slicing, 0, finish) // finding their rows takes a task too
		} else {
			finish()
		}
	}
	p.mayYield = true // reading has taken a share of this task already
	next()
}

// A pass applies a run of records.
type pass struct {
	ledgerPages int
	damaged     bool // a record that may have held Entries could not be read
	gap         bool // any record could not be read
	mayYield    bool
	next        *parcel // the next record, if it has been unpacked
	nextErr     error
}

// unpack reads the next record, and reports whether that was still to do.
func (p *pass) unpack(record Record) bool {
	if p.next != nil {
		return false
	}
	p.next, p.nextErr = unpack(record)
	return true
}

func (p *pass) apply(t *Tab, record Record) {
	p.unpack(record)
	parcel, err := p.next, p.nextErr
	p.next = nil
	t.upkeep.weigh(record)
	switch {
	case errors.Is(err, errNewerFormat):
		t.abandon(&Failure{Code: CodeVersion, Message: "The store was written by a newer release of wasm-outbox, and is left as it is. Reload to get that release."})
	case err != nil:
		cache := parcel.cache || p.ledgerPages > 0 && record.Page > p.ledgerPages
		t.noteDamage(record.Address, cache)
		t.position, p.damaged, p.gap = record.Seq, p.damaged || !cache, true
	case t.sending != nil && parcel.writer == t.id && parcel.nonce == t.sending.nonce:
		t.stored(record.Seq)
	default:
		p.ledgerPages = parcel.ledgerPages
		t.applyParcel(parcel, record.Address)
	}
}

func (p *pass) end(t *Tab) {
	if p.gap {
		t.replica.distrust()
	}
}

// applyEach reports whether a record that may have held Entries was damaged.
func (t *Tab) applyEach(records []Record) (damaged bool) {
	var p pass
	for i := 0; i < len(records) && t.out.Fatal == nil; i++ {
		p.apply(t, records[i])
	}
	p.end(t)
	return p.damaged
}

func (t *Tab) applyParcel(p *parcel, at Address) {
	p.seq, p.values = at.Seq, t.env.Values
	if !p.cache { // tabs must agree, and one of them may never see a record that was dropped for room
		t.ledger.format = max(t.ledger.format, p.format)
	}
	for _, op := range p.ops {
		op.apply(t, &p.header)
	}
	if t.drainer != nil {
		t.drainer.considerNewHeads()
	}
	t.position = at.Seq
	t.upkeep.count(at, p.cache)
	if t.ledger.ledBy(&p.header) {
		t.seat.silence = 0
	}
}

// A past is what a tab knew before it started again from a snapshot, or from nothing.
type past struct {
	ledger   *ledger
	replica  replica
	position uint64
}

func (t *Tab) forgetAll() past {
	// These may be stored and gone again by the end, and so be in neither ledger.
	t.eachUnsaved(func(e *entry) { t.writesChanged(e.shown) })
	old := past{t.ledger, t.replica, t.position}
	t.ledger, t.replica, t.position, t.outdated = newLedger(t, t.env.Values), replica{}, 0, nil
	t.upkeep.garbage, t.upkeep.cached = 0, nil
	t.view.rebuilding = true
	return old
}

// keepUnstoredRows carries over the rows that a snapshot could not hold.
func (t *Tab) keepUnstoredRows(old *replica) {
	for _, before := range old.tables {
		tb := t.replica.find(before.name)
		if tb == nil {
			t.keepTable(before)
		}
		if tb == nil || t.upkeep.wordsLost {
			t.staleSource(before.name)
			continue
		}
		for _, row := range before.order {
			if known := tb.rows[row.Key]; row.Volatile && (known == nil || known.landedSeq <= row.landedSeq) {
				tb.restore(*row)
			}
		}
	}
}

// keepTable carries over a table that a snapshot left out. It lacks the deliveries
// that the snapshot skipped, which only a full list can make up for.
func (t *Tab) keepTable(tb *table) {
	tb.whole, tb.cursors = false, nil
	t.replica.tables = append(t.replica.tables, tb)
	for _, op := range t.unstoredWords() {
		op.broken = op.broken || op.collection == tb.name
	}
	if s := t.source(tb.name); s != nil && s.state == sourceRunning {
		s.relist = true
	}
}

func (t *Tab) unstoredWords() []*words {
	if t.sending == nil {
		return t.words.all()
	}
	return slices.Concat(t.sending.words, t.words.all())
}

// reconcile tells the screen, the sources and the Drainer what differs from the past.
func (t *Tab) reconcile(old past) {
	t.view.rebuilding = false
	for _, l := range []*ledger{old.ledger, t.ledger} {
		for _, e := range l.sorted() {
			t.writesChanged(e.shown)
			t.altered(e)
		}
	}
	for _, s := range t.sources {
		if !s.filled {
			continue
		}
		before, tb := old.replica.table(s.name), t.replica.table(s.name)
		for _, row := range before.order {
			if tb.rows[row.Key] == nil {
				s.change(row.Key)
			}
		}
		for _, row := range tb.order {
			was := before.rows[row.Key]
			if was == nil || was.guessed || was.heard != row.heard || was.landedSeq != row.landedSeq || before == tb {
				s.change(row.Key)
			}
			if row.landedSeq > old.position {
				t.tellSource(tb, row.Key)
				if row.guessed {
					t.staleSource(s.name)
				}
			}
		}
	}
	t.aliased(t.ledger.aliases.order)
	if t.drainer != nil {
		t.drainer.scan()
	}
}

// restart begins again on a store that has been emptied.
func (t *Tab) restart(life Life, failure *Failure) {
	t.resign()
	t.stopSources()
	t.finishFlushes(nil)
	t.releaseWaiters(failure)
	t.life, t.mustRead, t.words, t.damaged = life, true, wordQueue{}, nil
	t.upkeep.wordsLost = false
	t.out.Wiped = t.out.Wiped || failure == resetFailure
	t.reconcile(t.forgetAll())
}
