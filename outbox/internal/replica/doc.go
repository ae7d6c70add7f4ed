// Package replica holds the rows that the server confirmed, and runs the sources that report them.
package replica
