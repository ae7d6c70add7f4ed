//go:build sabotage

// Package sabotage shows that the simulation can fail. It builds the Outbox with
// one safeguard taken out, through an overlay that leaves the sources as they are.
package sabotage

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestSimulationNotices(t *testing.T) {
	for _, sabotage := range []struct{ name, file, sound, broken, invariants string }{
		{
			"a new leader that forgets the seals", "ledger.go",
			"l.setFlying(head.flight, false)", "l.unseal(head.flight)",
			"applied once or reported",
		},
		{
			"commits of an older term that count", "ledger.go",
			"return h.term != 0 && h.term == l.term && h.writer == l.leader", "return h.term != 0",
			"one leader",
		},
		{
			"a discard that leaves no Receipt", "mend.go",
			"l.receipts[member.id] = member.failure", "",
			"no falsehood",
		},
		{
			"a child that does not wait for its parent", "order.go",
			"related(insertSlot(mention))", "_ = mention",
			"order",
		},
		{
			"temp-id inserts that go in parallel", "order.go",
			"inLane(numberedSlot(e.Writes[0].Collection))", "",
			"order",
		},
		{
			"an action that passes earlier writes", "order.go",
			"e.reach(e.InPayload, related)", "",
			"order",
		},
		{
			"a failing insert that is never passed", "settle.go",
			"l.markFailing(f)", "",
			"healthy writes go",
		},
		{
			"a hung handler that keeps its place", "reply.go",
			"d.hung++", "",
			"healthy writes go|the queue drains",
		},
		{
			"a store call that is waited for without end", "watchdog.go",
			"end(Tail{}, errNoAnswer)", "",
			"no waiter hangs|the queue drains|healthy writes go",
		},
		{
			"a refusal ahead of its turn that stands", "outcome.go",
			"o.verdict = verdictOvertook", "o.verdict = verdictRefused",
			"nothing is refused",
		},
	} {
		t.Run(sabotage.name, func(t *testing.T) {
			overlay := overlayWith(t, sabotage.file, sabotage.sound, sabotage.broken)
			test := "^TestSimulation$"
			if sabotage.invariants == "nothing is refused" {
				test = "^TestRelatedWrites"
			}
			output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "..", "-run", test, "-seeds=20000", "-failures=5").CombinedOutput()
			verdict := regexp.MustCompile(`seed \d+: (` + sabotage.invariants + `): .*`).Find(output)
			if err == nil || verdict == nil {
				t.Fatalf("want a seed that breaks %q, got:\n%s", sabotage.invariants, output)
			}
			t.Logf("%s", verdict)
		})
	}
}

// overlayWith returns a file for go's -overlay flag.
func overlayWith(t *testing.T, file, sound, broken string) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(filepath.Join("..", "..", "outbox", file))
	must(err)
	source, err := os.ReadFile(path)
	must(err)
	if n := strings.Count(string(source), sound); n != 1 {
		t.Fatalf("%s has %q %d times: point this sabotage at the code as it is now", file, sound, n)
	}
	replacement, overlay := filepath.Join(t.TempDir(), file), filepath.Join(t.TempDir(), "overlay.json")
	must(os.WriteFile(replacement, []byte(strings.Replace(string(source), sound, broken, 1)), 0o600))
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {path: replacement}})
	must(err)
	must(os.WriteFile(overlay, mapping, 0o600))
	return overlay
}
