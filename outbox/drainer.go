package outbox

import (
	"slices"
	"strconv"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A read tells the leader that it still leads, and that its user is still the
// current one. A tab that has hung since must read again before it sends.
const (
	freshLook   = 50  // milliseconds, where a commit is the alternative
	freshCommit = 500 // milliseconds, where the commit itself was the read
)

// A drainer flies Entries for one term.
type drainer struct {
	tab       *Tab
	term      uint64
	confirmed bool // the term is in the log
	since     time.Time

	routes       []*route
	stuck        []*entry // Lane heads that this tab cannot send
	passedOver   []*entry
	vacated      []slot
	sealingAhead bool

	taken    map[ID]bool // Flights from their launch until their end is stored
	starting int         // requests whose launch is being stored
	delayed  []delayed
	air      []*request
	backlog  []backlogged

	rests map[ID]*rest
	gate  gate

	heir     ID // the tab that this one is stepping aside for
	yielded  bool
	handOver alarm
}

type request struct {
	number  uint64
	flights []ID
	batch   bool
	probe   bool // sent although the device claims to be offline
}

// delayed is a launch that is stored, and waits for a later read.
type delayed struct {
	op    *launch
	probe bool
	looks uint64
}

// backlogged is an operation that waits for the next commit.
type backlogged struct {
	op      operation
	flights []ID // that it ends
	work    int  // a Flight counts 1, and each Entry folded into it an eighth
}

func newDrainer(t *Tab) *drainer {
	d := &drainer{tab: t, since: t.env.Clock.Now(), taken: map[ID]bool{}, rests: map[ID]*rest{}}
	d.scan()
	return d
}

func (d *drainer) stop() {
	for _, r := range d.air {
		d.tab.out.Aborted = append(d.tab.out.Aborted, r.number)
	}
	// A request that was never published must not start after its abort.
	d.tab.out.Requests = nil
	for _, rest := range d.rests {
		rest.alarm.clear()
	}
	d.gate.alarm.clear()
	d.handOver.clear()
}

func (d *drainer) hasOps() bool { return !d.confirmed || len(d.backlog) > 0 }

func (d *drainer) take(op *launch) {
	d.starting++
	for _, s := range op.seals {
		d.taken[s.id] = true
	}
}

func (d *drainer) release(flights []ID) {
	for _, id := range flights {
		delete(d.taken, id)
	}
	d.reconsider(flights)
}

func (d *drainer) reconsider(flights []ID) {
	for _, id := range flights {
		if f := d.tab.ledger.flights[id]; f != nil {
			d.consider(f.head())
		}
	}
}

// flySealed sends Flights that are in the store already, without waiting for
// the commit that shows them as in flight.
func (d *drainer) flySealed() {
	t := d.tab
	for len(d.delayed) > 0 && d.delayed[0].looks < t.looks && t.inStep() {
		next := d.delayed[0]
		// The tab may have hung in this read too. A store that is only slow gets ever more time.
		if t.now()-t.lookedAt > freshCommit<<min(t.looks-next.looks, 16) {
			t.look()
			break
		}
		d.delayed = d.delayed[1:]
		d.start(next.op, next.probe)
	}
	d.keepGate()
	if d.heir != (ID{}) && !d.yielded && len(d.taken) == 0 {
		d.yield()
	}
	if age := t.now() - t.lookedAt; !d.confirmed || !d.isClear() || !t.inStep() || t.wantsLook || t.failures > 0 || age < 0 || age > freshLook {
		return
	}
	for d.room() > 0 {
		head, from := d.oldest()
		if head == nil || head.flight == nil {
			return
		}
		if handler, _ := handlerFor(t.handlers, head); handler.BatchSize > 0 {
			return
		}
		from.drop()
		op := &launch{seals: []seal{{id: head.flight.id}}}
		d.taken[head.flight.id] = true
		d.backlog = append(d.backlog, backlogged{op: op})
		d.send(op, false)
	}
}

// launched sends a request whose launch has just been stored.
func (d *drainer) launched(op *launch, probe bool) {
	if t := d.tab; t.now()-t.lookedAt > freshCommit {
		d.delayed = append(d.delayed, delayed{op, probe, t.looks})
		t.look()
	} else {
		d.start(op, probe)
	}
}

// start sends a request, or takes its launch back if things have changed since.
func (d *drainer) start(op *launch, probe bool) {
	t := d.tab
	d.starting--
	// Since it was chosen, another tab may have migrated a Flight, failed it, or put it back at the tail.
	intact, moved := true, false
	for _, s := range op.seals {
		f := t.ledger.flights[s.id]
		intact = intact && f != nil && f.flying && canSend(t.handlers, t.config.Version, f.head())
		moved = moved || f != nil && s.order != 0 && s.order != f.head().order
	}
	if intact && !moved && t.awake() && !t.otherUser && len(t.resets) == 0 && (t.isOnline() || probe && t.config.DoubtOffline) {
		d.send(op, probe)
		return
	}
	end := &settle{blocked: d.tab.ledger.blocked, answered: moved} // a batch would take it along out of turn
	for _, id := range op.ids() {
		end.results = append(end.results, result{flight: id, verdict: verdictHeld})
	}
	d.backlog = append(d.backlog, backlogged{op: end, flights: op.ids()})
}

func (d *drainer) send(op *launch, probe bool) {
	t := d.tab
	t.requests++
	r := &request{number: t.requests, flights: op.ids(), batch: op.batch != ID{}, probe: probe && !t.isOnline()}
	out := Request{Number: r.number, ID: op.batch, Batch: r.batch}
	for _, id := range r.flights {
		f := t.ledger.flights[id]
		head := f.head()
		view := FlightView{ID: id, Action: head.Action, Value: head.Payload, Original: f.original, Metadata: head.Metadata}
		if !head.isAction() {
			write := foldWrites(f.members, t.env.Values, func(e *entry) []Write { return e.Writes })
			view.RowID, view.Op, view.Value = write.RowID, write.Op, write.Value
		} else {
			for _, effect := range head.Writes {
				view.Rows = append(view.Rows, effect.RowID)
			}
		}
		out.Flights, out.Attempt = append(out.Flights, view), max(out.Attempt, head.attempts+1)
	}
	if !r.batch {
		out.ID = r.flights[0]
	}
	d.air, t.out.Requests = append(d.air, r), append(t.out.Requests, out)
}

// land turns a handler's reply into the operation that settles its Flights.
func (d *drainer) land(number uint64, reply Reply) {
	at := slices.IndexFunc(d.air, func(r *request) bool { return r.number == number })
	if at < 0 {
		return
	}
	r := d.air[at]
	d.air = slices.Delete(d.air, at, at+1)
	if n := len(reply.Results); reply.Problem == nil && n != 0 && n != len(r.flights) {
		reply.Problem = &Problem{Name: "TypeError", Message: "onBatch returned " + strconv.Itoa(n) + " results for " + strconv.Itoa(len(r.flights)) + " writes"}
	}

	op := &settle{answered: r.batch && reply.Problem == nil}
	var resting []ID
	var retryAfter time.Duration
	work, held, reached := 0, 0, reply.Problem == nil
	for i, id := range r.flights {
		f := d.tab.ledger.flights[id]
		if f == nil {
			continue
		}
		outcome := Result{Problem: reply.Problem}
		if reply.Problem == nil && len(reply.Results) > 0 {
			outcome = reply.Results[i]
		}
		found := diagnose(outcome.Problem)
		end := d.judge(f, outcome, &found)
		switch end.verdict {
		case verdictHeld:
			held++
			op.blocked = max(op.blocked, found.blocked)
			fallthrough
		case verdictAgain:
			resting, retryAfter = append(resting, id), max(retryAfter, found.retryAfter)
		default:
			delete(d.rests, id)
		}
		reached = reached || found.answer != nil
		op.results, work = append(op.results, end), work+1+len(f.members)/8
	}
	op.reached, op.unreached = r.probe && reached, held > 0 && !reached
	d.backlog = append(d.backlog, backlogged{op, r.flights, work})
	d.rest(resting, retryAfter)
	if held == len(r.flights) {
		d.countFailure(r.flights[0], op.blocked, retryAfter)
	} else {
		d.openGate()
	}
}

func (d *drainer) judge(f *flight, outcome Result, found *diagnosis) result {
	t := d.tab
	end := result{flight: f.id}
	if outcome.Problem == nil {
		if head := f.head(); !head.isAction() && f.members[len(f.members)-1].Writes[0].Op != fold.Delete &&
			(head.Writes[0].Op == fold.Insert || outcome.Key == head.Writes[0].Key) {
			end.stored = outcome.StoredRow
		}
		return end
	}
	// With no network a handler can throw anything, so only the server's own word counts.
	if found.blocked == NotBlocked && !t.isOnline() && (found.answer == nil || !t.config.DoubtOffline) {
		found.blocked = BlockedUnreachable
	}
	switch {
	case found.blocked != NotBlocked:
		end.verdict = verdictHeld
		return end
	case f.head().attempts+1 < t.config.MaxAttempts:
		end.verdict = verdictAgain
	case found.plainRefusal(f):
		end.verdict = verdictRefused
	default:
		end.verdict = verdictFailed
	}
	end.failure = found.failure(outcome.Problem)
	return end
}
