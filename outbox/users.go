package outbox

// noteUsers follows each read, before its records are applied. It reports
// whether a source may have fetched as another user since the one before.
func (t *Tab) noteUsers(tail *Tail) (mixedUp bool) {
	r := &t.reading
	displaced := tail.OtherUser && !r.otherUser
	firstOther := tail.HadOtherUser && !r.hadOtherUser
	r.otherUser, r.hadOtherUser = tail.OtherUser, r.hadOtherUser || firstOther
	t.writer.wipeDue = t.writer.wipeDue && r.hadOtherUser
	if firstOther && t.config.Guest && t.publisher.out.Fatal == nil {
		t.keepRowsInMemory()
		return true
	}
	return displaced
}

// keepRowsInMemory is for a guest, once the name has had a user. A page often starts as the guest
// while its cookies are still those of whoever signed in last, so the guest's rows may be anyone's.
func (t *Tab) keepRowsInMemory() {
	t.writer.wipeDue = t.journal.HoldsCache() || t.replica.Size() > 0 || t.phase.opened
	t.replica.KeepInMemory()
	t.dropUnstoredRows()
}

// wipeRows rewrites the log with nothing but the guest's unsent writes.
func (t *Tab) wipeRows() {
	t.writer.wipeDue = false
	if t.journal.Position > 0 {
		t.compactWithoutRows()
	}
}
