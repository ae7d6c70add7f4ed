package outbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/internal/sim/fake"
	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func migrateNothing([]outbox.Migration) {}

// liveALife makes tabs store and say a bit of everything, and returns the log
// as it was before its compaction and after it, and their messages.
func liveALife(f *testing.F) (logs [2][]outbox.Record, messages [][]byte) {
	s := newScript(f)
	temp, batched := outbox.RowID{Collection: todos, Key: fake.Key("temp_1")}, outbox.RowID{Collection: "batched", Key: "1"}
	s.backend = func(request outbox.Request) (reply outbox.Reply) {
		switch flight := request.Flights[0]; {
		case flight.RowID == temp:
			reply.Results = []outbox.Result{{StoredRow: outbox.StoredRow{Key: "7", Row: flight.Value, Version: "1"}}}
		case flight.RowID == todoID(2):
			reply.Problem = refused
		case flight.RowID == todoID(3) || request.Batch:
			reply.Problem = unreachable
		}
		return reply
	}
	leader, follower := s.open(outbox.Config{Offline: true}), s.prepare(outbox.Config{})
	leader.OnRing = func(message []byte) { messages = append(messages, message) }
	follower.OnRing = leader.OnRing
	follower.Start()
	follower.Watch(true)
	follower.Handle(outbox.Handler{Collection: batched.Collection, BatchSize: 5})
	follower.Ingest(outbox.Report{Source: todos, Kind: outbox.Pushed, Cursors: []outbox.Cursor{{Key: "after", Value: fake.Row{}}}})
	follower.ingestList(1, 2)
	follower.write(fold.Insert, temp)
	follower.submit(outbox.Draft{Action: "share", Payload: fake.Row{"todo": temp.Key}, Mentions: []outbox.Mention{outbox.MentionOf(temp.Key)}})
	for _, op := range []fold.Op{fold.Insert, fold.Update, fold.Delete} {
		follower.write(op, todoID(4))
		follower.write(fold.Update, todoID(3))
		follower.write(fold.Update, todoID(2))
	}
	follower.write(fold.Insert, batched)
	s.Advance(100 * time.Millisecond)
	leader.SetOnline(true)
	s.Advance(1500 * time.Millisecond)
	for _, entry := range follower.entriesInOrder() {
		follower.Retry(follower.Ticket(), entry.ID)
	}
	s.Advance(100 * time.Millisecond)
	follower.Discard(follower.Ticket(), follower.entriesInOrder()[0].ID)
	follower.Flush(follower.Ticket())
	s.Advance(1500 * time.Millisecond)
	s.open(outbox.Config{Version: 2, Migrate: migrateNothing, Offline: true}).ingestList(1, 2)
	s.Advance(100 * time.Millisecond)
	logs[0] = s.stored().Records
	s.Advance(time.Minute)
	logs[1] = s.stored().Records
	wantEqual(f, "the pages that the logs start with", [2]int{logs[0][0].Page, logs[1][0].Page}, [2]int{0, 1})
	return logs, messages
}

func (t *tab) entriesInOrder() (entries []outbox.EntryView) {
	for _, entry := range t.Entries {
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b outbox.EntryView) int { return int(a.Order) - int(b.Order) })
	return entries
}

// FuzzStoredRecords replaces one record of a real log. Whatever it holds, a tab
// must open, get through all that it lists, and deliver a new write.
func FuzzStoredRecords(f *testing.F) {
	logs, _ := liveALife(f)
	for which, log := range logs {
		for at, record := range log {
			f.Add(which == 1, uint8(at), record.Head, uint8(len(record.Values)))
		}
	}
	f.Fuzz(func(t *testing.T, compacted bool, at uint8, head []byte, values uint8) {
		log := slices.Clone(logs[0])
		if compacted {
			log = slices.Clone(logs[1])
		}
		replaced := &log[int(at)%len(log)]
		replaced.Head, replaced.Values = head, slices.Repeat([]outbox.Value{fake.Row{}}, int(values))
		s := newScript(t)
		s.restore(log)

		tab := s.open(outbox.Config{Version: 2, Migrate: migrateNothing})
		tab.Watch(true)
		s.Advance(time.Second)
		if tab.Fatal != nil {
			wantEqual(t, "the fatal code", tab.Fatal.Code, outbox.CodeVersion)
			return
		}
		for _, entry := range tab.entriesInOrder() {
			tab.Retry(tab.Ticket(), entry.ID)
		}
		s.Advance(time.Second)
		for _, entry := range tab.entriesInOrder() {
			tab.Discard(tab.Ticket(), entry.ID)
		}
		tab.wantEnd(tab.insert(1234567, 1), delivered, time.Minute)
		s.Advance(5 * time.Second)

		reloaded := s.open(outbox.Config{Version: 2, Migrate: migrateNothing})
		wantEqual(t, "the counts after a reload", countsOf(reloaded.Status), countsOf(tab.Status))
	})
}

func countsOf(s outbox.Status) [3]int { return [3]int{s.Pending, s.InFlight, s.Failed} }

// restore fills the store with a log, at the same Addresses.
func (s *script) restore(log []outbox.Record) {
	store, life := s.Stores.Open(""), s.stored().Life
	pages := 0
	for pages < len(log) && log[pages].Page > 0 {
		pages++
	}
	last := uint64(0)
	skipTo := func(seq uint64) {
		for ; last < seq; last++ {
			_, _ = store.Append(life, last, outbox.Record{})
			_ = store.Drop(life, []outbox.Address{{Seq: last + 1}})
		}
	}
	if pages > 0 {
		skipTo(log[0].Seq)
		wantEqual(s, "the store's error", store.Compact(life, log[0].Seq, log[:pages]), nil)
	}
	for _, record := range log[pages:] {
		if record.Page > 0 {
			s.Fatal("the log has a second snapshot")
		}
		skipTo(record.Seq - 1)
		_, err := store.Append(life, last, record)
		wantEqual(s, "the store's error", err, nil)
		last++
	}
}

// FuzzDoorbellMessages wants a message, which is only a hint, never to cost or repeat a write.
func FuzzDoorbellMessages(f *testing.F) {
	_, messages := liveALife(f)
	for _, message := range slices.CompactFunc(messages, slices.Equal) {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		s := newScript(t)
		leader, follower := s.openTwo()
		leader.submit(outbox.Draft{Action: "share"}) // gives the leader a reason to step aside
		write := follower.insert(1, 1)
		for range 3 {
			s.Broadcast(nil, message)
			s.Advance(roundTrip / 2)
		}
		follower.wantEnd(write, delivered, 10*time.Second)
		for _, request := range s.sent {
			wantEqual(t, "the request's id", request.ID, s.sent[0].ID)
		}
	})
}
