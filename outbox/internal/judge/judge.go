package judge

import (
	"slices"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// checkPatience is how many Checks may find out nothing before an insert's refusal stands.
const checkPatience = 5

// A Finding answers a Check.
type Finding string

// The Findings.
const (
	FoundUnknown   Finding = "unknown"
	FoundGone      Finding = "gone"
	FoundSame      Finding = "same" // the server's row has every field of the Check's
	FoundDifferent Finding = "different"
)

// A Try is all that is known when a handler has ended for one Flight.
type Try struct {
	Problem *model.Problem
	// Op is what the Flight folds to, or [fold.Nothing] for an action.
	Op      fold.Op
	TempKey bool

	// WantsSignOfLife says that a Check would show whether a 500 is the whole server's.
	WantsSignOfLife bool
	// CanCheck says that the handler's collection can be read, and Finding is what a Check found.
	CanCheck    bool
	Finding     Finding
	BlindChecks int  // earlier Checks that found out nothing
	NoRead      bool // only another tab could make one

	AfterUnknown  bool // the server may have applied an earlier try
	AfterPartial  bool // it has applied a part of one
	Migrated      bool
	Overtook      bool // an earlier Flight was unsettled, and this one has not had its second try
	AttemptsLeft  bool
	Offline       bool
	DoubtsOffline bool
}

// A Judgement is what a try means.
type Judgement struct {
	Outcome model.Outcome
	// NeedsCheck says that only a read can tell. The rest is then not set.
	NeedsCheck bool
	Blocked    model.Blocked
	// OwnTrouble says that the failure may concern this write alone.
	OwnTrouble bool
	// Unknown says that the server may have applied the write.
	Unknown bool
	// Partial says that it has applied some of the handler's requests, so the Flight must keep its id.
	Partial bool
	// Overtook says that the server may replay, to a later try, a refusal that came of overtaking.
	Overtook bool
	// Unchecked says that the write must wait for a tab that can read its row.
	Unchecked bool
	Failure   *model.Failure
}

// MayConflict tells whether a change to its row would explain why a write met a Problem.
func (o Judgement) MayConflict(op fold.Op, p *model.Problem) bool {
	if o.Failure == nil || o.Failure.Code != model.CodeRejected || o.Unknown || o.Partial {
		return false
	}
	return p.Status == 409 || p.Status == 412 || op == fold.Update && (p.Status == 404 || p.Status == 410)
}

// Decide says what a try means. No other Go code does.
func Decide(t Try) Judgement {
	p := t.Problem
	if p == nil {
		return Judgement{Outcome: model.OutcomeDelivered}
	}
	if blocked := t.blocked(); blocked != model.NotBlocked {
		o := t.held(blocked)
		if o.OwnTrouble && t.WantsSignOfLife && t.CanCheck && t.Finding == "" {
			return Judgement{NeedsCheck: true}
		}
		return o
	}
	if !t.CanCheck || !t.mayBeGone() && !t.mayBeThere() {
		return t.refusal()
	}
	switch {
	case t.NoRead:
		o := t.held(model.BlockedUnreachable)
		o.Blocked, o.Unchecked = model.NotBlocked, true
		return o
	case t.Finding == "":
		return Judgement{NeedsCheck: true}
	case t.mayBeGone() && t.Finding == FoundGone, t.mayBeThere() && t.Finding == FoundSame:
		return Judgement{Outcome: model.OutcomeDelivered}
	case t.mayBeGone(), t.Finding == FoundUnknown && t.BlindChecks+1 < checkPatience:
		return t.held(model.BlockedUnreachable)
	}
	return t.refusal()
}

// BlockedBy says what a failure that is not a write's tells of the server, if anything.
func BlockedBy(p *model.Problem) model.Blocked { return Try{Problem: p}.blocked() }

// blocked says what keeps the write pending, if anything does.
func (t Try) blocked() model.Blocked {
	switch p := t.Problem; {
	case p.Kind == model.KindRefused:
		return model.NotBlocked
	case p.Kind == model.KindUnauthorized, p.Kind == "" && p.Status == 401:
		return model.BlockedUnauthorized
	case p.Kind == model.KindUnreachable, p.Name == model.NameUnreachable, t.isTemporary():
		return model.BlockedUnreachable
	case t.Offline && (p.Status == 0 || !t.DoubtsOffline):
		return model.BlockedUnreachable // with no network, a handler can throw anything
	}
	return model.NotBlocked
}

func (t Try) isTemporary() bool {
	p := t.Problem
	switch p.Status {
	case 408, 425, 429:
		return true
	case 409:
		return p.RetryAfter > 0 || saysKeyIsBusy(p.Excerpt, t.AfterUnknown)
	case 413:
		return p.RetryAfter > 0
	}
	return p.Status >= 500
}

// mayBeGone tells whether a delete got a 404 that a proxy, too, could have given.
func (t Try) mayBeGone() bool {
	p := t.Problem
	return t.Op == fold.Delete && p.Kind == "" && (p.Status == 404 || p.Status == 410)
}

// mayBeThere tells whether an insert may have been refused as a duplicate of itself.
func (t Try) mayBeThere() bool {
	return t.Op == fold.Insert && t.AfterUnknown && !t.TempKey && !t.Problem.Partial
}

func (t Try) held(blocked model.Blocked) Judgement {
	p := t.Problem
	rowIsThere := t.mayBeGone() && (t.Finding == FoundSame || t.Finding == FoundDifferent)
	turnedAway := p.Withheld || p.Status == 429 || p.Status == 425 || t.isPlainRefusal() && !t.isTemporary()
	return Judgement{
		Outcome:    model.OutcomeHeld,
		Blocked:    blocked,
		OwnTrouble: blocked == model.BlockedUnreachable && (isServerFault(p.Status) || rowIsThere),
		Overtook:   t.Overtook && t.isPlainRefusal(),
		Unknown:    !turnedAway || p.Partial,
		Partial:    p.Partial,
		Failure:    &model.Failure{Code: model.Code(blocked.String()), Message: p.Message, Cause: storedPart(p)},
	}
}

// isServerFault tells a status that one request can cause from those of a gateway or a captive portal.
func isServerFault(status int) bool {
	return status == 500 || status == 501 || status >= 505 && status <= 510
}

func (t Try) refusal() Judgement {
	p := t.Problem
	message := "The write was refused and rolled back: " + strings.TrimSuffix(p.Message, ".") + ". Retry or discard its Entry."
	plain := t.isPlainRefusal()
	o := Judgement{Unknown: !plain, Failure: &model.Failure{Code: model.CodeRejected, Message: message, Cause: storedPart(p)}}
	o.Partial = p.Partial || t.AfterPartial
	switch {
	case plain && t.Overtook && !t.AfterUnknown && !o.Partial && !p.Unseen && p.Status != 412:
		o.Outcome = model.OutcomeOvertook
	case t.AttemptsLeft:
		o.Outcome = model.OutcomeAgain
	case plain && !o.Partial:
		o.Outcome = model.OutcomeRefused
	default:
		o.Outcome = model.OutcomeFailed
	}
	return o
}

// isPlainRefusal tells whether the server has surely not applied the request that it answered.
func (t Try) isPlainRefusal() bool {
	p := t.Problem
	aboutKey := containsAny(p.Excerpt, "idempoten")
	switch p.Status {
	case 409:
		return !aboutKey || !containsAny(p.Excerpt, reuseWording...)
	case 422: // also the answer to a used key with another body, as a migration makes
		return !aboutKey && !t.Migrated
	}
	return p.Status/100 == 4
}

// storedPart returns the part of a Problem that is kept with an Entry.
func storedPart(p *model.Problem) *model.Problem {
	return &model.Problem{Name: p.Name, Message: p.Message, Status: p.Status, Body: p.Body}
}

var (
	busyWording  = []string{"outstanding", "in progress", "in_progress", "in-progress", "being processed", "still processing", "key_in_use"}
	keyWording   = []string{"idempoten", "this key", "same key", "another request", "same request", "previous request", "request_in_progress"}
	reuseWording = []string{"different", "mismatch", "reuse", "already used"}
)

// saysKeyIsBusy tells a 409 for a key whose first request still runs from a conflict such as
// "the order is in progress". Vaguer words count once such a request is known to be possible.
func saysKeyIsBusy(excerpt string, afterUnknown bool) bool {
	// Splitting JSON at its quotes keeps one field's words apart from another's.
	for text := range strings.SplitSeq(excerpt, `"`) {
		aboutKey := containsAny(text, keyWording...) || afterUnknown && containsAny(text, "request ")
		if aboutKey && containsAny(text, busyWording...) {
			return true
		}
		isLink := containsAny(text, "; rel=")
		if isLink && containsAny(text, "idempoten") && !containsAny(excerpt, reuseWording...) {
			return true
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
