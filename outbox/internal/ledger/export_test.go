package ledger

import "github.com/wasm-outbox/wasm-outbox/outbox/internal/model"

func (l *Ledger) AllKeyless() []*model.Keyless { return l.keyless.All() }
