package text

import (
	"encoding/json"
	"os"
	"testing"
)

// testdata/version1.gob is a checkpoint that version 1 of the worker saved in the middle of a line, a redraw and
// an escape sequence. testdata/version1.json lists its fields, because gob drops a renamed one without an error.
func TestCheckpointOfVersion1IsRestored(t *testing.T) {
	saved, err := os.ReadFile("testdata/version1.gob")
	if err != nil {
		t.Fatal(err)
	}
	var c Collector
	if err := c.UnmarshalBinary(saved); err != nil {
		t.Fatal(err)
	}

	var want, got map[string]any
	listed, _ := os.ReadFile("testdata/version1.json")
	restored, _ := json.Marshal(c.s)
	if json.Unmarshal(listed, &want) != nil || json.Unmarshal(restored, &got) != nil {
		t.Fatal("cannot compare the fields")
	}
	expectFields(t, "", got, want)

	_, _ = c.Write([]byte("m234\r\nafter\r\nnot\r\n"))
	if text, _ := c.Take(true); text != "a\nFAIL 1\nb\ncontext\na long line has FAIL 234\nafter\n" {
		t.Errorf("it went on to %q", text)
	}
}

// expectFields allows fields that want does not have, since later versions may add some.
func expectFields(t *testing.T, path string, got, want map[string]any) {
	t.Helper()
	for name, value := range want {
		if fields, nested := value.(map[string]any); nested {
			gotFields, _ := got[name].(map[string]any)
			expectFields(t, path+name+".", gotFields, fields)
			continue
		}
		gotValue, present := got[name]
		gotJSON, _ := json.Marshal(gotValue)
		wantJSON, _ := json.Marshal(value)
		if !present || string(gotJSON) != string(wantJSON) {
			t.Errorf("%s%s is %s; want %s", path, name, gotJSON, wantJSON)
		}
	}
}
