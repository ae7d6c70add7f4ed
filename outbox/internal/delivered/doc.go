// Package delivered is the middle layer of a row: writes that the server has taken, and that a source may not show yet.
package delivered
