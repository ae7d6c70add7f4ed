// Package outbox stores writes, and delivers each once to a server that
// honours idempotency keys.
//
// A user's tabs share one [Store], an append-only log. Every change is an
// operation in that log, and each [Tab] applies the same operations in the same
// order to its own ledger, so all tabs agree without talking. An operation is
// checked where it is applied: one that no longer fits, such as a deposed
// leader's, is skipped by everyone alike. A commit therefore never needs to
// read first.
//
// An Entry moves like this:
//
//	         Submit            launch              settle
//	(unsaved) ───► pending ───────────► in-flight ───────► gone: delivered
//	                │ ▲ ▲                 │    │
//	                │ │ └─ unreachable, ──┘    │ refused
//	     dependency,│ │    new leader          ▼
//	        version │ └───── Retry ──────── failed ──────► gone: Receipt
//	                └─────────────────────────▲   Discard
//
// What must be stored before what is sent: a Flight's id, members and original
// are in the log before its handler is called, and are kept until it settles.
//
// A Tab only joins the parts under internal/: commit.go writes to the log, read.go reads it,
// events.go tells the parts what each record did, and publish.go tells the app. docs/architecture.md
// follows a write and a refetch through them.
//
// Time, chance and I/O come in through [Env], so a test can script any
// interleaving.
package outbox
