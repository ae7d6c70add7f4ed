// Package conflict keeps an edit from passing over another's change, by a three-way comparison of fields.
//
// The Gate holds an edit that may be out of date, has its row read (gate.go), compares that with the
// edit's original and decides (decide.go). What it decides is stored before anything leaves (resolve.go).
package conflict
