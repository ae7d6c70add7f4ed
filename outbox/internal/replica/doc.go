// Package replica stores copies of what sources have said, so that an app can open with no network.
//
// A copy's rows are Parts, beside the log, and are read only when a source asks for them. The log
// says which Parts make up each copy, and up to which delivery it goes.
package replica
