// Package overlay lays unsent writes over the confirmed rows, and finds what has changed on screen.
package overlay
