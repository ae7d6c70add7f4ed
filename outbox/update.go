package outbox

import (
	"time"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A Ticket is chosen by the caller of a [Tab], and comes back in an [Update].
type Ticket uint64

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
	// Stopped are the collections whose sources must stop and forget what they hold.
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
}

// Done ends a call that took a Ticket.
type Done struct {
	Ticket  Ticket
	Failure *Failure
	// Dropped is, for [Tab.Reset], the number of unsent writes.
	Dropped int
}

// A CollectionUpdate is the news for one attached collection.
type CollectionUpdate struct {
	Collection string
	// Rows have changed on screen.
	Rows []ShownRow
	// Start starts the source. With Cursors comes Seed, the rows that they go with.
	Start   bool
	Cursors []Cursor
	Seed    []ShownRow
	// Landed are confirmed rows that the source has not seen.
	Landed []ShownRow
	// Refetch asks the source to fetch again.
	Refetch bool
	// Ready says that there is something true to show, or nothing to wait for.
	Ready bool
}

// A ShownRow is the confirmed row with its unsent writes applied. No Row removes it.
type ShownRow struct {
	Key     string
	Row     Value
	Pending bool
}

// A Request is one call of a handler.
type Request struct {
	// Number names this try of it.
	Number uint64
	// ID is the idempotency key.
	ID      ID
	Attempt int
	Batch   bool
	// Flights holds one Flight, unless Batch is set.
	Flights []FlightView
	// Refused gathers [Problem.Refused] from the tries that were partly applied. A server
	// replays a refusal, so such a request needs a new key for each time that it is listed.
	Refused []int
}

// A Check asks what the server has of a row, by a read that begins now.
type Check struct {
	Number uint64
	RowID
	// Row is what an insert wrote, or what a delete removed.
	Row Value
}

// A Finding answers a Check.
type Finding string

// The Findings.
const (
	FoundUnknown   Finding = "unknown"
	FoundGone      Finding = "gone"
	FoundSame      Finding = "same" // the server's row has every field of the Check's
	FoundDifferent Finding = "different"
)

// A FlightView is a Flight, folded.
type FlightView struct {
	ID ID
	RowID
	Action string
	Op     fold.Op
	// Value is the row, the changes or the action's payload.
	Value    Value
	Original Value
	Metadata Value
	// Rows are those that an action changes.
	Rows []RowID
}

// A Reply is how a handler ended: it threw a Problem, or it returned.
type Reply struct {
	Problem *Problem
	// Results is empty, or has one for each Flight.
	Results []Result
}

// A Result is what a handler returned for one Flight: nothing, a row or a Problem.
type Result struct {
	StoredRow
	Problem *Problem
}

// An EntryView describes an Entry for a list.
type EntryView struct {
	ID ID
	RowID
	Action           string
	Op               fold.Op
	Value            Value
	Original         Value
	Lane             uint64
	Order            uint64
	InFlight, Failed bool
	// Attempts counts refusals, and Tries requests.
	Attempts, Tries int
	// Failure is the last one, of a pending Entry too.
	Failure *Failure
	// Group is the same for all Entries that failed as one.
	Group ID
	// These three are for an Entry that waits.
	Reason     Reason
	WaitingFor []ID
	NextTryAt  time.Time
	CreatedAt  time.Time
}

// Blocked says why nothing is being sent.
type Blocked uint8

// The first three are stored, and keep their numbers.
const (
	NotBlocked Blocked = iota
	BlockedUnreachable
	BlockedUnauthorized
	BlockedOffline
	BlockedStorage
	BlockedOtherUser
)

func (b Blocked) String() string {
	return [...]string{"", "unreachable", "unauthorized", "offline", "storage", "other-user"}[b]
}

// Status counts stored Entries.
type Status struct {
	Ready, Leader             bool
	Blocked                   Blocked
	Pending, InFlight, Failed int
}

// A Handler says what this tab can send for a collection, or for an action.
type Handler struct {
	Collection, Action     string
	Insert, Update, Delete bool
	// BatchSize, if set, sends any write of the collection in batches.
	BatchSize int
	// Checks says that the collection's [Update.Checks] are answered.
	Checks bool
}

func (u *Update) empty() bool {
	return len(u.Aborted)+len(u.Requests)+len(u.Checks)+len(u.Aliases)+len(u.Stopped)+len(u.Collections)+len(u.Entries)+
		len(u.Removed)+len(u.Saved)+len(u.Done) == 0 && !u.Wiped && !u.Listed && !u.Persist && u.Status == nil && u.Fatal == nil
}
