// Package judge decides what one try of a write means, as a pure function. What each HTTP client
// throws and returns is read by js/http, which must also work with no wasm.
package judge
