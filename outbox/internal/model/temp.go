package model

import "strings"

// The forms of tempId() and tempNumber() in js/temp-ids.ts, as JSON text.
const (
	tempIDPrefix     = `"temp_`
	tempIDLength     = len(tempIDPrefix) + 36 + len(`"`)
	tempNumberPrefix = "-900"
	tempNumberLength = 17
)

// IsTemp tells whether a key is a temp id, which stands in until the server gives the real one.
func IsTemp(key string) bool { return strings.HasPrefix(key, tempIDPrefix) || isTempNumber(key) }

func isTempNumber(key string) bool {
	return len(key) == tempNumberLength && strings.HasPrefix(key, tempNumberPrefix) && !strings.Contains(key, ".")
}

// Rekey returns a key with temp ids replaced: the whole of it, or the parts of a composite one.
// Only a temp id that the Outbox made is sure not to be a part by chance.
func Rekey(key string, aliases []Alias) string {
	for _, alias := range aliases {
		switch {
		case key == alias.Old:
			key = alias.New
		case strings.HasPrefix(key, `"`) && (len(alias.Old) == tempIDLength || isTempNumber(alias.Old)):
			key = strings.ReplaceAll(key, unquoted(alias.Old), unquoted(alias.New))
		}
	}
	return key
}

func unquoted(key string) string { return strings.TrimSuffix(strings.TrimPrefix(key, `"`), `"`) }
