// Package sim tests the Outbox by deterministic simulation. Each seed runs real
// Tabs through random use and random faults, and checks all that they say and
// send against a naive model.
//
//	go test ./internal/sim                              a few hundred seeds
//	make test-sim                              thousands
//	make soak                                  a million
//	go test ./internal/sim -run Simulation -seed 123    one again, with its trace
//	make test-sabotage                         breaks the Outbox, to see the simulation notice
package sim
