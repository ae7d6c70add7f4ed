package outbox

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/wasm-outbox/wasm-outbox/fold"
)

// A RowID names an Entity. Key is JSON text, so 1 and "1" differ.
type RowID struct{ Collection, Key string }

// A Write changes one row.
type Write struct {
	RowID
	Op fold.Op
	// Value is the row of an insert, or the changes of an update.
	Value Value
	// Hidden keeps the write off the screen until it is delivered.
	Hidden bool
	// Pushed says that the collection's source cannot refetch.
	Pushed bool
}

// A Draft is an Entry before it is stored: one Write, or an action.
type Draft struct {
	// Writes holds the one write, or the effects that an action shows.
	Writes []Write
	// Action names an Offline Action, which sends Payload in place of Writes.
	Action  string
	Payload Value
	// Lane, if set, replaces the Lane of the row or of the action's name.
	Lane string
	// Solo stops the Entry from folding with any other. So does Metadata.
	Solo     bool
	Metadata Value
	// Mentions are the values in the Entry that could be another row's key.
	Mentions []Mention
	// InPayload is how many of the first Mentions are values in Payload. An action
	// with no Lane keeps its place among the writes that mention one of them.
	InPayload int
	// Unordered lets an insert with a temp id go beside the others of its collection.
	Unordered bool
	// Original is the confirmed row that the user edited or deleted. Default: the Replica's.
	Original Value
	// Bytes is roughly how much room the Entry takes.
	Bytes int
}

// A Mention is the hash of a key. A collision costs only a needless wait.
type Mention uint64

// mentionPrefix is how much of a long key counts, so callers may cut long text.
const mentionPrefix = 200

// MentionOf hashes a key's JSON text.
func MentionOf(key string) Mention {
	return Mention(hash(hashSeed, key[:min(len(key), mentionPrefix)]))
}

const hashSeed = 14695981039346656037

// hash is FNV-1a. hash/fnv would allocate twice for each call on this hot path.
func hash(sum uint64, text string) uint64 {
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * 1099511628211
	}
	return sum
}

func isTemp(key string) bool { return strings.HasPrefix(key, `"temp_`) }

// chanceDigits is the length up to which a number, a time in milliseconds too, may equal a key by chance.
const chanceDigits = 14

// isDistinct tells whether a Mention of a key must be meant as that key.
func isDistinct(key string) bool {
	digits := strings.Trim(key, `"-`)
	isNumber := strings.Trim(digits, "0123456789.") == ""
	return isTemp(key) || len(key) <= mentionPrefix && (!isNumber || len(digits) > chanceDigits)
}

// An Alias says which key the server gave in place of a temp id.
type Alias struct{ Old, New string }

// A Code says why a write or a call did not go through.
type Code string

// The codes of OutboxError that begin here.
const (
	CodeRejected    Code = "rejected"
	CodeDependency  Code = "dependency"
	CodeDiscarded   Code = "discarded"
	CodeReset       Code = "reset"
	CodeClosed      Code = "closed"
	CodeVersion     Code = "version"
	CodeLost        Code = "lost"
	CodeQuota       Code = "quota"
	CodeStorage     Code = "storage"
	CodeInvalid     Code = "invalid"
	CodeLimit       Code = "limit"
	CodeUnsupported Code = "unsupported"
)

// A Failure is an error that can be stored.
type Failure struct {
	Code    Code
	Message string
	// Cause is what the handler or migrate threw.
	Cause *Problem
}

func (f *Failure) Error() string { return f.Message }

// An entry is a stored Draft.
type entry struct {
	Draft
	id        ID
	version   uint64
	createdAt int64
	original  original

	order    uint64
	attempts int
	tries    int
	// overtookAt is set once it has been refused ahead of its turn: the order of that Flight's last member.
	overtookAt uint64
	failure    *Failure // the last one; the Entry has failed only if failedAt is set
	failedAt   uint64   // a Seq
	group      ID       // the first of the Entries that failed as one
	cause      ID       // the Entry that it failed with or because of, which only format 1 goes by
	flight     *flight

	// The rest is this tab's own, and is not stored.
	queued    bool
	shown     []Write   // Writes in this tab's version
	candidate uint64    // the order under which the Drainer will look at it
	tracked   [2]uint64 // the order under which the Drainer counts it as unsettled
	parked    []*entry  // the Drainer looks at these again when it leaves the queue
	caravan   *caravan  // the last that it was put in
	viewers   []*entry  // listed as waiting for it
	changed   bool      // to be listed again
}

func (e *entry) isAction() bool { return e.Action != "" }

func (e *entry) foldable() bool { return !e.Solo && e.Metadata == nil && !e.isAction() }

func (e *entry) isFailing() bool { return e.flight != nil && e.flight.failing }

// weight is the Entry's share of the log, in units of one small row.
func (e *entry) weight() int { return 1 + e.Bytes/1024 }

func byOrder(a, b *entry) int { return cmp.Compare(a.order, b.order) }

// sortByOrder is a radix sort, for whole ledgers: in wasm a call for each comparison would freeze the page.
func sortByOrder(entries []*entry) []*entry {
	var differing uint64
	for _, e := range entries {
		differing |= e.order ^ entries[0].order
	}
	spare := make([]*entry, len(entries))
	for shift := 0; differing>>shift != 0; shift += 8 {
		var starts [257]int
		for _, e := range entries {
			starts[e.order>>shift&255+1]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, e := range entries {
			at := &starts[e.order>>shift&255]
			spare[*at] = e
			*at++
		}
		entries, spare = spare, entries
	}
	return entries
}

func compareIDs(a, b ID) int { return bytes.Compare(a[:], b[:]) }

// sortedKeys makes a walk over a map the same each time. It sorts pointers,
// because each other type would add a copy of the sort to the wasm.
func sortedKeys[K comparable, V any](m map[K]V, compare func(a, b K) int) (keys []*K) {
	for key := range m {
		keys = append(keys, &key)
	}
	slices.SortFunc(keys, func(a, b *K) int { return compare(*a, *b) })
	return keys
}

// reserve makes room in an empty map that is about to take many, and would otherwise grow many times.
func reserve[K comparable, V any](m *map[K]V, n int) {
	if len(*m) == 0 && n > 8 {
		*m = make(map[K]V, n)
	}
}

// A flight is sealed: whenever it flies, it has this id and these members.
type flight struct {
	id         ID
	members    []*entry
	original   Value
	batch      ID // shared by the Flights that go in one call of onBatch
	flying     bool
	launchedAt int64
	migrated   bool // its body is no longer the one that the server may have seen
	unknown    bool // the server may have applied one of its tries
	// failing says that its trouble is its own, so that others need not wait for it.
	failing   bool
	nextTryAt int64
	refused   []int // see [Request.Refused]
}

// op returns what the members fold to, or [fold.Nothing] for an action.
func (f *flight) op() fold.Op {
	if f.head().isAction() {
		return fold.Nothing
	}
	op := f.head().Writes[0].Op
	for _, member := range f.members[1:] {
		op, _ = op.Then(member.Writes[0].Op)
	}
	return op
}

func (f *flight) head() *entry { return f.members[0] }

func (f *flight) last() *entry { return f.members[len(f.members)-1] }
