package outbox

import (
	"cmp"
	"slices"
	"time"
)

// A Cursor is a piece of a source's sync metadata. No Value deletes it.
type Cursor struct {
	Key   string
	Value Value
}

// A Word is what a source says of one row.
type Word struct {
	StoredRow
	// Partial says that Row holds only some fields.
	Partial bool
}

// A Report is one commit of a source. It has at most one Word for a key.
type Report struct {
	Collection string
	Words      []Word
	Cursors    []Cursor
	// Full says that the server has no other rows.
	Full bool
	// Fresh says that the source started with no cursor, and this is its first Report.
	Fresh bool
	// Cached says that the rows come from the source's own cache, and are of unknown age.
	Cached bool
	// Pushed says that the source cannot refetch.
	Pushed bool
	// AsOf is the [Update.Position] known when the rows were asked for. AskedAt,
	// if known, settles the deliveries that the tab had not yet heard of.
	AsOf    uint64
	AskedAt time.Time
}

// words is the part of a Report that changed the Replica.
type words struct {
	collection string
	rows       []StoredRow
	cursors    []Cursor
	whole      bool // the table is whole from here on
	broken     bool // rows were left out, so it is not
	asOf       uint64
	askedAt    int64
	heard      int64
}

func (c *codec) cursors(cursors *[]Cursor) {
	for i := range sized(c, cursors) {
		c.string(&(*cursors)[i].Key)
		c.value(&(*cursors)[i].Value)
	}
}

func (op *words) code(c *codec) {
	c.string(&op.collection)
	for i := range sized(c, &op.rows) {
		op.rows[i].code(c)
	}
	c.cursors(&op.cursors)
	c.flags(&op.whole, &op.broken)
	c.uint(&op.asOf)
	c.time(&op.askedAt)
	c.time(&op.heard)
}

func (op *words) apply(t *Tab, h *header) {
	if h.version != t.ledger.version || h.version != t.config.Version || t.rowsStayInMemory() {
		return
	}
	if !h.own {
		t.correctFromList(op)
		tb := t.replica.table(op.collection)
		// The writer never saw rows that the store dropped for room, and its cursors say nothing of them.
		if t.takeWords(op); op.whole && slices.ContainsFunc(tb.order, op.overlooks) {
			tb.whole, tb.cursors = false, nil
		}
		return
	}
	t.takeWordsAgain(op)
}

// overlooks tells whether words that have been taken left an older row as it was.
func (op *words) overlooks(row *confirmed) bool {
	return row.Row != nil && row.heard < op.heard && !op.outrun(row)
}

// takeWordsAgain is for a tab's own words. It takes them in as it hears them,
// but may since have read of an earlier delivery.
func (t *Tab) takeWordsAgain(op *words) {
	tb := t.replica.table(op.collection)
	again := words{collection: op.collection, asOf: op.asOf, askedAt: op.askedAt, heard: op.heard}
	for _, word := range op.rows {
		if row := tb.rows[word.Key]; row != nil && row.heard < op.heard {
			again.rows = append(again.rows, word)
		}
	}
	t.takeWords(&again)
}

// correctFromList deletes the rows that older words add, if this tab heard a
// full list without them before it had read those words.
func (t *Tab) correctFromList(older *words) {
	tb := t.replica.table(older.collection)
	if tb.lastList == nil || older.heard >= tb.lastList.heard {
		return
	}
	op := *tb.lastList
	for _, word := range older.rows {
		if word.Row != nil && tb.rows[word.Key] == nil {
			op.rows = append(op.rows, StoredRow{Key: word.Key})
		}
	}
	// Which of the two is right is not known, so no cursor may skip those rows.
	if op.broken = true; op.rows != nil {
		t.takeWords(&op)
		t.keepWords(&op, tb)
	}
}

// outrun tells whether a delivery came after the words were asked for.
func (op *words) outrun(row *confirmed) bool {
	return row.landedSeq > op.asOf && row.landedAt >= op.askedAt
}

// supersedes tells whether a word replaces what the Replica has.
func (op *words) supersedes(word StoredRow, row *confirmed) bool {
	if row == nil {
		return true
	}
	age := compareVersions(word.Version, row.Version)
	return age > 0 && !row.guessed || age >= 0 && !op.outrun(row) && op.heard >= row.heard
}

