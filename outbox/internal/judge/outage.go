package judge

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// IsOutage tells whether a read failed because the server could not be reached.
func IsOutage(p *model.Problem) bool {
	return Try{Problem: p}.blocked() == model.BlockedUnreachable
}
