// Package ledger is the queue, as a pure state machine: [Ledger.Apply] takes an operation and returns events.
// It has no clock and no I/O. Other packages read its fields. What is queued, sealed or failed changes only through operations.
//
// order.go says what waits for what, and failure.go what fails with what.
package ledger
