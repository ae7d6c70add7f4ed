package outbox_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// A releasedLog was left by the simulation at commit ba40d1b, with the Entries that its tabs listed.
type releasedLog struct {
	Records []struct {
		outbox.Address
		Head   []byte
		Values []fake.Row
	}
	Entries []string
}

func readReleasedLogs(t *testing.T) (logs []releasedLog) {
	file, err := os.Open("testdata/format-1-logs.json.gz")
	wantEqual(t, "the error of opening", err, nil)
	defer file.Close()
	text, err := gzip.NewReader(file)
	wantEqual(t, "the error of unzipping", err, nil)
	wantEqual(t, "the error of decoding", json.NewDecoder(text).Decode(&logs), nil)
	return logs
}

func (l *releasedLog) records() (records []outbox.Record) {
	for _, stored := range l.Records {
		record := outbox.Record{Address: stored.Address, Head: stored.Head}
		for _, value := range stored.Values {
			record.Values = append(record.Values, value)
		}
		records = append(records, record)
	}
	return records
}

func (t *tab) listing() (lines []string) {
	for _, e := range t.Entries {
		lines = append(lines, fmt.Sprint(e.Order, " ", e.ID.String()[:8], " ", e.Key, " ", e.Failed))
	}
	slices.Sort(lines)
	return lines
}

// Most of these logs would add up to other Entries by today's rules of order and failure.
func TestALogOfFormat1AddsUpAsItDid(t *testing.T) {
	for n, log := range readReleasedLogs(t) {
		s := newScript(t)
		s.restore(log.records())
		for _, stage := range []string{"as it was stored", "after today's leader has written to it"} {
			tab := s.open(outbox.Config{Offline: true})
			tab.Watch(true)
			if got := tab.listing(); !slices.Equal(got, log.Entries) {
				t.Errorf("log %d, %s: got %q, want %q", n, stage, got, log.Entries)
			}
			s.Advance(5 * time.Second)
		}
	}
}
