package conflict

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// firstBackOff follows a Read that found out nothing.
const firstBackOff = time.Second

// A Read asks for the server's row, as it is from now on. It must be answered, if only with a Problem.
type Read struct {
	ID wire.ID
	model.RowID
	Original wire.Value
	// Body is that of the refusal which has led to it. If that holds the row, no request is needed.
	Body wire.Value
}

// Output is what a Gate has for the app to do.
type Output struct {
	Reads     []Read
	Questions []Question
}

// Env is what a Gate is given.
type Env struct {
	Ledger *ledger.Ledger
	Timers *timer.Timers
	NewID  func() wire.ID
	Out    *Output

	HandlerOf func(*ledger.Entry) call.Handler
	// SealOf names the Entries that would go with one that is not sealed.
	SealOf  func(*ledger.Entry) ledger.Seal
	MayRead func() bool
	// HasLed tells whether the term is in the log. Until then, the last leader's Flights are not marked as unknown.
	HasLed func() bool
	// Store commits an operation. [Gate.Stored] must follow. blamed names the try or the Question whose failure it may store.
	Store   func(op *Resolve, blamed wire.ID)
	Release func(*ledger.Entry)
}

// A Gate holds back the edits whose rows may have changed, during one term.
//
// Invariant: an Entry that it holds has a Read or a Question with the app, a Resolve on its way to
// the store, or a place in postponed while the alarm is set. Each of these ends by releasing the Entry.
type Gate struct {
	Env
	// Edits up to this order were made before the last start or reconnect, which epoch counts.
	staleThrough, epoch uint64

	byHead    map[wire.ID]*review
	asked     map[wire.ID]*review // by the id of the Read or the Question
	postponed []*review
	failures  int
	alarm     timer.Alarm
	// doubted holds the rows whose next edit may have been made on an original that is out of date.
	doubted map[model.RowID]bool
}

// A review follows the first of a row's edits.
type review struct {
	head  wire.ID
	order uint64
	// isOpen holds from its Read until the outcome. clearedIn is the epoch in which it may leave, or 0.
	isOpen            bool
	readIn, clearedIn uint64
	along             []wire.ID // the Entries of its batch that wait for it

	refusal  *model.Failure // of its last try, if that may have been a conflict
	refusals int
	// isInnocent says that its row had not changed, so the next refusal has another cause.
	isInnocent bool
	pending    *comparison // while a Question is asked
}

func NewGate(env Env) *Gate {
	return &Gate{Env: env, byHead: map[wire.ID]*review{}, asked: map[wire.ID]*review{}, doubted: map[model.RowID]bool{}}
}

// Reconnected has every edit so far compared with a fresh read.
func (g *Gate) Reconnected() {
	g.staleThrough = g.Ledger.LastOrder()
	g.epoch++
	g.Hurry()
}

func (g *Gate) guards(e *ledger.Entry) bool {
	return e.IsEdit() && e.Edited.Row != nil && g.HandlerOf(e).OnConflict != ""
}

// known returns an Entry's review, unless a retry has put the Entry back since.
func (g *Gate) known(e *ledger.Entry) *review {
	if r := g.byHead[e.ID]; r != nil && r.order == e.Order {
		return r
	}
	return nil
}

func (g *Gate) reviewOf(e *ledger.Entry) *review {
	r := g.known(e)
	if r == nil {
		r = &review{head: e.ID, order: e.Order}
		g.byHead[e.ID] = r
	}
	return r
}

// Holds tells whether an Entry, whose turn it is, must wait. It is then released when that may have changed.
func (g *Gate) Holds(e *ledger.Entry, inOutage bool) bool {
	if e.Flight == nil || e.Flight.Batch == (wire.ID{}) {
		return g.holds(e, inOutage)
	}
	held := false
	for _, f := range g.Ledger.Batches[e.Flight.Batch] { // any of them takes the rest along
		if !g.holds(f.Head(), inOutage) {
			continue
		}
		if r := g.known(f.Head()); !held && f != e.Flight {
			r.along = append(r.along, e.ID)
		}
		held = true
	}
	return held
}

func (g *Gate) holds(e *ledger.Entry, inOutage bool) bool {
	if !g.guards(e) || g.known(e) == nil && !g.isStale(e) && !inOutage {
		return false
	}
	r := g.reviewOf(e)
	// A reply that was merely lost comes with the second try, before there is anything to compare.
	hasWaited := e.Tries > 1 || e.Order <= g.staleThrough || e.Apart
	if !r.isOpen && r.clearedIn != g.epoch && (!g.keepsKey(e) || hasMetOutage(e) && hasWaited) {
		g.read(r, e)
	}
	return r.isOpen
}

func (g *Gate) isStale(e *ledger.Entry) bool {
	return e.Order <= g.staleThrough || e.Apart || g.Doubts(e)
}

