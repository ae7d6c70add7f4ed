package bridge

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestFieldsEndWhereJSONEndsThem(t *testing.T) {
	for _, text := range []string{"", "1", "a,b", "]", "[", "[日本,🙂]", `"`, `\`, `\",`, `\n`, "12\t5\x00\b\f\n\r\x1f", `W/"etag"`, strings.Repeat(`\"`, 100)} {
		quoted, _ := json.Marshal(text)
		message, _ := json.Marshal([]any{[]any{text, []any{}, []any{-2.5}}, nil, text, true})
		r := newReader(Message{Text: string(message)})
		if r.field() != string(quoted) || r.field() != "-2.5" || r.text() != "" || r.text() != text || !r.bool() || r.broken || r.Text != "" {
			t.Errorf("%s was misread, up to %s", message, r.Text)
		}
	}
}

// So it is stored as TextEncoder would have it.
func TestALoneSurrogateBecomesTheReplacementCharacter(t *testing.T) {
	if got := unquote(`"a\ud83db"`); got != "a\ufffdb" {
		t.Errorf("got %q", got)
	}
}
