package model

// An Alias says which key the server gave in place of a temp id. With no New, it says that Old is forgotten.
type Alias struct {
	Old, New string
	// Collection is empty if the alias comes from a snapshot of format 1.
	Collection string
}

func (a Alias) row() RowID { return RowID{a.Collection, a.New} }

// aliasLimit bounds the aliases kept for writes that still use a temp id.
const aliasLimit = 10_000

// Aliases remembers the latest. The zero value is ready to use.
type Aliases struct {
	byOld map[Mention]Alias
	given map[RowID]bool
	order []Alias
}

// Add remembers one more, also beyond the limit until the next Trim.
func (a *Aliases) Add(alias Alias) {
	if a.byOld == nil {
		a.byOld = map[Mention]Alias{}
		a.given = map[RowID]bool{}
	}
	a.byOld[MentionOf(alias.Old)] = alias
	a.given[alias.row()] = true
	a.order = append(a.order, alias)
}

// Trim forgets the oldest that are beyond the limit, and returns them with no New.
func (a *Aliases) Trim() (forgotten []Alias) {
	for ; len(a.order) > aliasLimit; a.order = a.order[1:] {
		delete(a.byOld, MentionOf(a.order[0].Old))
		delete(a.given, a.order[0].row())
		forgotten = append(forgotten, Alias{Old: a.order[0].Old})
	}
	return forgotten
}

// All returns them, the oldest first.
func (a *Aliases) All() []Alias { return a.order }

// IsGiven tells whether a row's key stands for some temp id.
func (a *Aliases) IsGiven(row RowID) bool { return a.given[row] }

// Mentioned returns the alias of a temp id that has this hash.
func (a *Aliases) Mentioned(mention Mention) (Alias, bool) {
	alias, found := a.byOld[mention]
	return alias, found
}

// Of returns the alias of a key.
func (a *Aliases) Of(key string) (Alias, bool) {
	if !IsTemp(key) {
		return Alias{}, false
	}
	alias, found := a.Mentioned(MentionOf(key))
	return alias, found && alias.Old == key
}
