package outbox

import (
	"slices"
	"time"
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
	unsettled    [2]entryHeap
	turns        uint64 // ranks the failing
	vacated      []slot
	sealingAhead bool

	taken    map[ID]bool // Flights from their launch until their end is stored
	starting int         // requests whose launch is being stored
	delayed  []delayed
	air      []*request
	hung     int // of those in the air
	backlog  []backlogged

	backOffs map[ID]*backOff
	suspects []*backOff // those that may have met an outage, or trouble of their own
	breaker  breaker
	probing  alarm

	heir     ID // the tab that this one is stepping aside for
	yielded  bool
	handOver alarm
}

// delayed is a launch that is stored, and waits for a later read.
type delayed struct {
	op    *launch
	looks uint64
}

// backlogged is an operation that waits for the next commit.
type backlogged struct {
	op      operation
	flights []ID // that it ends
	work    int  // a Flight counts 1, and each Entry folded into it an eighth
}

func newDrainer(t *Tab) *drainer {
	d := &drainer{tab: t, since: t.env.Clock.Now(), taken: map[ID]bool{}, backOffs: map[ID]*backOff{}}
	d.scan()
	return d
}

func (d *drainer) stop() {
	for _, r := range d.air {
		r.alarm.clear()
		d.tab.out.Aborted = append(d.tab.out.Aborted, r.number)
	}
	// A request that was never published must not start after its abort.
	d.tab.out.Requests, d.tab.out.Checks = nil, nil
	for _, b := range d.backOffs {
		b.alarm.clear()
	}
	d.breaker.probe.clear()
	d.breaker.refill.clear()
	d.probing.clear()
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
		d.start(next.op)
	}
	d.keepBreaker()
	d.keepProbing()
	if d.heir != (ID{}) && !d.yielded && len(d.taken) == 0 {
		d.yield()
	}
	if age := t.now() - t.lookedAt; !d.confirmed || !d.flowsFreely() || !t.inStep() || t.wantsLook || t.failures > 0 || age < 0 || age > freshLook {
		return
	}
	for d.room() > 0 {
		next := d.nextFree()
		head := next.head
		if head == nil || head.flight == nil {
			return
		}
		if handler, _ := handlerFor(t.handlers, head); handler.BatchSize > 0 {
			return
		}
		next.from.drop()
		op := &launch{seals: []seal{{id: head.flight.id}}}
		d.taken[head.flight.id] = true
		d.backlog = append(d.backlog, backlogged{op: op})
		d.send(op)
	}
}

// launched sends a request whose launch has just been stored.
func (d *drainer) launched(op *launch) {
	if t := d.tab; t.now()-t.lookedAt > freshCommit {
		d.delayed = append(d.delayed, delayed{op, t.looks})
		t.look()
	} else {
		d.start(op)
	}
}

// start sends a request, or takes its launch back if things have changed since.
func (d *drainer) start(op *launch) {
	t := d.tab
	d.starting--
	// Since it was chosen, another tab may have migrated a Flight, failed it, or put it back at the tail.
	intact, moved := true, false
	for _, s := range op.seals {
		f := t.ledger.flights[s.id]
		intact = intact && f != nil && f.flying && canSend(t.handlers, t.config.Version, f.head())
		moved = moved || f != nil && s.order != 0 && s.order != f.head().order
	}
	if intact && !moved && t.awake() && !t.otherUser && len(t.resets) == 0 && t.isOnline() {
		d.send(op)
		return
	}
	end := d.newSettle()
	end.answered = moved // a batch would take it along out of turn
	for _, id := range op.ids() {
		end.results = append(end.results, result{flight: id, verdict: verdictUnsent})
	}
	d.backlog = append(d.backlog, backlogged{op: end, flights: op.ids()})
}

func (d *drainer) send(op *launch) {
	t := d.tab
	t.requests++
	r := &request{number: t.requests, flights: op.ids(), batch: op.batch != ID{}}
	out := Request{Number: r.number, ID: op.batch, Batch: r.batch}
	for _, id := range r.flights {
		f := t.ledger.flights[id]
		out.Flights = append(out.Flights, f.view(t.env.Values))
		out.Attempt = max(out.Attempt, f.head().attempts+1)
		if !r.batch {
			out.ID, out.Refused = id, slices.Clone(f.refused)
		}
	}
	r.earliest = d.earliestBeside(r)
	t.set(&r.alarm, hangTime, func() { d.hang(r) })
	d.air = append(d.air, r)
	t.out.Requests = append(t.out.Requests, out)
}

// write returns the one Write that a Flight comes to. It is not for an action.
func (f *flight) write(values Values) Write {
	return foldWrites(f.members, values, func(e *entry) []Write { return e.Writes })
}

func (f *flight) view(values Values) FlightView {
	head := f.head()
	view := FlightView{ID: f.id, Action: head.Action, Value: head.Payload, Original: f.original, Metadata: head.Metadata}
	if !head.isAction() {
		write := f.write(values)
		view.RowID, view.Op, view.Value = write.RowID, write.Op, write.Value
		return view
	}
	for _, effect := range head.Writes {
		view.Rows = append(view.Rows, effect.RowID)
	}
	return view
}
