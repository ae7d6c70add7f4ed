package outbox

// An Update is all that a Tab has to tell after one step. Act on the fields in
// the order given, and nothing on screen is ever out of step.
type Update struct {
	// Aborted are the Requests that were interrupted. Their replies are ignored.
	Aborted []uint64
	// Requests are to be sent, each answered with [Tab.Land].
	Requests []Request
	// Checks are to be made, each answered with [Tab.Checked].
	Checks []Check
	// Position is how far the Tab has read; see [Report].
	Position uint64
	Aliases  []Alias
	// Wiped says that the store has been reset, by any tab.
	Wiped bool
	// Stopped are the sources that must stop and forget what they hold.
	Stopped     []string
	Collections []CollectionUpdate
	Entries     []EntryView
	// Removed are the Entries that have left the list.
	Removed []ID
	// Listed is set once Entries has caught up after [Tab.Watch].
	Listed bool
	Status *Status
	// Persist asks for storage that is not evicted.
	Persist bool
	// Saved are the submissions that are now in the store.
	Saved []Ticket
	Done  []Done
	// Fatal says that the Tab could not start, or cannot go on.
	Fatal *Failure
	Notices
}

// Status counts stored Entries.
type Status struct {
	Ready, Leader             bool
	Blocked                   Blocked
	Pending, InFlight, Failed int
}

func (u *Update) empty() bool {
	return len(u.Aborted)+len(u.Requests)+len(u.Checks)+len(u.Aliases)+len(u.Stopped)+len(u.Collections)+len(u.Entries)+
		len(u.Removed)+len(u.Saved)+len(u.Done) == 0 && !u.Wiped && !u.Listed && !u.Persist && u.Status == nil && u.Fatal == nil &&
		u.isEmpty()
}
