// Package entry is one stored write and the Flight that carries it: what they hold, how they fold,
// and how they are stored. It knows of no queue. Once an Entry is stored, only the ledger changes it.
package entry
