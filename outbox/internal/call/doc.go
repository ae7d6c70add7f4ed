// Package call is what passes between the Drainer and the app: which handler can send an Entry,
// what a handler is given and answers, and what a source is asked.
package call
