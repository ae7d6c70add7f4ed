package devices

import (
	"maps"
	"strconv"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

var (
	stale       = &outbox.Problem{Name: "HTTPError", Message: "The row has changed", Status: 412}
	taken       = &outbox.Problem{Name: "HTTPError", Message: "The row exists", Status: 409}
	missing     = &outbox.Problem{Name: "HTTPError", Message: "No such row", Status: 404}
	invalid     = &outbox.Problem{Name: "HTTPError", Message: "Not valid", Status: 400}
	unreachable = &outbox.Problem{Name: "TypeError", Message: "Failed to fetch", Kind: outbox.KindUnreachable}
)

// A server keeps each version of each row, and replays its answer to a key that it has seen.
type server struct {
	*world
	history map[string][]fake.Row // nil where the row was gone
	answers map[outbox.ID]answered
	applied map[string]bool // the values that updates have brought
}

type answered struct {
	flights []outbox.FlightView
	reply   outbox.Reply
}

func (s *server) row(key string) fake.Row { return s.history[key][len(s.history[key])-1] }

func (s *server) receive(from *device, request outbox.Request) outbox.Reply {
	if first, seen := s.answers[request.ID]; seen {
		s.wantSameBody(first.flights, request.Flights)
		return first.reply
	}
	reply := s.answer(from, request)
	s.answers[request.ID] = answered{request.Flights, reply}
	return reply
}

func (s *server) wantSameBody(first, again []outbox.FlightView) {
	same := len(first) == len(again)
	for i := 0; same && i < len(first); i++ {
		same = first[i].Op == again[i].Op && maps.Equal(fake.RowOf(first[i].Value), fake.RowOf(again[i].Value)) &&
			maps.Equal(fake.RowOf(first[i].Original), fake.RowOf(again[i].Original))
	}
	if !same {
		s.violate("a key came again with another body: %v, then %v", first, again)
	}
}

func (s *server) answer(from *device, request outbox.Request) (reply outbox.Reply) {
	for _, f := range request.Flights {
		if problem := s.refusal(f); problem != nil && (!request.Batch || s.atomicBatches) {
			return outbox.Reply{Problem: problem}
		}
	}
	for _, f := range request.Flights {
		result := outbox.Result{Problem: s.refusal(f)}
		if result.Problem == nil {
			result.StoredRow = s.apply(from, f)
		}
		reply.Results = append(reply.Results, result)
	}
	return reply
}

func (s *server) refusal(f outbox.FlightView) *outbox.Problem {
	row := s.row(f.Key)
	switch {
	case fake.RowOf(f.Value)["invalid"] == "yes":
		return invalid
	case f.Op == fold.Insert && row != nil:
		return taken
	case f.Op == fold.Update && row == nil:
		return missing
	case row != nil && s.checksVersions && fake.RowOf(f.Original)["version"] != row["version"]:
		s.counts["refused as stale"]++
		return stale
	}
	return nil
}

func (s *server) apply(from *device, f outbox.FlightView) outbox.StoredRow {
	before := s.row(f.Key)
	var after fake.Row
	if f.Op != fold.Delete {
		after = before.With(fake.RowOf(f.Value))
		after["version"] = strconv.Itoa(len(s.history[f.Key]))
	}
	s.logf("server: %s of %s by %s makes %v", f.Op, f.Key, from.name, after)
	s.wantOnce(f)
	for _, field := range fields {
		if before == nil {
			from.chose[after[field]] = true // a row that it brings back is its own write
		} else if before[field] != after[field] {
			s.wantKnowingly(from, before[field], after[field])
		}
	}
	s.history[f.Key] = append(s.history[f.Key], after)
	from.known[f.Key] = len(s.history[f.Key]) - 1
	if after == nil {
		return outbox.StoredRow{}
	}
	return outbox.StoredRow{Key: f.Key, Row: after}
}

// wantOnce leaves out keepFailed, under which an edit's value also goes with the write that it corrects.
func (s *server) wantOnce(f outbox.FlightView) {
	if f.Op != fold.Update || s.keepFailed {
		return
	}
	for _, field := range fields {
		value, isSet := fake.RowOf(f.Value)[field]
		if isSet && s.applied[value] {
			s.violate("%s was applied twice", value)
		}
		s.applied[value] = true
	}
}

// wantKnowingly is the promise. A delete has no new value, and goes by the latest that its device made.
func (s *server) wantKnowingly(by *device, lost, replacement string) {
	madeAt, isValue := by.wrote[replacement]
	if !isValue {
		madeAt = by.deletedAt
	}
	seenAt, seen := by.saw[lost]
	if _, isOwn := by.wrote[lost]; !isOwn && !by.chose[lost] && (!seen || seenAt > madeAt) {
		s.violate("%s replaced %s, which it had not seen, with %q", by.name, lost, replacement)
	}
}
