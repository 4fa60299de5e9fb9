package messages

import (
	"bytes"
	"encoding/json"
	"maps"
	"testing"
	"unicode/utf8"
)

// FuzzSplit holds split to what encoding/json makes of the same text.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{ }`, `[1]`, `null`, `"{"`, `{"a":1}`, `{"a":1,"a":2}`, `{"":""}`,
		"{ \"a\" :\t[1, {\"b\": \"}\"}] ,\r\n\"c\" : null }",
		`{"\u0061\"":"\\","b":"\",:{["}`, `{"a":{"b":{}},"c":[[],[]]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		line = bytes.TrimSpace(line)
		if !json.Valid(line) || !utf8.Valid(line) {
			return
		}
		var want Object
		_ = json.Unmarshal(line, &want) // leaves nil for what is no object
		got := splitObject(line)
		sameBytes := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
		if (got == nil) != (want == nil) || !maps.EqualFunc(got, want, sameBytes) {
			t.Fatalf("split(%q) = %q, want %q", line, got, want)
		}
	})
}
