// Package election decides which tab leads, through a lock, the log and the Doorbell.
package election
