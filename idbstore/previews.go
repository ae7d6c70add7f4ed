//go:build js && wasm

package idbstore

import (
	"syscall/js"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

// Previews are in the log's object store, so that a reset clears them. Their keys have the position that they hold for.
const previewPrefix = "preview"

func dropPreviewsBefore(log js.Value, position uint64) {
	log.Call("delete", keyRanges.Call("bound", []any{previewPrefix}, []any{previewPrefix, position}))
}

// Preview is for [outbox.Env.Preview]; js/inbox/preview.ts reads what it stores.
func (s *Store) Preview(set outbox.Previews) {
	s.leave(set.Life, s.data.stores, func(tx js.Value) {
		dropPreviewsBefore(log(tx), set.Position)
		for _, preview := range set.Previews {
			var parts, rows, states, aliases []any
			var values []outbox.Value
			for _, part := range preview.Parts {
				parts = append(parts, []any{part.Name, part.Rows})
			}
			for _, exception := range preview.Exceptions {
				rows = append(rows, exception.Key, len(values), exception.Pending)
				states, values = append(states, string(exception.State)), append(values, exception.Row)
			}
			for _, alias := range preview.Aliases {
				aliases = append(aliases, []any{alias.Old, alias.New, alias.Collection})
			}
			if packed, isLight := s.packer.ForPreview(values); isLight {
				log(tx).Call("put", map[string]any{
					"at":     []any{previewPrefix, set.Position, preview.Collection, preview.Query},
					"format": outbox.Format, "version": set.Version,
					"parts": parts, "rows": rows, "values": packed, "states": states, "aliases": aliases,
				})
			}
		}
		meta(tx).Call("put", guardOf(set.Life), guardKey)
	})
}
