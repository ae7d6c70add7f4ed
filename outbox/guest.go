package outbox

// A page often starts as the guest while its cookies are still those of whoever signed in last,
// so the guest's rows may be anyone's. Once a name has had a user, they stay in memory only.

// noteOtherUsers follows each read of the store, before its records are applied.
func (t *Tab) noteOtherUsers(tail *Tail) {
	if !tail.HadOtherUser || t.hadOtherUser {
		return
	}
	t.hadOtherUser = true
	if !t.config.Guest {
		return
	}
	t.wipeDue = len(t.upkeep.cached)+t.replica.size() > 0 || t.opened
	t.words = wordQueue{}
	if t.opened {
		t.stopSources()
	} else {
		t.replica.clear()
	}
}

// rowsStayInMemory tells whether the Replica is neither stored nor read from the store.
func (t *Tab) rowsStayInMemory() bool { return t.config.Guest && t.hadOtherUser }

// wipeRows rewrites the log with nothing but the guest's unsent writes.
func (t *Tab) wipeRows() {
	t.wipeDue = false
	if t.position > 0 {
		t.compact(false)
	}
}

// wipeGuest has a signed-in Tab wipe the guest's stored rows, once, through a Tab that does nothing else.
func (t *Tab) wipeGuest() {
	if t.env.GuestStore == nil || !t.hadOtherUser || !t.view.status.Ready {
		return
	}
	guest := New(Config{Guest: true, Version: t.config.Version}, Env{
		Store: t.env.GuestStore, Values: t.env.Values, Publish: func(Update) {},
		Clock: t.env.Clock, NewID: t.env.NewID, Go: t.env.Go,
	})
	t.env.GuestStore = nil
	guest.wipeDue = true
	guest.Close(0) // it neither claims the store nor leads
	guest.Start()
}
