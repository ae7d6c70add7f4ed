// Package keysearch asks sources for the rows whose inserts were delivered with no key, until they answer.
// What an answer means is decided in the ledger, by [ledger.Identify].
package keysearch
