package dispatch

import (
	"slices"
	"strconv"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/ledger"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/upload"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// hangTime is how long a handler runs before others stop waiting for it.
const hangTime = time.Minute

// A request is one call of a handler, from its start until its outcome is known.
type request struct {
	number   uint64
	flights  []wire.ID
	batch    bool
	standing requestStanding
	patience time.Duration
	progress upload.Progress
	hung     bool
	alarm    timer.Alarm

	// Once the handler has ended:
	reply    *call.Reply
	checks   []uint64 // for each Flight, the number of a Check that is awaited
	findings []judge.Finding
}

// running returns nil for a request whose handler has ended, or that was aborted.
func (d *Drainer) running(number uint64) *request {
	at := slices.IndexFunc(d.air, func(r *request) bool { return r.number == number })
	if at < 0 || d.air[at].reply != nil {
		return nil
	}
	return d.air[at]
}

func (d *Drainer) expectSignOfLife(r *request) {
	d.Timers.Set(&r.alarm, r.patience, func() { d.hang(r) })
}

// Progress takes a handler's word of how far its upload has come. One that moves does not hang.
func (d *Drainer) Progress(number uint64, progress upload.Progress) {
	r := d.running(number)
	if r == nil {
		return
	}
	if !r.hung && progress.Sent > r.progress.Sent {
		d.expectSignOfLife(r)
	}
	r.progress = progress
	d.reports.Add(upload.Report{Flights: r.flights, Progress: progress})
}

// Land takes a handler's reply. It ignores a second one, and one to a request that was aborted.
func (d *Drainer) Land(number uint64, reply call.Reply) {
	r := d.running(number)
	if r == nil {
		return
	}
	if n := len(reply.Results); reply.Problem == nil && n != 0 && n != len(r.flights) {
		reply.Problem = &model.Problem{Name: "TypeError", Message: "The reply has " + strconv.Itoa(n) + " results for " + strconv.Itoa(len(r.flights)) + " writes"}
	}
	r.reply = &reply
	d.conclude(r)
}

// resultFor returns what the handler said of one of the request's Flights.
func (r *request) resultFor(i int) call.Result {
	if r.reply.Problem == nil && len(r.reply.Results) > 0 {
		return r.reply.Results[i]
	}
	return call.Result{Problem: r.reply.Problem}
}

// tryOf gathers what there is to judge one of a request's Flights by.
func (d *Drainer) tryOf(r *request, i int, f *ledger.Flight) judge.Try {
	problem := r.resultFor(i).Problem
	if problem == nil {
		return judge.Try{}
	}
	head := f.Head()
	handler, _ := call.HandlerFor(d.Handlers, head)
	past := d.historyOf(f.ID)
	found := judge.Try{
		Problem: problem, Op: f.Op(), TempKey: !head.IsAction() && model.IsTemp(head.Writes[0].Key),
		WantsSignOfLife: i == 0 && len(r.flights) > 1 && r.reply.Problem != nil && past.serverErrors >= failingAfter && !past.othersSucceed,
		CanCheck:        handler.Checks, BlindChecks: past.blindChecks, NoRead: handler.NoRead,
		AfterUnknown: f.Unknown, AfterPartial: f.Partial,
		Migrated: f.Migrated, Overtook: head.OvertookAt == 0 && (past.overtook || r.overtook(f)),
		AttemptsLeft: head.Attempts+1 < d.MaxAttempts,
		Offline:      !d.IsOnline(), DoubtsOffline: d.Connection.Doubted,
	}
	found.Finding = r.finding(i)
	return found
}

// finding returns what a Check found out about one of the request's Flights, if there was one.
func (r *request) finding(i int) judge.Finding {
	if r.findings == nil {
		return ""
	}
	return r.findings[i]
}

// pendingFlight returns nil for a Flight that has been dropped, or failed, while it was in the air.
func (d *Drainer) pendingFlight(id wire.ID) *ledger.Flight {
	if f := d.Ledger.Flights[id]; f != nil && f.Head().Queued {
		return f
	}
	return nil
}

// firstLeft returns the first of a request's Flights that is still pending.
func (d *Drainer) firstLeft(r *request) *ledger.Flight {
	for _, id := range r.flights {
		if f := d.pendingFlight(id); f != nil {
			return f
		}
	}
	return nil
}

// conclude settles a request whose handler has ended, unless it first has to ask for Checks.
func (d *Drainer) conclude(r *request) {
	judgements := make([]judge.Judgement, len(r.flights))
	for i, id := range r.flights {
		f := d.pendingFlight(id)
		if f == nil {
			continue
		}
		judgements[i] = judge.Decide(d.tryOf(r, i, f))
		if judgements[i].NeedsCheck {
			d.askForCheck(r, i, f)
		}
	}
	if r.awaitsChecks() {
		d.Timers.Set(&r.alarm, call.CheckTime, func() { d.giveUpChecks(r) })
		return
	}
	d.leaveAir(r)
	d.settle(r, judgements)
}

func (r *request) awaitsChecks() bool {
	return slices.ContainsFunc(r.checks, func(number uint64) bool { return number != 0 })
}

func (d *Drainer) askForCheck(r *request, i int, f *ledger.Flight) {
	if r.checks == nil {
		r.checks, r.findings = make([]uint64, len(r.flights)), make([]judge.Finding, len(r.flights))
	}
	d.checks++
	r.checks[i] = d.checks
	write := f.Write(d.Values)
	check := call.Check{Number: d.checks, RowID: write.RowID, Row: write.Value}
	switch write.Op {
	case fold.Delete:
		check.Row = f.Original
	case fold.Insert:
		check.Original = f.Head().Edited.Row
	}
	d.out.Checks = append(d.out.Checks, check)
}

// Checked takes the answer to a Check.
func (d *Drainer) Checked(number uint64, finding judge.Finding, keys []string) {
	if finding != judge.FoundGone && finding != judge.FoundSame && finding != judge.FoundDifferent {
		finding = judge.FoundUnknown
	}
	d.searches.Checked(number, finding, keys)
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

func (d *Drainer) giveUpChecks(r *request) {
	for i, number := range r.checks {
		if number != 0 {
			r.checks[i], r.findings[i] = 0, judge.FoundUnknown
		}
	}
	d.conclude(r)
}

func (d *Drainer) leaveAir(r *request) {
	r.alarm.Clear()
	d.air = slices.DeleteFunc(d.air, func(other *request) bool { return other == r })
	if r.hung {
		d.hung--
	}
}

// hang stops a request from holding up others. Its reply still counts, should it come.
func (d *Drainer) hang(r *request) {
	r.hung = true
	d.hung++
	d.uploads.Release(r.flights[0])
	op := d.newSettle()
	for _, id := range r.flights {
		op.Results = append(op.Results, ledger.Result{Flight: id, Outcome: model.OutcomeHung, Failing: true})
	}
	d.backlog = append(d.backlog, backlogged{op: op})
	if f := d.firstLeft(r); f != nil {
		d.blame(f)
	}
}

// abortDropped interrupts the requests that have no Flight left.
func (d *Drainer) abortDropped() {
	out := &d.out
	for _, r := range slices.Clone(d.air) {
		if d.firstLeft(r) != nil {
			continue
		}
		d.leaveAir(r)
		d.release(r.flights)
		out.Aborted = append(out.Aborted, r.number)
		out.Requests = slices.DeleteFunc(out.Requests, func(unsent call.Request) bool { return unsent.Number == r.number })
	}
}

// newSettle returns one that leaves the Drainer's state as the log has it.
func (d *Drainer) newSettle() *ledger.Settle {
	return &ledger.Settle{Blocked: d.Ledger.Blocked, Paused: d.breaker.IsOpen()}
}

// settle queues the operation that ends a request's Flights, and learns from how they ended.
func (d *Drainer) settle(r *request, judgements []judge.Judgement) {
	anyConflict := d.keepConflicts(r, judgements)
	op := &ledger.Settle{Answered: r.batch && (r.reply.Problem == nil || anyConflict)}
	var waiting waitingFlights
	var failing []Failed
	work, held, serverAnswered := 0, 0, false
	for i, id := range r.flights {
		f := d.pendingFlight(id)
		if f == nil {
			continue
		}
		o, said := judgements[i], r.resultFor(i)
		switch o.Outcome {
		case model.OutcomeHeld:
			held++
			op.Blocked = max(op.Blocked, o.Blocked)
			fallthrough
		case model.OutcomeAgain:
			waiting.add(id, d.historyOf(id), o, said.Problem.RetryAfter, r.finding(i))
		case model.OutcomeFailed, model.OutcomeRefused:
			failing = append(failing, Failed{id, f.Head()})
			fallthrough
		default:
			delete(d.backOffs, id)
		}
		serverAnswered = serverAnswered || said.Problem == nil || said.Problem.Status != 0
		result := resultOf(f, o, said)
		result.Txid = r.reply.Txid
		op.Results = append(op.Results, result)
		work += 1 + len(f.Members)/8
	}
	if waiting.flights != nil {
		d.holdBack(&waiting, op)
	}
	switch first := d.firstLeft(r); {
	case first == nil:
	case held == len(op.Results):
		d.blame(first)
		d.breaker.CountFailure(first.ID, waiting.last, first.Failing || waiting.isFailing(), waiting.retryAfter)
	default:
		d.countSuccess(first)
		if serverAnswered {
			d.retrySuspects(r.number)
		}
	}
	if op.Blocked == model.BlockedUnauthorized {
		d.unauthorized(r.number)
	}
	op.Paused, op.Unreached = d.breaker.IsOpen(), held > 0 && !serverAnswered
	if rename := mend.RenameBefore(op, r.reply.Aliases); rename != nil {
		d.backlog = append(d.backlog, backlogged{op: rename}) // as no work, it shares the Settle's commit
	}
	d.backlog = append(d.backlog, backlogged{op, r.flights, work, failing})
}

func resultOf(f *ledger.Flight, o judge.Judgement, said call.Result) ledger.Result {
	end := ledger.Result{Flight: f.ID, Outcome: o.Outcome, Failure: o.Failure, Unknown: o.Unknown, Partial: o.Partial, Unchecked: o.Unchecked}
	switch op := f.Op(); {
	case o.Outcome == model.OutcomeFailed && said.Problem.Partial:
		end.Refused = said.Problem.Refused
	case said.Problem != nil:
	case op == fold.Insert && said.Row != nil, op == fold.Update && said.Key == f.Head().Writes[0].Key:
		end.Stored = said.StoredRow
	case f.Head().IsAction() && f.Head().SoleTempInsert() != nil:
		end.Stored.Key = said.Key
	}
	return end
}

// waitingFlights are those of one request that will be tried again. They go by the history of the least tried.
type waitingFlights struct {
	history
	flights    []wire.ID
	last       judge.Judgement
	retryAfter time.Duration
}

func (w *waitingFlights) add(id wire.ID, h history, o judge.Judgement, retryAfter time.Duration, finding judge.Finding) {
	h.count(o)
	if finding == judge.FoundUnknown {
		h.blindChecks++
	} else if finding != "" {
		h.othersSucceed = true // a read has
	}
	if w.flights == nil || h.failures < w.failures {
		w.history = h
	}
	w.flights = append(w.flights, id)
	w.last, w.retryAfter = o, max(w.retryAfter, retryAfter)
}

// holdBack starts the Flights' back-off, and notes it in their results.
func (d *Drainer) holdBack(w *waitingFlights, op *ledger.Settle) {
	// The batch's id can go if it has only ever got 500, or gets that from a server which would have replayed a success.
	unapplied := w.failedAlone || w.serverErrors == d.Ledger.Flights[w.flights[0]].Head().Tries
	if w.serverErrors >= failingAfter && w.last.OwnTrouble && unapplied && !op.Answered {
		op.Answered = true
		w.batchLimit = (len(w.flights) + 1) / 2
	}
	delay := d.backOff(w.flights, w.history, w.retryAfter)
	for i := range op.Results {
		if r := &op.Results[i]; r.Outcome == model.OutcomeHeld || r.Outcome == model.OutcomeAgain {
			r.Failing, r.NextTryAt = w.isFailing(), d.Timers.Now()+delay.Milliseconds()
		}
	}
}
