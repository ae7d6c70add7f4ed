// Package devices simulates several devices that edit the same rows, against a server with versions.
// With OnConflict, no value that one device wrote may be lost, unless another's user saw it or its hook chose so,
// and none may be applied twice.
//
//	go test ./internal/sim/devices                 twenty seeds
//	go test ./internal/sim/devices -seeds 10000
//	go test ./internal/sim/devices -seed 123       one again, with its trace
package devices
