package outbox

import (
	"slices"
)

// aliasLimit bounds the aliases kept for writes that still use a temp id.
const aliasLimit = 10_000

type aliasTable struct {
	byOld map[Mention]Alias
	order []Alias
}

func (a *aliasTable) add(alias Alias) {
	if a.byOld == nil {
		a.byOld = map[Mention]Alias{}
	}
	a.byOld[MentionOf(alias.Old)] = alias
	a.order = append(a.order, alias)
}

func (a *aliasTable) trim() {
	for ; len(a.order) > aliasLimit; a.order = a.order[1:] {
		delete(a.byOld, MentionOf(a.order[0].Old))
	}
}

// follow moves the temp ids in an Entry to the server's keys. It replaces
// slices instead of changing them, since others may hold them.
func (a *aliasTable) follow(e *entry, values Values) (moved bool) {
	if len(a.byOld) == 0 {
		return false
	}
	var used []Alias
	for i, mention := range e.Mentions {
		if alias, found := a.byOld[mention]; found {
			if used == nil {
				e.Mentions = slices.Clone(e.Mentions)
			}
			used = append(used, alias)
			e.Mentions[i] = MentionOf(alias.New)
		}
	}
	for _, write := range e.Writes {
		if alias, found := a.of(write.Key); found {
			used = append(used, alias)
		}
	}
	if used == nil {
		return false
	}
	rekey := func(value Value) Value {
		if value == nil {
			return nil
		}
		return values.Rekey(value, used)
	}
	e.Payload = rekey(e.Payload)
	e.rewrite(func(write *Write) {
		write.Value = rekey(write.Value)
		if alias, found := a.of(write.Key); found {
			write.Key = alias.New
		}
	})
	return true
}

func (a *aliasTable) of(key string) (Alias, bool) {
	if !isTemp(key) {
		return Alias{}, false
	}
	alias, found := a.byOld[MentionOf(key)]
	return alias, found && alias.Old == key
}

// rewrite changes copies of the stored Writes and of those that this tab shows.
func (e *entry) rewrite(change func(*Write)) {
	changed := func(writes []Write) []Write {
		writes = slices.Clone(writes)
		for i := range writes {
			change(&writes[i])
		}
		return writes
	}
	shared := len(e.shown) > 0 && len(e.Writes) > 0 && &e.shown[0] == &e.Writes[0]
	e.Writes = changed(e.Writes)
	if shared {
		e.shown = e.Writes
	} else {
		e.shown = changed(e.shown)
	}
}

// A renaming is a row to which the server gave another key.
type renaming struct {
	row RowID
	key string
}

// rename moves queued Entries to the new keys. Only a temp id is replaced where
// it is mentioned: any other key could equal an unrelated value.
func (l *ledger) rename(renamings []renaming, values Values) {
	var affected []*entry
	var aliases []Alias
	for _, r := range renamings {
		onRow := l.index.all(rowSlot(r.row))
		if isTemp(r.row.Key) {
			alias := Alias{r.row.Key, r.key}
			l.aliases.add(alias)
			aliases = append(aliases, alias)
			l.indexMentions()
			affected = append(append(affected, onRow...), l.index.all(mentionSlot(MentionOf(alias.Old)))...)
			continue
		}
		for _, e := range onRow {
			l.reindex(e, func() {
				e.rewrite(func(write *Write) {
					if write.RowID == r.row {
						write.Key = r.key
					}
				})
			})
		}
	}
	slices.SortFunc(affected, byOrder)
	for _, e := range slices.Compact(affected) {
		l.reindex(e, func() { l.aliases.follow(e, values) })
	}
	if aliases != nil {
		l.observer.aliased(aliases)
		l.aliases.trim()
	}
}

// reindex changes a queued Entry, and moves it between only those queues that differ.
func (l *ledger) reindex(e *entry, change func()) {
	shown := e.shown
	var before []slot
	l.slots(e, func(s slot, _ *entry, _ int) { before = append(before, s) })
	change()
	stays := map[slot]bool{}
	l.slots(e, func(s slot, _ *entry, write int) {
		stays[s] = true
		l.index.join(s, e, write)
		l.index[s].tipOrder = 0
	})
	for _, s := range before {
		if !stays[s] {
			l.index.leave(s, e, 0)
		}
	}
	l.observer.moved(e, shown)
}