// rebases tells whether a word that a guess outran replaces the row under that guess.
func (op *words) rebases(word StoredRow, row *confirmed) bool {
	return row.guess != nil && word.Row != nil && op.outrun(row) && op.supersedes(word, &row.guess.under)
}

func (t *Tab) takeWords(op *words) {
	tb := t.replica.table(op.collection)
	tb.clock = max(tb.clock, op.heard)
	reserve(&tb.rows, len(op.rows))
	for _, word := range op.rows {
		known := tb.rows[word.Key]
		if !op.supersedes(word, known) {
			if op.rebases(word, known) {
				t.rebase(tb, known, word, op.heard)
			}
			continue
		}
		if known != nil {
			t.upkeep.garbage++
		}
		if word.Row != nil && (known == nil || known.Row == nil) {
			tb.addedAt = op.heard
		}
		row := tb.replace(known, word)
		row.heard, row.guessed, row.guess = op.heard, false, nil
		t.confirmedChanged(RowID{tb.name, word.Key})
	}
	tb.whole = (tb.whole || op.whole) && !op.broken
	if tb.whole {
		tb.setCursors(op.cursors)
	} else {
		tb.cursors = nil
	}
}

// hear shows a Report at once, and queues what is new in it for the store.
func (t *Tab) hear(report Report) {
	tb := t.replica.table(report.Collection)
	if report.Cached && (tb.whole || tb.live > 0) {
		t.staleSource(tb.name)
		return
	}
	op := &words{
		collection: tb.name,
		whole:      (report.Fresh || report.Full) && !tb.whole,
		asOf:       report.AsOf,
		askedAt:    max(report.AskedAt.UnixMilli(), 0),
		// The tab's id keeps two tabs from choosing the same tick.
		heard: max(t.now()*ticksPerMilli+int64(t.id[0]), tb.clock+1),
	}
	if report.Full {
		tb.lastList = &words{collection: tb.name, asOf: op.asOf, askedAt: op.askedAt, heard: op.heard}
	}
	adds := false
	for _, word := range t.news(tb, report, op) {
		known := tb.rows[word.Key]
		outrun := known != nil && op.outrun(known) || known == nil && report.Full && op.outrun(&tb.forgotten)
		if known == nil && !outrun || known != nil && op.supersedes(word, known) {
			op.rows = append(op.rows, word)
			adds = adds || word.Row != nil && tb.row(word.Key) == nil
			continue
		}
		t.confirmedChanged(RowID{tb.name, word.Key})
		if known != nil && op.rebases(word, known) {
			op.rows = append(op.rows, word)
		}
		if outrun {
			t.tellSource(tb, word.Key)
			t.staleSource(tb.name)
			if s := t.source(tb.name); s != nil && report.Pushed && report.Full {
				s.relist = true
			}
		}
	}
	if adds {
		for _, key := range tb.strawRows {
			if row := tb.rows[key]; row != nil && row.guessed && !op.outrun(row) {
				op.rows = append(op.rows, StoredRow{Key: key})
			}
		}
		tb.strawRows = nil
	}
	// Rows go with their cursors even if those are no news: another tab may have stored later ones.
	if op.cursors = report.Cursors; op.rows == nil {
		op.cursors = t.newCursors(tb, report.Cursors)
	}
	if len(op.rows)+len(op.cursors) > 0 || op.whole {
		t.takeWords(op)
		t.keepWords(op, tb)
	}
}

