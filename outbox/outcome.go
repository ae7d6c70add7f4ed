package outbox

import (
	"slices"
	"strings"
	"time"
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

var (
	// A 409 that says that the first request with this key is still running.
	busyWording = []string{"outstanding", "in progress", "in_progress", "being processed", "still processing"}
	// A 409 that says that the key was used with another body, which waiting does not mend.
	reuseWording = []string{"different", "mismatch", "reuse", "already used"}
)

func containsAny(text string, parts []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (p *Problem) isBusy() bool {
	switch p.Status {
	case 408, 425, 429:
		return true
	case 409:
		return p.RetryAfter > 0 || speaksOfRunningRequest(p.Excerpt)
	case 413:
		return p.RetryAfter > 0
	}
	return p.Status >= 500
}

// speaksOfRunningRequest tells a busy key from a conflict such as "the order is in progress".
func speaksOfRunningRequest(text string) bool {
	about := func(word string) bool { return containsAny(text, []string{word}) }
	if containsAny(text, busyWording) {
		return about("request") || about("idempoten") || about("key")
	}
	return about("idempoten") && !containsAny(text, reuseWording)
}

// A diagnosis is what a Problem and its causes add up to.
type diagnosis struct {
	blocked    Blocked  // set if the write is to stay pending
	answer     *Problem // the outermost that has a Status
	retryAfter time.Duration
}

func diagnose(p *Problem) (d diagnosis) {
	if p == nil {
		return d
	}
	d.retryAfter = p.RetryAfter
	switch {
	case p.Kind == KindRefused:
	case p.Kind == KindUnauthorized || p.Kind == "" && p.Status == 401:
		d.blocked = BlockedUnauthorized
	case p.Kind == KindUnreachable || p.Name == NameUnreachable || p.isBusy():
		d.blocked = BlockedUnreachable
	}
	if p.Status > 0 {
		d.answer = p
	}
	return d
}

// plainRefusal tells whether the server has surely not applied the Flight.
func (d diagnosis) plainRefusal(f *flight) bool {
	if d.answer == nil || d.answer.Status/100 != 4 {
		return false
	}
	// 422 is also the answer to a used key with another body, as a migration makes.
	return d.answer.Status != 422 || !f.migrated && !containsAny(d.answer.Excerpt, []string{"idempoten"})
}

func (d diagnosis) failure(problem *Problem) *Failure {
	cause := &Problem{Name: problem.Name, Message: problem.Message, Body: problem.Body}
	if d.answer != nil {
		cause.Status, cause.Body = d.answer.Status, d.answer.Body
	}
	return &Failure{CodeRejected, "The write was refused and rolled back: " + strings.TrimSuffix(problem.Message, ".") + ". Retry or discard its Entry.", cause}
}
