// Package model holds the plain values that every part speaks of: writes, keys, and why a write did not go through.
package model
