package breaker

// A Renewal says when to ask the app for a new session: once for all the requests that met a 401.
// Requests are known by their numbers, which only grow.
type Renewal struct {
	running bool
	endedAt uint64 // the latest request when the last renewal ended
	untried bool   // no request since then has been answered
}

// Unauthorized follows a request's 401. It says to renew the session, or to try again because that has been done since.
func (r *Renewal) Unauthorized(request uint64) (renew, tryNow bool) {
	switch {
	case r.running:
	case request <= r.endedAt:
		return false, true
	case r.untried:
		r.untried = false // it did not help, so the next one waits for a probe's turn
	default:
		r.running = true
		return true, false
	}
	return false, false
}

// Ended follows the app's answer. latest is the number of the latest request.
func (r *Renewal) Ended(latest uint64, renewed bool) {
	r.running = false
	if renewed {
		r.endedAt, r.untried = latest, true
	}
}

// Succeeded follows a request that got through.
func (r *Renewal) Succeeded() { r.untried = false }