// Doubts tells whether even a new edit must be compared with its row.
func (g *Gate) Doubts(e *ledger.Entry) bool { return e.IsEdit() && g.doubted[e.Writes[0].RowID] }

// keepsKey tells whether an Entry must go again as it is, since the server may have applied it.
// No read can show that it has not: only a refusal of its key does.
func (g *Gate) keepsKey(e *ledger.Entry) bool {
	f := e.Flight
	if r := g.known(e); f == nil || r != nil && r.refusal != nil {
		return false
	}
	return f.Unknown || f.Partial || f.Flying || !g.HasLed() && e.Tries == 0
}

// hasMetOutage tells whether a sealed Entry has had a try that got no answer. It has then most likely never
// arrived, unlike one whose tab merely closed. It could not leave a batch, which goes again as it went.
func hasMetOutage(e *ledger.Entry) bool {
	f := e.Flight
	return f.Unknown && (e.Failure != nil || f.Contested) && !f.Partial && !f.Flying && f.Batch == (wire.ID{})
}

// MayFold tells whether one comparison serves for two edits, since they were made on the same row.
func (g *Gate) MayFold(head, e *ledger.Entry) bool {
	if e.Edited.Shared || !g.guards(head) {
		return true
	}
	return g.Ledger.Values().Same([]wire.Value{head.Edited.Row}, []wire.Value{e.Edited.Row})[0]
}

func (g *Gate) read(r *review, e *ledger.Entry) {
	r.isOpen, r.readIn = true, g.epoch
	if !g.MayRead() || g.alarm.IsSet() {
		g.postpone(r)
		return
	}
	read := Read{ID: g.NewID(), RowID: e.Writes[0].RowID, Original: e.Edited.Row}
	if r.refusal != nil {
		read.Body = r.refusal.Cause.Body
	}
	g.asked[read.ID] = r
	g.Out.Reads = append(g.Out.Reads, read)
}

// postpone has reviews share one back-off, so that they share a read too.
func (g *Gate) postpone(r *review) {
	g.postponed = append(g.postponed, r)
	if !g.alarm.IsSet() {
		g.failures++
		g.Timers.Set(&g.alarm, g.Timers.BackOff(firstBackOff, g.failures), g.Hurry)
	}
}

// Hurry ends the back-off.
func (g *Gate) Hurry() {
	g.alarm.Clear()
	postponed := g.postponed
	g.postponed = nil
	for _, r := range postponed {
		g.close(r, false)
	}
}

// Stop ends the term.
func (g *Gate) Stop() { g.alarm.Clear() }

func (g *Gate) close(r *review, cleared bool) {
	r.isOpen, r.clearedIn = false, 0
	if cleared {
		r.refusal, r.clearedIn = nil, r.readIn
	}
	for _, id := range append(r.along, r.head) {
		g.Release(g.Ledger.Entries[id])
	}
	r.along = nil
}

// take returns the review that an answer is for, and its Entry. That is nil if it no longer waits for the answer.
func (g *Gate) take(id wire.ID) (*review, *ledger.Entry) {
	r := g.asked[id]
	if r == nil {
		return nil, nil
	}
	delete(g.asked, id)
	if e := g.Ledger.Entries[r.head]; e != nil && e.Queued && g.known(e) == r {
		return r, e
	}
	g.close(r, false)
	return r, nil
}

// ReadFailed takes the answer to a Read that found out nothing. It reports whether that begins a back-off.
func (g *Gate) ReadFailed(id wire.ID) (isFirst bool) {
	r, e := g.take(id)
	if e == nil {
		return false
	}
	isFirst = !g.alarm.IsSet()
	g.postpone(r)
	return isFirst
}

// Stored follows the commit of a Resolve.
func (g *Gate) Stored(op *Resolve) {
	if r, e := g.take(op.Seal.ID); e != nil {
		g.close(r, op.Applied)
	}
}

// Observe follows the ledger.
func (g *Gate) Observe(ev *ledger.Event) {
	switch e := ev.Entry; {
	case ev.Kind == ledger.EventLeft && !e.Queued:
		if e.FailedAt != 0 && g.guards(e) && (g.byHead[e.ID] != nil || g.isStale(e)) {
			g.doubted[e.Writes[0].RowID] = true // the row's next edit inherits its original
		}
		delete(g.byHead, e.ID)
	case ev.Kind == ledger.EventReopened:
		if r := g.known(e); r != nil {
			r.clearedIn = 0 // the row that it was compared with has gone with its Flight
		}
	case ev.Kind == ledger.EventDelivered && ev.Flight.Made != nil:
		// The row's next edit was made without seeing the other side's changes too.
		if next := g.Ledger.First(slot.Row(ev.Flight.Head().Writes[0].RowID)); next != nil {
			g.reviewOf(next)
		}
	}
}
