package model

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// A Keyless row was inserted under a temp id, and delivered with no key in its reply.
type Keyless struct {
	RowID
	// Row is what the insert wrote, by which a source's row is recognised. It is nil once it has been given up.
	Row wire.Value
}

// KeylessRows remembers the latest, by their temp ids. The zero value is ready to use.
type KeylessRows struct {
	byKey map[Mention]*Keyless
	order []*Keyless
}

// Add remembers one more, also beyond the limit until the next Trim.
func (r *KeylessRows) Add(k *Keyless) {
	if r.byKey == nil {
		r.byKey = map[Mention]*Keyless{}
	}
	r.Remove(k.Key)
	r.byKey[MentionOf(k.Key)] = k
	r.order = append(r.order, k)
}

func (r *KeylessRows) Remove(key string) {
	if k := r.Of(key); k != nil {
		at := slices.Index(r.order, k)
		r.order = slices.Delete(r.order, at, at+1)
		delete(r.byKey, MentionOf(key))
	}
}

// Trim forgets the oldest that are beyond the limit. It stops at one that is needed, which then counts as the latest.
func (r *KeylessRows) Trim(isNeeded func(*Keyless) bool) {
	for len(r.order) > aliasLimit {
		oldest := r.order[0]
		r.order = r.order[1:]
		if isNeeded(oldest) {
			r.order = append(r.order, oldest)
			return
		}
		delete(r.byKey, MentionOf(oldest.Key))
	}
}

// All returns them, the oldest first.
func (r *KeylessRows) All() []*Keyless { return r.order }

// Mentioned returns the one whose temp id has this hash, or nil.
func (r *KeylessRows) Mentioned(mention Mention) *Keyless { return r.byKey[mention] }

// Of returns the one that has a key, or nil.
func (r *KeylessRows) Of(key string) *Keyless {
	if !IsTemp(key) {
		return nil
	}
	return r.Mentioned(MentionOf(key))
}
