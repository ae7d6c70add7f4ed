// Package journal appends to, reads and compacts the log, through a Store whose every call ends.
package journal
