// Package wire is the stored codec: records, and the numbers, strings and values in them. docs/stored-format.md has the layouts.
package wire
