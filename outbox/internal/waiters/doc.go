// Package waiters holds a tab's writes until they are stored, and tells each caller how its write ended.
package waiters
