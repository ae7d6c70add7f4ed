package ledger

import (
	"slices"

	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/queues"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/slot"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/wire"
)

// Follow moves the temp ids in an Entry that is in no queue to the server's keys. It replaces
// slices instead of changing them, since others may hold them.
func (l *Ledger) Follow(e *Entry) (moved bool) {
	a := &l.aliases
	if len(a.All()) == 0 {
		return false
	}
	var used []model.Alias
	for i, mention := range e.Mentions {
		if alias, found := a.Mentioned(mention); found {
			if used == nil {
				e.Mentions = slices.Clone(e.Mentions)
			}
			used = append(used, alias)
			e.Mentions[i] = model.MentionOf(alias.New)
		}
	}
	for _, write := range e.Writes {
		if alias, found := a.Of(write.Key); found {
			used = append(used, alias)
		}
	}
	if used == nil {
		return false
	}
	rekey := func(value wire.Value) wire.Value {
		if value == nil {
			return nil
		}
		return l.values.Rekey(value, used)
	}
	e.Payload = rekey(e.Payload)
	e.Metadata = rekey(e.Metadata)
	e.Edited.Row = rekey(e.Edited.Row)
	e.Rewrite(func(write *model.Write) {
		write.Value = rekey(write.Value)
		write.Key = model.Rekey(write.Key, used)
	})
	return true
}

// AllAliases returns those that are remembered, the oldest first.
func (l *Ledger) AllAliases() []model.Alias { return l.aliases.All() }

// A renaming is a row to which the server gave another key.
type renaming struct {
	row model.RowID
	key string
}

// rename moves queued Entries to the new keys. Only a temp id is replaced where
// it is mentioned: any other key could equal an unrelated value.
func (l *Ledger) rename(renamings []renaming) {
	var affected []*Entry
	var aliases []model.Alias
	for _, r := range renamings {
		onRow := l.index.All(slot.Row(r.row))
		if model.IsTemp(r.row.Key) {
			alias := model.Alias{Old: r.row.Key, New: r.key, Collection: r.row.Collection}
			l.keyless.Remove(alias.Old)
			l.aliases.Add(alias)
			aliases = append(aliases, alias)
			l.IndexMentions()
			affected = append(append(affected, onRow...), l.index.All(slot.Mention(model.MentionOf(alias.Old)))...)
			continue
		}
		for _, e := range onRow {
			l.Reindex(e, func() {
				e.Rewrite(func(write *model.Write) {
					if write.RowID == r.row {
						write.Key = r.key
					}
				})
			})
		}
	}
	slices.SortFunc(affected, ByOrder)
	for _, e := range slices.Compact(affected) {
		l.Reindex(e, func() { l.Follow(e) })
	}
	if aliases != nil {
		l.emit(Event{Kind: EventAliased, Aliases: append(aliases, l.aliases.Trim()...)})
	}
}

// Alias gives a temp id the key that a handler has named, unless it has one, or its insert is yet to be delivered.
func (l *Ledger) Alias(tempID, key string, isDelivered func(*Entry) bool) {
	row := model.RowID{Key: tempID}
	if k := l.keyless.Of(tempID); k != nil {
		row = k.RowID
	}
	if insert := l.index.Last(slot.Insert(model.MentionOf(tempID))); insert.Entry != nil {
		if !isDelivered(insert.Entry) {
			return
		}
		row = insert.Entry.Writes[insert.Write].RowID
	}
	if _, known := l.aliases.Of(tempID); !known && model.IsTemp(tempID) && key != tempID {
		l.rename([]renaming{{row, key}})
	}
}

// Reindex changes a queued Entry, and moves it between only those queues that differ.
func (l *Ledger) Reindex(e *Entry, change func()) {
	shown := e.Shown
	var before []queues.Slot
	l.slots(e, func(s queues.Slot, _ *Entry, _ int) { before = append(before, s) })
	change()
	stays := map[queues.Slot]bool{}
	l.slots(e, func(s queues.Slot, _ *Entry, write int) {
		stays[s] = true
		l.join(s, e, write)
	})
	for _, s := range before {
		if !stays[s] {
			l.leave(s, e, 0)
		}
	}
	l.show(e)
	l.emit(Event{Kind: EventMoved, Entry: e, Before: shown})
}
