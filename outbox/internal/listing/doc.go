// Package listing describes the Entries to the app, with the reason why each waits.
package listing
