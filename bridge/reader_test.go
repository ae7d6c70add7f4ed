package bridge

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasm-outbox/wasm-outbox/outbox"
)

func TestMentionsAreHashedAsTheirJSONText(t *testing.T) {
	for _, keys := range [][]string{
		{}, {`1`}, {`""`}, {`1`, `"1"`, `-2.5e-7`}, {`"a,b"`, `"]"`, `"[日本,🙂]"`}, {`"\""`, `"\\"`, `"\\\","`, `"\u001f"`},
	} {
		var want []outbox.Mention
		for _, key := range keys {
			want = append(want, outbox.MentionOf(key))
		}
		for extra, broken := range []bool{false, true} {
			r := reader{Message: Message{Text: strconv.Itoa(len(keys)+extra) + "\x1f[" + strings.Join(keys, ",") + "]\x1f"}}
			if got := r.mentions(); !slices.Equal(got, want) || r.broken != broken {
				t.Errorf("%q with %d too many in the count: got %v, broken %v", keys, extra, got, r.broken)
			}
		}
	}
}
