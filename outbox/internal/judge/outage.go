package judge

import (
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// IsOutage tells whether a read failed for a cause that would keep a write pending: an outage, or an expired session.
func IsOutage(p *model.Problem) bool { return Try{Problem: p}.blocked() != model.NotBlocked }
