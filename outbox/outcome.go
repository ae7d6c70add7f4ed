package outbox

import (
	"slices"
	"strings"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A Problem is what a handler threw, or the failure that it returned.
type Problem struct {
	Name, Message string
	// Status is the HTTP status, or the one that a client's own code stands for. 0 if there is none.
	Status int
	// Kind, if set, says what the Problem means, whatever its Status.
	Kind       Kind
	RetryAfter time.Duration
	Body       Value
	// Excerpt is the Link header and the start of the body, as text.
	Excerpt string
	// Partial says that another of the handler's requests was applied, or may have been.
	Partial bool
	// Unseen says that the handler may have made several requests, and none was seen.
	Unseen bool
	// Refused numbers the handler's requests that got a 4xx; see [Request.Refused].
	Refused []int
}

// A Kind is what a Problem means for its write.
type Kind string

// The first two keep a write pending.
const (
	KindUnreachable  Kind = "unreachable"
	KindUnauthorized Kind = "unauthorized"
	KindRefused      Kind = "refused"
)

// NameUnreachable is the Name of a Problem that keeps its Entries pending.
const NameUnreachable = "OutboxUnreachable"

// A verdict is how a try of a Flight ended. Verdicts are stored, and keep their numbers.
type verdict uint8

const (
	verdictDelivered verdict = iota
	verdictHeld              // unreachable or unauthorized: not an attempt
	verdictAgain             // threw, with attempts left
	verdictFailed            // threw; the server may have applied it, or a part of it
	verdictRefused           // threw; the server has not applied it
	verdictOvertook          // refused while an earlier Flight was unsettled, so it goes again after that
	verdictUnsent            // taken back before its handler was called
	verdictHung              // its handler is still running, after a long time
)

// checkPatience is how many Checks may find out nothing before an insert's refusal stands.
const checkPatience = 5

// A try is all that is known when a handler has ended for one Flight.
type try struct {
	problem *Problem
	// op is what the Flight folds to, or [fold.Nothing] for an action.
	op      fold.Op
	tempKey bool

	// canCheck says that the handler's collection can be read, and finding is what a Check found.
	canCheck    bool
	finding     Finding
	blindChecks int // earlier Checks that found out nothing

	afterUnknown  bool // the server may have applied an earlier try
	migrated      bool
	overtook      bool // an earlier Flight was unsettled, and this one has not had its second try
	inBatch       bool
	attemptsLeft  bool
	offline       bool
	doubtsOffline bool
}

// An outcome is what a try means.
type outcome struct {
	verdict verdict
	// needsCheck says that only a read can tell. The rest is then not set.
	needsCheck bool
	blocked    Blocked
	// ownTrouble says that the failure may concern this write alone.
	ownTrouble bool
	// unknown says that the server may have applied the write.
	unknown bool
	// overtook says that the server may replay, to a later try, a refusal that came of overtaking.
	overtook bool
	failure  *Failure
}

// judge decides what a try means. No other code does.
func judge(t try) outcome {
	p := t.problem
	if p == nil {
		return outcome{verdict: verdictDelivered}
	}
	if blocked := t.blocked(); blocked != NotBlocked {
		return t.held(blocked)
	}
	if !t.canCheck || !t.mayBeGone() && !t.mayBeThere() {
		return t.refusal()
	}
	switch {
	case t.finding == "":
		return outcome{needsCheck: true}
	case t.mayBeGone() && t.finding == FoundGone, t.mayBeThere() && t.finding == FoundSame:
		return outcome{verdict: verdictDelivered}
	case t.mayBeGone(), t.finding == FoundUnknown && t.blindChecks+1 < checkPatience:
		return t.held(BlockedUnreachable)
	}
	return t.refusal()
}

// blocked says what keeps the write pending, if anything does.
func (t try) blocked() Blocked {
	switch p := t.problem; {
	case p.Kind == KindRefused:
		return NotBlocked
	case p.Kind == KindUnauthorized, p.Kind == "" && p.Status == 401:
		return BlockedUnauthorized
	case p.Kind == KindUnreachable, p.Name == NameUnreachable, t.isTemporary():
		return BlockedUnreachable
	case t.offline && (p.Status == 0 || !t.doubtsOffline):
		return BlockedUnreachable // with no network, a handler can throw anything
	}
	return NotBlocked
}

func (t try) isTemporary() bool {
	p := t.problem
	switch p.Status {
	case 408, 425, 429:
		return true
	case 409:
		return p.RetryAfter > 0 || saysKeyIsBusy(p.Excerpt, t.afterUnknown)
	case 413:
		return p.RetryAfter > 0
	}
	return p.Status >= 500
}

// mayBeGone tells whether a delete got a 404 that a proxy, too, could have given.
func (t try) mayBeGone() bool {
	p := t.problem
	return t.op == fold.Delete && p.Kind == "" && (p.Status == 404 || p.Status == 410)
}

// mayBeThere tells whether an insert may have been refused as a duplicate of itself.
func (t try) mayBeThere() bool {
	return t.op == fold.Insert && t.afterUnknown && !t.tempKey && !t.problem.Partial
}

func (t try) held(blocked Blocked) outcome {
	p := t.problem
	turnedAway := p.Status == 429 || p.Status == 425 || t.isPlainRefusal() && !t.isTemporary()
	return outcome{
		verdict:    verdictHeld,
		blocked:    blocked,
		ownTrouble: p.Status == 500 && blocked == BlockedUnreachable,
		overtook:   t.overtook && t.isPlainRefusal(),
		unknown:    !turnedAway || p.Partial,
		failure:    &Failure{Code: Code(blocked.String()), Message: p.Message, Cause: p.stored()},
	}
}

func (t try) refusal() outcome {
	p := t.problem
	message := "The write was refused and rolled back: " + strings.TrimSuffix(p.Message, ".") + ". Retry or discard its Entry."
	plain := t.isPlainRefusal()
	o := outcome{unknown: !plain, failure: &Failure{Code: CodeRejected, Message: message, Cause: p.stored()}}
	switch {
	case plain && t.overtook && !t.afterUnknown && !p.Partial && !p.Unseen && p.Status != 412:
		o.verdict = verdictOvertook
	case t.attemptsLeft:
		o.verdict = verdictAgain
	case plain && (!p.Partial || t.inBatch):
		o.verdict = verdictRefused
	default:
		o.verdict = verdictFailed
	}
	return o
}

// isPlainRefusal tells whether the server has surely not applied the request that it answered.
func (t try) isPlainRefusal() bool {
	p := t.problem
	aboutKey := containsAny(p.Excerpt, "idempoten")
	switch p.Status {
	case 409:
		return !aboutKey || !containsAny(p.Excerpt, reuseWording...)
	case 422: // also the answer to a used key with another body, as a migration makes
		return !aboutKey && !t.migrated
	}
	return p.Status/100 == 4
}

// stored returns the part of a Problem that is kept with an Entry.
func (p *Problem) stored() *Problem {
	return &Problem{Name: p.Name, Message: p.Message, Status: p.Status, Body: p.Body}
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
