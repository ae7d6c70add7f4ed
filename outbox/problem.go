package outbox

import (
	"slices"
	"strings"
	"time"
)

// A Problem is what a handler threw.
type Problem struct {
	Name, Message string
	// Code is the error's own code, such as axios's ERR_NETWORK.
	Code string
	// Status is the HTTP status, if the server answered.
	Status     int
	RetryAfter time.Duration
	Body       Value
	// Excerpt is the Link header and the start of the body, as text.
	Excerpt string
	// SentToPage says that the answer was a web page after a redirect. A sign-in
	// page's 404 or 405 is not the server's refusal.
	SentToPage bool
	Cause      *Problem
}

// NameUnreachable is the Name of a Problem that keeps its Entries pending.
const NameUnreachable = "OutboxUnreachable"

var (
	networkNames = []string{NameUnreachable, "TimeoutError", "AbortError", "NetworkError"}
	networkCodes = []string{"ERR_NETWORK", "ECONNABORTED", "ETIMEDOUT", "ERR_CANCELED", "ECONNREFUSED", "ECONNRESET", "ENOTFOUND"}
	// fetch's TypeErrors differ from a bug's only in their wording.
	networkWording = []string{
		"failed to fetch", "network error", // Chromium
		"networkerror", "error in input stream", "error in body stream", "content-length header of network response", // Firefox
		"load failed", "the network connection was lost", "the internet connection appears", "the request timed out", "cancelled", // Safari
		"fetch failed", "terminated", "network request failed", // Node, React Native
	}
	// What response.json() throws for a captive portal's page.
	portalWording = []string{"token '<'", "token <", "unexpected character at line 1 column 1", "did not match the expected pattern"}
	// A 409 that says that the first request with this key is still running.
	busyWording = []string{"outstanding", "in progress", "in_progress", "being processed", "still processing"}
	// A 409 that says that the key was used with another body, which waiting does not mend.
	reuseWording = []string{"different", "mismatch", "reuse", "already used"}
)

func containsAny(text string, parts []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (p *Problem) isNetwork() bool {
	message := strings.ToLower(p.Message)
	return slices.Contains(networkNames, p.Name) || slices.Contains(networkCodes, p.Code) ||
		p.Name == "TypeError" && slices.ContainsFunc(networkWording, func(start string) bool { return strings.HasPrefix(message, start) }) ||
		p.Name == "SyntaxError" && containsAny(message, portalWording)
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

func diagnose(problem *Problem) (d diagnosis) {
	for p := problem; p != nil; p = p.Cause {
		d.retryAfter = max(d.retryAfter, p.RetryAfter)
		switch {
		case d.answer != nil:
		case p.Status == 401:
			d.blocked = BlockedUnauthorized
		case p.SentToPage || p.isBusy() || p.isNetwork():
			d.blocked = BlockedUnreachable
		}
		if p.Status > 0 && d.answer == nil {
			d.answer = p
		}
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
