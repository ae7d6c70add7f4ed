// Package source works out the confirmed rows of each attached source, and tells the source when to read:
//
//	confirmed = delivered writes  over  the source's rows (until it has answered: the stored copy)
//
// Only a tab's own source writes its bottom layer. ingest.go takes what it says, deliveries.go lays
// deliveries over that and retires them, and storing.go loads and saves the stored copy.
package source
