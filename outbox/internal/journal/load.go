package journal

import (
	"errors"
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// loadSlice is how many bytes of records a tab that is starting applies in one task.
const loadSlice = 100_000

// A Reader gives records their meaning.
type Reader struct {
	// NewOperation returns an empty operation to read into, or nil for an unknown kind.
	NewOperation func(kind int) wire.Operation
	// Apply takes a sound record.
	Apply func(p *wire.DecodedRecord, at wire.Address)
	// Damaged takes one that could not be read. cache says that it held only Replica.
	Damaged func(at wire.Address, cache bool)
	// TooNew is told of a record of a later format. None after it is applied.
	TooNew func()
}

// A Pass applies a run of records, and then says what it came across.
type Pass struct {
	// LostEntries says that a record which may have held Entries was damaged, and LostAny that any was.
	LostEntries, LostAny bool

	journal     *Journal
	reader      *Reader
	ledgerPages int
	stopped     bool
	next        *wire.DecodedRecord // the next record, if it has been unpacked
	nextErr     error
}

// SplitAtSnapshot leaves out what the latest snapshot stands in for: a slow tab
// may have stored an older one after it.
func SplitAtSnapshot(records []wire.Record) (pages, later []wire.Record) {
	for end := len(records); end > 0; end-- {
		if last := records[end-1]; last.Page > 0 {
			first := slices.IndexFunc(records, func(r wire.Record) bool { return r.Seq == last.Seq })
			return records[first:end], records[end:]
		}
	}
	return nil, records
}

// ApplyAll applies records in one go.
func (j *Journal) ApplyAll(records []wire.Record, r *Reader) *Pass {
	p := &Pass{journal: j, reader: r}
	for i := 0; i < len(records) && !p.stopped; i++ {
		p.take(records[i])
	}
	return p
}

// Load applies a tab's first records a slice at a time, so that a long log does not freeze the page.
func (j *Journal) Load(records []wire.Record, r *Reader, done func(*Pass)) {
	pages, later := SplitAtSnapshot(records)
	records = slices.Concat(pages, later)
	p := &Pass{journal: j, reader: r}
	mayYield := true // reading has taken a share of this task already
	var next func()
	next = func() {
		for size := 0; len(records) > 0 && !p.stopped; records = records[1:] {
			size += len(records[0].Head)
			if size > loadSlice && mayYield && p.next == nil {
				mayYield = false
				j.InNextTask(next)
				return
			}
			if p.decode(records[0]) && len(records[0].Head) > loadSlice {
				j.InNextTask(next) // a large record takes one task to read, and one to apply
				return
			}
			mayYield = true
			p.take(records[0])
		}
		j.RereadAll = false
		done(p)
	}
	next()
}

// InNextTask goes on with some work later, and lets no call begin until then.
func (j *Journal) InNextTask(work func()) {
	j.Busy = true
	j.Timers.Set(&j.slicing, 0, func() {
		j.Busy = false
		work()
	})
}

// decode reads the next record, and reports whether that was still to do.
func (p *Pass) decode(record wire.Record) bool {
	if p.next != nil {
		return false
	}
	p.next, p.nextErr = wire.Unpack(record, p.reader.NewOperation)
	return true
}

func (p *Pass) take(record wire.Record) {
	p.decode(record)
	decoded, err := p.next, p.nextErr
	p.next = nil
	j := p.journal
	j.upkeep.weigh(record)
	switch {
	case errors.Is(err, wire.ErrNewerFormat):
		p.stopped = true
		p.reader.TooNew()
	case err != nil:
		cache := decoded.Cache || p.ledgerPages > 0 && record.Page > p.ledgerPages
		p.LostEntries, p.LostAny = p.LostEntries || !cache, true
		j.Position, j.upkeep.overdue = record.Seq, true
		p.reader.Damaged(record.Address, cache)
	default:
		p.ledgerPages = decoded.LedgerPages
		p.reader.Apply(decoded, record.Address)
	}
}
