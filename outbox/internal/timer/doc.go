// Package timer gives the parts of a Tab alarms that ring on its loop.
package timer
