// Package listing describes the Entries to the app, with the reason why each waits, and sums them up by row.
package listing
