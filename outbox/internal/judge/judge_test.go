package judge_test

import (
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

func TestDecide(t *testing.T) {
	type (
		try     = judge.Try
		want    = judge.Judgement
		problem = model.Problem
	)
	status := func(code int) *problem { return &problem{Status: code} }
	var (
		delivered  = want{Outcome: model.OutcomeDelivered}
		check      = want{NeedsCheck: true}
		refused    = want{Outcome: model.OutcomeRefused}
		failed     = want{Outcome: model.OutcomeFailed, Unknown: true}
		turnedAway = want{Outcome: model.OutcomeHeld, Blocked: model.BlockedUnreachable}
		unanswered = want{Outcome: model.OutcomeHeld, Blocked: model.BlockedUnreachable, Unknown: true}
		ownTrouble = want{Outcome: model.OutcomeHeld, Blocked: model.BlockedUnreachable, Unknown: true, OwnTrouble: true}
	)
	deleted := func(finding judge.Finding) try {
		return try{Problem: status(404), Op: fold.Delete, CanCheck: true, Finding: finding}
	}
	insertedAgain := func(finding judge.Finding, blindChecks int) try {
		return try{Problem: status(409), Op: fold.Insert, AfterUnknown: true, CanCheck: true, Finding: finding, BlindChecks: blindChecks}
	}
	for _, c := range []struct {
		name string
		try  try
		want want
	}{
		{"no Problem", try{}, delivered},
		{"400", try{Problem: status(400)}, refused},
		{"400 with attempts left", try{Problem: status(400), AttemptsLeft: true}, want{Outcome: model.OutcomeAgain}},
		{"400 after another request was applied", try{Problem: &problem{Status: 400, Partial: true}}, want{Outcome: model.OutcomeFailed, Partial: true}},
		{"400 after a try that was partly applied", try{Problem: &problem{Status: 400}, AfterPartial: true}, want{Outcome: model.OutcomeFailed, Partial: true}},
		{"401", try{Problem: status(401)}, want{Outcome: model.OutcomeHeld, Blocked: model.BlockedUnauthorized}},
		{"429", try{Problem: status(429)}, turnedAway},
		{"no credentials to send it with", try{Problem: &problem{Kind: model.KindUnreachable, Withheld: true}}, turnedAway},
		{"503", try{Problem: status(503)}, unanswered},
		{"500", try{Problem: status(500)}, ownTrouble},
		{"500 that may be the whole server's", try{Problem: status(500), WantsSignOfLife: true, CanCheck: true}, check},
		{"500 that the app calls a refusal", try{Problem: &problem{Status: 500, Kind: model.KindRefused}}, failed},
		{"a throw", try{Problem: status(0)}, failed},
		{"a throw while offline", try{Problem: status(0), Offline: true}, unanswered},
		{"400 while offline", try{Problem: status(400), Offline: true}, turnedAway},
		{"400 while doubtfully offline", try{Problem: status(400), Offline: true, DoubtsOffline: true}, refused},
		{"409 for a busy key", try{Problem: &problem{Status: 409, Excerpt: "This key is in progress"}}, unanswered},
		{"409 for a busy order", try{Problem: &problem{Status: 409, Excerpt: "The order is in progress"}}, refused},
		{"422 after a migration", try{Problem: status(422), Migrated: true}, failed},
		{"400 ahead of its turn", try{Problem: status(400), Overtook: true}, want{Outcome: model.OutcomeOvertook}},
		{"412 ahead of its turn", try{Problem: status(412), Overtook: true}, refused},
		{"400 ahead of its turn, after a lost reply", try{Problem: status(400), Overtook: true, AfterUnknown: true}, refused},
		{"a delete's 404", deleted(""), check},
		{"a delete's 404, and the row is gone", deleted(judge.FoundGone), delivered},
		{"a delete's 404, and no read works", deleted(judge.FoundUnknown), turnedAway},
		{"a delete's 404 that cannot be checked", try{Problem: status(404), Op: fold.Delete}, refused},
		{"an insert's 409 after a lost reply", insertedAgain("", 0), check},
		{"that, and the row is its own", insertedAgain(judge.FoundSame, 0), delivered},
		{"that, and the row is another", insertedAgain(judge.FoundDifferent, 0), refused},
		{"that, and a fourth read fails", insertedAgain(judge.FoundUnknown, 3), turnedAway},
		{"that, and a fifth read fails", insertedAgain(judge.FoundUnknown, 4), refused},
	} {
		got := judge.Decide(c.try)
		if (got.Failure == nil) != (c.want == delivered || c.want == check) {
			t.Errorf("%s: got Failure %v", c.name, got.Failure)
		}
		got.Failure = nil
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
