// Package queues keeps many short queues of Entries, each sorted by order, with quick removal from the middle.
package queues
