package model_test

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/fold"
	"github.com/wasm-outbox/wasm-outbox/outbox/internal/model"
)

// Mentions are stored, so the hash may never change.
func TestAMentionIsFNV1a(t *testing.T) {
	for _, key := range []string{"", "7", `"naïve"`} {
		want := fnv.New64a()
		want.Write([]byte(key))
		if got := model.MentionOf(key); uint64(got) != want.Sum64() {
			t.Errorf("%s: got %x, want %x", key, got, want.Sum64())
		}
	}
}

func TestWhichKeysAreDistinct(t *testing.T) {
	long := strings.Repeat("x", 200) + `"`
	for key, want := range map[string]bool{
		`"milk"`: true, `"temp_1"`: true, `"temp_` + long: true, `123456789012345`: true,
		`7`: false, `"7"`: false, `-1.5`: false, `12345678901234`: false, `"` + long: false,
	} {
		if got := model.IsDistinct(key); got != want {
			t.Errorf("%s: got %v", key, got)
		}
	}
}

func TestWhichDraftsAreWellFormed(t *testing.T) {
	insert, remove := model.Write{Op: fold.Insert, Value: "row"}, model.Write{Op: fold.Delete}
	of := func(writes ...model.Write) model.Draft { return model.Draft{Writes: writes} }
	for name, c := range map[string]struct {
		draft model.Draft
		want  bool
	}{
		"an insert":                      {of(insert), true},
		"a delete":                       {of(remove), true},
		"an action with no effects":      {model.Draft{Action: "act"}, true},
		"nothing":                        {of(), false},
		"two writes":                     {of(insert, remove), false},
		"no Op":                          {of(model.Write{Value: "row"}), false},
		"an update with no value":        {of(model.Write{Op: fold.Update}), false},
		"a delete with a value":          {of(model.Write{Op: fold.Delete, Value: "row"}), false},
		"more in Payload than mentioned": {model.Draft{Action: "act", InPayload: 1}, false},
	} {
		if got := c.draft.WellFormed(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAliasesForgetTheOldestOnlyWhenTrimmed(t *testing.T) {
	var aliases model.Aliases
	temp := func(n int) string { return `"temp_` + strconv.Itoa(n) + `"` }
	for n := range 10_001 {
		aliases.Add(model.Alias{Old: temp(n), New: strconv.Itoa(n)})
	}
	if alias, found := aliases.Of(temp(0)); !found || alias.New != "0" {
		t.Errorf("before the trim: got %v, %v", alias, found)
	}
	if got := aliases.Trim(); !slices.Equal(got, []model.Alias{{Old: temp(0)}}) {
		t.Errorf("forgot %v", got)
	}
	_, hasFirst := aliases.Of(temp(0))
	_, hasSecond := aliases.Of(temp(1))
	if hasFirst || !hasSecond {
		t.Errorf("after the trim it has the first: %v, the second: %v", hasFirst, hasSecond)
	}
}