// news returns the whole rows that differ from the Replica's, and those that a full list lacks.
func (t *Tab) news(tb *table, report Report, op *words) (news []StoredRow) {
	var rivals []StoredRow
	var ours, theirs []Value
	var listed []bool
	if report.Full {
		listed = make([]bool, len(tb.order))
	}
	for _, word := range report.Words {
		known := tb.rows[word.Key]
		if known != nil && report.Full {
			listed[known.at] = true
		}
		switch {
		case known == nil || known.Row == nil:
			// The delete of an unknown row is kept too: an older word on it may be in the log.
			if word.Row != nil || known == nil {
				news = append(news, word.StoredRow)
			}
		case word.Row == nil:
			news = append(news, word.StoredRow)
		default:
			if word.Partial {
				word.Row = t.env.Values.Merge([]Value{known.Row, word.Row})
				word.Volatile, word.Version = word.Volatile || known.Volatile, cmp.Or(word.Version, known.Version)
			}
			rivals, ours, theirs = append(rivals, word.StoredRow), append(ours, known.Row), append(theirs, word.Row)
		}
	}
	if rivals != nil {
		for i, same := range t.env.Values.Same(ours, theirs) {
			// A guess that proves right is news too: another tab may have guessed otherwise.
			if known := tb.rows[rivals[i].Key]; !same || known.guessed && !op.outrun(known) {
				news = append(news, rivals[i])
			}
		}
	}
	if report.Full {
		for i, row := range tb.order {
			if !listed[i] && row.Row != nil {
				news = append(news, StoredRow{Key: row.Key})
			}
		}
	}
	return news
}

func (t *Tab) newCursors(tb *table, cursors []Cursor) (changed []Cursor) {
	if len(cursors) == 0 {
		return nil
	}
	ours, theirs := make([]Value, len(cursors)), make([]Value, len(cursors))
	for i, cursor := range cursors {
		ours[i], theirs[i] = tb.cursors[cursor.Key], cursor.Value
	}
	for i, same := range t.env.Values.Same(ours, theirs) {
		if !same {
			changed = append(changed, cursors[i])
		}
	}
	return changed
}

// keepWords queues words for the store. A cursor is stored only with every row before it.
func (t *Tab) keepWords(op *words, tb *table) {
	if slices.ContainsFunc(op.rows, func(row StoredRow) bool { return row.Volatile }) {
		op.rows = slices.DeleteFunc(op.rows, func(row StoredRow) bool { return row.Volatile })
		op.broken, tb.whole, tb.cursors = true, false, nil
	}
	if t.config.Version >= t.ledger.version && !t.rowsStayInMemory() {
		// Words are news only to this tab's memory, and the store may have dropped the rest for room.
		if op.broken = op.broken || t.upkeep.wordsLost; op.whole && !op.broken && len(op.rows) < len(tb.order) {
			op.rows = make([]StoredRow, len(tb.order))
			for i, row := range tb.order {
				op.rows[i] = row.StoredRow
			}
			t.words.dropRepeatedBy(op) // a source often gives its rows first, and says after that they are all
			t.keepWords(op, tb)
			return
		}
		t.words.unchecked = append(t.words.unchecked, op)
	}
}

// correctOutrun replaces the words that this tab has since seen a delivery outrun.
// Another tab would take them, if it had no row to land that delivery on or has dropped it for room.
func (t *Tab) correctOutrun(op *words) {
	tb := t.replica.table(op.collection)
	for i, word := range op.rows {
		row := tb.rows[word.Key]
		if row == nil || !op.outrun(row) || row.Volatile {
			continue
		}
		// A later word is not yet known to be this user's, and comes by itself once it is.
		if row.heard <= op.heard && (row.guess == nil || row.guess.under.heard <= op.heard) {
			op.rows[i] = row.StoredRow
		}
	}
}

// A wordQueue holds words on their way to the store. They wait for a read that
// began after they were heard: had another user signed in, they could be that user's.
type wordQueue struct {
	unchecked, checking, checked []*words
}

func (q *wordQueue) all() []*words { return slices.Concat(q.checked, q.checking, q.unchecked) }

// dropRepeatedBy drops the words that a whole table says again. It may have forgotten a delete.
func (q *wordQueue) dropRepeatedBy(whole *words) {
	for _, ops := range []*[]*words{&q.unchecked, &q.checking, &q.checked} {
		*ops = slices.DeleteFunc(*ops, func(op *words) bool {
			return op.collection == whole.collection && op.asOf <= whole.asOf && op.askedAt <= whole.askedAt &&
				!slices.ContainsFunc(op.rows, func(word StoredRow) bool { return word.Row == nil })
		})
	}
}

func (q *wordQueue) empty() bool { return len(q.unchecked)+len(q.checking)+len(q.checked) == 0 }
