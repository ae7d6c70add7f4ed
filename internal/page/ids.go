//go:build js && wasm

package page

import (
	"crypto/rand"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// IDs makes random UUIDs. It asks the browser for many at once, since a call for each slows a burst of writes.
type IDs struct {
	pool   [256 * len(outbox.ID{})]byte
	unused []byte
}

// New returns a UUID of version 4.
func (g *IDs) New() (id outbox.ID) {
	if len(g.unused) == 0 {
		g.unused = g.pool[:]
		_, _ = rand.Read(g.unused) // it never fails
	}
	g.unused = g.unused[copy(id[:], g.unused):]
	id[6] = id[6]&0x0f | 0x40 // the version
	id[8] = id[8]&0x3f | 0x80 // the variant
	return id
}
