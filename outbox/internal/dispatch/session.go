package dispatch

// unauthorized follows a request's 401.
func (d *Drainer) unauthorized(request uint64) {
	if !d.Renews {
		return
	}
	renew, tryNow := d.renewal.Unauthorized(request)
	d.out.Unauthorized = d.out.Unauthorized || renew
	if tryNow {
		d.tryNow()
	}
}

// Renewed follows the app's answer to [Output.Unauthorized].
func (s *Dispatcher) Renewed(renewed bool) {
	s.renewal.Ended(s.requests, renewed)
	if renewed && s.Drainer != nil {
		s.Drainer.tryNow()
	}
}

// tryNow sends one request, and the rest follow if that gets through.
func (d *Drainer) tryNow() {
	d.breaker.ProbeNow()
	d.Gate.Hurry()
	for _, b := range d.sortedBackOffs() {
		if b.unauthorized {
			d.endBackOff(b)
		}
	}
}
