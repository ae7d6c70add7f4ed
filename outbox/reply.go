package outbox

import (
	"slices"
	"strconv"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

const (
	// hangTime is how long a handler runs before others stop waiting for it.
	hangTime = time.Minute
	// checkTime is how long a Check may take.
	checkTime = 30 * time.Second
)

// A request is one call of a handler, from its start until its outcome is known.
type request struct {
	number  uint64
	flights []ID
	batch   bool
	// earliest is the order of the first other Entry that was unsettled at its start.
	earliest uint64
	hung     bool
	alarm    alarm

	// Once the handler has ended:
	reply    *Reply
	checks   []uint64 // for each Flight, the number of a Check that is awaited
	findings []Finding
}

// Land answers a Request.
func (t *Tab) Land(number uint64, reply Reply) {
	t.do(func() {
		if reply.Problem != nil {
			t.checkConnection()
		}
		if t.drainer != nil {
			t.drainer.land(number, reply)
		}
	})
}

// Checked answers a Check.
func (t *Tab) Checked(number uint64, finding Finding) {
	t.do(func() {
		if t.drainer != nil {
			t.drainer.checked(number, finding)
		}
	})
}

func (d *drainer) land(number uint64, reply Reply) {
	at := slices.IndexFunc(d.air, func(r *request) bool { return r.number == number })
	if at < 0 || d.air[at].reply != nil {
		return
	}
	r := d.air[at]
	if n := len(reply.Results); reply.Problem == nil && n != 0 && n != len(r.flights) {
		reply.Problem = &Problem{Name: "TypeError", Message: "The reply has " + strconv.Itoa(n) + " results for " + strconv.Itoa(len(r.flights)) + " writes"}
	}
	r.reply = &reply
	d.conclude(r)
}

// resultFor returns what the handler said of one of the request's Flights.
func (r *request) resultFor(i int) Result {
	if r.reply.Problem == nil && len(r.reply.Results) > 0 {
		return r.reply.Results[i]
	}
	return Result{Problem: r.reply.Problem}
}

// tryOf gathers what there is to judge one of a request's Flights by.
func (d *drainer) tryOf(r *request, i int, f *flight) try {
	problem := r.resultFor(i).Problem
	if problem == nil {
		return try{}
	}
	t, head := d.tab, f.head()
	handler, _ := handlerFor(t.handlers, head)
	past := d.historyOf(f.id)
	found := try{
		problem: problem, op: f.op(), tempKey: !head.isAction() && isTemp(head.Writes[0].Key),
		canCheck: handler.Checks, blindChecks: past.blindChecks,
		afterUnknown: f.unknown, migrated: f.migrated, overtook: head.overtookAt == 0 && (past.overtook || d.overtook(r, f)),
		inBatch: r.batch, attemptsLeft: head.attempts+1 < t.config.MaxAttempts,
		offline: !t.isOnline(), doubtsOffline: t.config.DoubtOffline,
	}
	if r.findings != nil {
		found.finding = r.findings[i]
	}
	return found
}

// pendingFlight returns nil for a Flight that has been dropped, or failed, while it was in the air.
func (d *drainer) pendingFlight(id ID) *flight {
	if f := d.tab.ledger.flights[id]; f != nil && f.head().queued {
		return f
	}
	return nil
}

// firstLeft returns the first of a request's Flights that is still pending.
func (d *drainer) firstLeft(r *request) *flight {
	for _, id := range r.flights {
		if f := d.pendingFlight(id); f != nil {
			return f
		}
	}
	return nil
}

// conclude settles a request whose handler has ended, unless it first has to ask for Checks.
func (d *drainer) conclude(r *request) {
	outcomes := make([]outcome, len(r.flights))
	for i, id := range r.flights {
		f := d.pendingFlight(id)
		if f == nil {
			continue
		}
		outcomes[i] = judge(d.tryOf(r, i, f))
		if outcomes[i].needsCheck {
			d.askForCheck(r, i, f)
		}
	}
	if r.awaitsChecks() {
		d.tab.set(&r.alarm, checkTime, func() { d.giveUpChecks(r) })
		return
	}
	d.leaveAir(r)
	d.settle(r, outcomes)
}

func (r *request) awaitsChecks() bool {
	return slices.ContainsFunc(r.checks, func(number uint64) bool { return number != 0 })
}

func (d *drainer) askForCheck(r *request, i int, f *flight) {
	t := d.tab
	if r.checks == nil {
		r.checks, r.findings = make([]uint64, len(r.flights)), make([]Finding, len(r.flights))
	}
	t.checks++
	r.checks[i] = t.checks
	write := f.write(t.env.Values)
	if write.Op == fold.Delete {
		write.Value = f.original
	}
	t.out.Checks = append(t.out.Checks, Check{Number: t.checks, RowID: write.RowID, Row: write.Value})
}

func (d *drainer) checked(number uint64, finding Finding) {
	if finding != FoundGone && finding != FoundSame && finding != FoundDifferent {
		finding = FoundUnknown
	}
	for _, r := range d.air {
		if i := slices.Index(r.checks, number); i >= 0 && number != 0 {
			r.checks[i], r.findings[i] = 0, finding
			if !r.awaitsChecks() {
				d.conclude(r)
			}
			return
		}
	}
}

func (d *drainer) giveUpChecks(r *request) {
	for i, number := range r.checks {
		if number != 0 {
			r.checks[i], r.findings[i] = 0, FoundUnknown
		}
	}
	d.conclude(r)
}

func (d *drainer) leaveAir(r *request) {
	r.alarm.clear()
	d.air = slices.DeleteFunc(d.air, func(other *request) bool { return other == r })
	if r.hung {
		d.hung--
	}
}

// hang stops a request from holding up others. Its reply still counts, should it come.
func (d *drainer) hang(r *request) {
	r.hung = true
	d.hung++
	op := d.newSettle()
	for _, id := range r.flights {
		op.results = append(op.results, result{flight: id, verdict: verdictHung, failing: true})
	}
	d.backlog = append(d.backlog, backlogged{op: op})
	if f := d.firstLeft(r); f != nil {
		d.blame(f)
	}
}

// abortDropped interrupts the requests that have no Flight left.
func (d *drainer) abortDropped() {
	out := &d.tab.out
	for _, r := range slices.Clone(d.air) {
		if d.firstLeft(r) != nil {
			continue
		}
		d.leaveAir(r)
		d.release(r.flights)
		out.Aborted = append(out.Aborted, r.number)
		out.Requests = slices.DeleteFunc(out.Requests, func(unsent Request) bool { return unsent.Number == r.number })
	}
}

// newSettle returns one that leaves the Drainer's state as the log has it.
func (d *drainer) newSettle() *settle {
	return &settle{blocked: d.tab.ledger.blocked, paused: d.breaker.isOpen()}
}

// settle queues the operation that ends a request's Flights, and learns from how they ended.
func (d *drainer) settle(r *request, outcomes []outcome) {
	op := &settle{answered: r.batch && r.reply.Problem == nil}
	var waiting waitingFlights
	work, held, heard := 0, 0, false
	for i, id := range r.flights {
		f := d.pendingFlight(id)
		if f == nil {
			continue
		}
		o, said := outcomes[i], r.resultFor(i)
		switch o.verdict {
		case verdictHeld:
			held++
			op.blocked = max(op.blocked, o.blocked)
			fallthrough
		case verdictAgain:
			blind := r.findings != nil && r.findings[i] == FoundUnknown
			waiting.add(id, d.historyOf(id), o, said.Problem.RetryAfter, blind)
		default:
			delete(d.backOffs, id)
		}
		heard = heard || said.Problem == nil || said.Problem.Status != 0
		op.results = append(op.results, resultOf(f, o, said))
		work += 1 + len(f.members)/8
	}
	if waiting.flights != nil {
		d.holdBack(&waiting, op)
	}
	switch first := d.firstLeft(r); {
	case first == nil:
	case held == len(op.results):
		d.countFailure(first, waiting.last, first.failing || waiting.isFailing(), waiting.retryAfter)
	default:
		d.countSuccess(first)
		if heard {
			d.retrySuspects(r.number)
		}
	}
	op.paused, op.unreached = d.breaker.isOpen(), held > 0 && !heard
	d.backlog = append(d.backlog, backlogged{op, r.flights, work})
}

func resultOf(f *flight, o outcome, said Result) result {
	end := result{flight: f.id, verdict: o.verdict, failure: o.failure, unknown: o.unknown}
	switch op := f.op(); {
	case o.verdict == verdictFailed && said.Problem.Partial:
		end.refused = said.Problem.Refused
	case said.Problem != nil:
	case op == fold.Insert, op == fold.Update && said.Key == f.head().Writes[0].Key:
		end.stored = said.StoredRow
	}
	return end
}

// waitingFlights are those of one request that will be tried again. They go by the history of the least tried.
type waitingFlights struct {
	history
	flights    []ID
	last       outcome
	retryAfter time.Duration
}

func (w *waitingFlights) add(id ID, h history, o outcome, retryAfter time.Duration, blind bool) {
	h.count(o)
	if blind {
		h.blindChecks++
	}
	if w.flights == nil || h.failures < w.failures {
		w.history = h
	}
	w.flights = append(w.flights, id)
	w.last, w.retryAfter = o, max(w.retryAfter, retryAfter)
}

// holdBack starts the Flights' back-off, and notes it in their results.
func (d *drainer) holdBack(w *waitingFlights, op *settle) {
	// A server that honours keys would have replayed a success by now, so the batch's id can go.
	if w.serverErrors >= failingAfter && w.last.ownTrouble && !op.answered {
		op.answered = true
		w.batchLimit = (len(w.flights) + 1) / 2
	}
	delay := d.backOff(w.flights, w.history, w.retryAfter)
	for i := range op.results {
		if r := &op.results[i]; r.verdict == verdictHeld || r.verdict == verdictAgain {
			r.failing, r.nextTryAt = w.isFailing(), d.tab.now()+delay.Milliseconds()
		}
	}
}
