package model

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Code says why a write or a call did not go through.
type Code string

// The codes of OutboxError that begin here.
const (
	CodeRejected    Code = "rejected"
	CodeDependency  Code = "dependency"
	CodeConflict    Code = "conflict"
	CodeDiscarded   Code = "discarded"
	CodeReset       Code = "reset"
	CodeClosed      Code = "closed"
	CodeVersion     Code = "version"
	CodeLost        Code = "lost"
	CodeQuota       Code = "quota"
	CodeStorage     Code = "storage"
	CodeInvalid     Code = "invalid"
	CodeLimit       Code = "limit"
	CodeUnsupported Code = "unsupported"
)

// A Failure is an error that can be stored.
type Failure struct {
	Code    Code
	Message string
	// Cause is what the handler or migrate threw.
	Cause *Problem
}

func (f *Failure) Error() string { return f.Message }

// A Problem is what a handler threw, or the failure that it returned.
type Problem struct {
	Name, Message string
	// Status is the HTTP status, or the one that a client's own code stands for. 0 if there is none.
	Status int
	// Kind, if set, says what the Problem means, whatever its Status.
	Kind       Kind
	RetryAfter time.Duration
	Body       wire.Value
	// Excerpt is the Link header and the start of the body, as text.
	Excerpt string
	// Partial says that another of the handler's requests was applied, or may have been.
	Partial bool
	// Unseen says that the handler may have made several requests, and none was seen. It is not run again unasked.
	Unseen bool
	// Withheld says that none of the handler's writes left the device, since it had no credentials for them.
	Withheld bool
	// Refused numbers the handler's requests that got a 4xx; see Refused in call.Request.
	Refused []int
}

// A Kind is what a Problem means for its write.
type Kind string

// The Kinds. The first two keep a write pending.
const (
	KindUnreachable  Kind = "unreachable"
	KindUnauthorized Kind = "unauthorized"
	KindRefused      Kind = "refused"
)

// NameUnreachable is the Name of a Problem that keeps its Entries pending.
const NameUnreachable = "OutboxUnreachable"

// Blocked says why nothing is being sent.
type Blocked uint8

// What can block the Outbox. The first three are stored, and keep their numbers.
const (
	NotBlocked Blocked = iota
	BlockedUnreachable
	BlockedUnauthorized
	BlockedOffline
	BlockedStorage
	BlockedOtherUser
)

func (b Blocked) String() string {
	return [...]string{"", "unreachable", "unauthorized", "offline", "storage", "other-user"}[b]
}

// CodeFailure reads or writes a Failure that may be nil. It is no [Code].
func CodeFailure(c *wire.Codec, failure **Failure) {
	if !c.Present(*failure != nil) {
		return
	}
	if c.Reading {
		*failure = &Failure{}
	}
	f := *failure
	c.String((*string)(&f.Code))
	c.String(&f.Message)
	if !c.Present(f.Cause != nil) {
		return
	}
	if c.Reading {
		f.Cause = &Problem{}
	}
	c.String(&f.Cause.Name)
	c.String(&f.Cause.Message)
	c.Int(&f.Cause.Status)
	c.Value(&f.Cause.Body)
}

// An Outcome is how a try of a Flight ended. Outcomes are stored, and keep their numbers.
type Outcome uint8

const (
	OutcomeDelivered Outcome = iota
	OutcomeHeld              // unreachable or unauthorized: not an attempt
	OutcomeAgain             // threw, with attempts left
	OutcomeFailed            // threw; the server may have applied it, or a part of it
	OutcomeRefused           // threw; the server has not applied it
	OutcomeOvertook          // refused while an earlier Flight was unsettled, so it goes again after that
	OutcomeUnsent            // taken back before its handler was called
	OutcomeHung              // its handler is still running, after a long time
	OutcomeConflict          // refused, perhaps because the row has changed; it stays until that is known
)
