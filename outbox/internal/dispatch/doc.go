// Package dispatch decides what the leader sends next, and what each answer means.
//
// A Lane's head becomes a candidate (candidates.go), is chosen (choose.go, package breaker), is folded and
// sealed (plan.go, batch.go), and leaves once that is stored (drainer.go). Its reply is judged (reply.go,
// package judge), and it is settled or backs off (backoff.go, overtaking.go).
package dispatch
