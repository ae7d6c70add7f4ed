package outbox

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/call"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/election"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/journal"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/judge"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/listing"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/mend"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/preview"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/source"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/timer"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/upload"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/waiters"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Each of these is defined, and its fields are described, in the part that owns it.

// What is written.
type (
	// An ID names an Entry, a Flight or a Tab.
	ID = wire.ID
	// A Value is a row, a set of changes or a payload. Nil means none.
	Value = wire.Value
	// Values does the few things that need to look inside a Value.
	Values = model.Values
	// Fields looks at the top-level fields of rows.
	Fields = model.Fields
	// Files is Values that can hold files.
	Files = model.Files
	// A RowID names a row. Its key is JSON text.
	RowID = model.RowID
	// A Write changes one row.
	Write = model.Write
	// A Draft is an Entry before it is stored.
	Draft = model.Draft
	// A Mention is the hash of a key that a Draft may refer to.
	Mention = model.Mention
	// An Alias says which key the server gave in place of a temp id.
	Alias = model.Alias
	// A Transaction holds the arguments of one [Tab.Submit].
	Transaction = waiters.Transaction
	// A Ticket is chosen by a caller, and comes back in an [Update].
	Ticket = waiters.Ticket
	// A Migration is an Entry of an earlier data version. [Config.Migrate] replaces
	// the Values and Mentions in Draft, or sets Problem or Dropped.
	Migration = mend.Migration
	// Done ends a call that took a Ticket.
	Done = waiters.Done
)

// MentionOf hashes a key's JSON text.
func MentionOf(key string) Mention { return model.MentionOf(key) }

// EntryLimit is how many unsent Entries a user's store takes.
const EntryLimit = waiters.EntryLimit

// What is sent, and how it ends.
type (
	// A Handler says what a tab can send.
	Handler = call.Handler
	// A Request is one call of a handler.
	Request = call.Request
	// A FlightView is a Flight, folded.
	FlightView = call.FlightView
	// Progress is how many bytes of an upload have left.
	Progress = upload.Progress
	// A Reply is how a handler ended.
	Reply = call.Reply
	// A Result is what a handler returned for one Flight.
	Result = call.Result
	// A Check asks what the server has of a row.
	Check = call.Check
	// A Finding answers a Check.
	Finding = judge.Finding
	// A Problem is what a handler threw, or the failure that it returned.
	Problem = model.Problem
	// A Kind is what a Problem means for its write.
	Kind = model.Kind
	// A Failure is what a caller is told when a write or a call did not go through.
	Failure = model.Failure
	// A Code is the kind of a Failure.
	Code = model.Code
)

// What a Check can find.
const (
	FoundUnknown   = judge.FoundUnknown
	FoundGone      = judge.FoundGone
	FoundSame      = judge.FoundSame
	FoundDifferent = judge.FoundDifferent
)

// What a Problem can mean. All but KindRefused keep a write pending.
const (
	KindUnreachable  = model.KindUnreachable
	KindUnauthorized = model.KindUnauthorized
	KindRefused      = model.KindRefused
	NameUnreachable  = model.NameUnreachable
)

// The Codes. docs/troubleshooting.md gives the cause of each.
const (
	CodeRejected    = model.CodeRejected
	CodeDependency  = model.CodeDependency
	CodeConflict    = model.CodeConflict
	CodeDiscarded   = model.CodeDiscarded
	CodeReset       = model.CodeReset
	CodeClosed      = model.CodeClosed
	CodeVersion     = model.CodeVersion
	CodeLost        = model.CodeLost
	CodeQuota       = model.CodeQuota
	CodeStorage     = model.CodeStorage
	CodeInvalid     = model.CodeInvalid
	CodeLimit       = model.CodeLimit
	CodeUnsupported = model.CodeUnsupported
)

// What is shown.
type (
	// A Source is where a collection's rows come from.
	Source = source.Source
	// A Report is one commit of a source.
	Report = source.Report
	// A ReportKind says what a Report is evidence of.
	ReportKind = source.ReportKind
	// A SourceFailure says that a source could not read.
	SourceFailure = source.Failure
	// A Cursor is a piece of a source's sync metadata.
	Cursor = source.Cursor
	// A StoredRow is a row as the server has it.
	StoredRow = model.StoredRow
	// A ShownRow is a confirmed row with its unsent writes applied.
	ShownRow = source.ShownRow
	// A CollectionUpdate is the news for one attached source.
	CollectionUpdate = source.Update
	// An EntryView describes an Entry for a list.
	EntryView = listing.EntryView
	// A Reason says why a pending Entry waits.
	Reason = listing.Reason
	// Previews tell a page that has no wasm yet what the stored rows show.
	Previews = preview.Set
	// Blocked says why nothing is being sent.
	Blocked = model.Blocked
)

// The ReportKinds.
const (
	Pushed   = source.Pushed
	Written  = source.Written
	Fetched  = source.Fetched
	CaughtUp = source.CaughtUp
	Listed   = source.Listed
	Cached   = source.Cached
	Unloaded = source.Unloaded
	Emptied  = source.Emptied
)

// The Reasons that concern one Entry. Each Blocked is one too, by its name.
const (
	ReasonNoHandler = listing.ReasonNoHandler
	ReasonVersion   = listing.ReasonVersion
	ReasonOrder     = listing.ReasonOrder
	ReasonBackOff   = listing.ReasonBackOff
	ReasonQueued    = listing.ReasonQueued
)

// What can block the Outbox.
const (
	NotBlocked          = model.NotBlocked
	BlockedUnreachable  = model.BlockedUnreachable
	BlockedUnauthorized = model.BlockedUnauthorized
	BlockedOffline      = model.BlockedOffline
	BlockedStorage      = model.BlockedStorage
	BlockedOtherUser    = model.BlockedOtherUser
)

// What a Tab runs on.
type (
	// A Store is one user's log, shared by all of that user's tabs.
	Store = journal.Store
	// A Tail is the end of the log.
	Tail = journal.Tail
	// A Life tells one filling of a store from the next.
	Life = journal.Life
	// A Record is a group of operations, packed.
	Record = wire.Record
	// A Part is stored beside the log.
	Part = wire.Part
	// An Address is a Record's place in the log.
	Address = wire.Address
	// A Lock is held by at most one of a user's tabs.
	Lock = election.Lock
	// A Doorbell carries hints between the tabs of one name.
	Doorbell = election.Doorbell
	// A Clock tells the time and calls back later.
	Clock = timer.Clock
)

// Format is the version of the stored format.
const Format = wire.Format

// The errors by which a Store says what became of a call.
var (
	ErrStale        = journal.ErrStale
	ErrDisconnected = journal.ErrDisconnected
	ErrQuota        = journal.ErrQuota
	ErrUnreadable   = journal.ErrUnreadable
	ErrUnsure       = journal.ErrUnsure
	ErrUnsupported  = journal.ErrUnsupported
)

// Because returns an error that is kind, with a reason.
func Because(kind error, reason string) error { return journal.Because(kind, reason) }
