package shell

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/synctest"
)

// version1Record is what version 1 of the worker saves of a command in flight, with every field set.
// A later worker finds it after an upgrade, so no name in it may change.
const version1Record = `{"Phase":"running","Offset":9,"From":2,` +
	`"Shell":{"Kind":"bash","Exe":"/bin/bash","PID":100,"Started":3,"Stack":4,"Group":100,"Editor":true,"Depth":5},` +
	`"Status":6,"Modes":7,` +
	`"Met":{"Kind":"zsh","Exe":"/bin/zsh","PID":101,"Started":8,"Stack":9,"Group":101,"Editor":true,"Depth":10},` +
	`"Nonce":"greeting","Others":{"Touched":true,"HalfLine":true,"RanLine":true,"Cleared":true},` +
	`"Job":{"Nonce":"job","Since":{"Ticks":11,"LastPid":12},` +
	`"Began":"2026-06-27T12:00:00Z","KillAt":"2026-06-27T12:00:01Z",` +
	`"Killed":true,"Escalated":true,"Sealed":true,"Interrupted":true,` +
	`"End":{"Status":13,"Cwd":"/a","At":"2026-06-27T12:00:02Z"},` +
	`"Out":{"From":2,"To":9,"Lost":14,"Budget":{"max_bytes":15,"grep":"a","context":16},"Cols":80,` +
	`"Held":"aGVsZA==","Text":null}},` +
	`"Last":{"reason":"done","output":"o","omitted_bytes":17,"start_offset":18,"next_offset":19,` +
	`"exit_code":20,"cwd":"/b","duration_ms":21}}`

func TestRecordOfVersion1IsReadAndWrittenAsEver(t *testing.T) {
	var r record
	if err := json.Unmarshal([]byte(version1Record), &r); err != nil {
		t.Fatal(err)
	}
	if saved, _ := json.Marshal(&r); string(saved) != version1Record {
		t.Errorf("it came back as %s", saved)
	}

	states := []state{
		idle, finding, settingUp, opening, loading, starting, running, stopping, askingStatus, measuringPrompt, ended,
	}
	const want = `["idle","finding","greeting","opening","loading","starting","running","stopping","asking",` +
		`"measuring","ended","bash","zsh","sh"]`
	var names []any
	for _, s := range states {
		names = append(names, s)
	}
	if got, _ := json.Marshal(append(names, bash, zsh, posix)); string(got) != want {
		t.Errorf("the states and the kinds of shell are saved as %s", got)
	}
}

func TestCommandThatVersion1TypedIsFollowedToItsEnd(t *testing.T) {
	checkpoint, err := os.ReadFile("../text/testdata/version1.gob")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.saved = []byte(`{"Phase":"running","Shell":{"Kind":"bash","PID":100},"Job":{"Nonce":"job","Out":{` +
			`"Held":"bTIzNA==","Text":"` + base64.StdEncoding.EncodeToString(checkpoint) + `"}}}`)
		h.crash()
		h.print("\r\n\x1b]7717;job;e;3;/a\a")
		events["wait"](h)
		if got := h.Last; got == nil || *got.ExitCode != 3 || !strings.HasSuffix(got.Output, "has FAIL 234\n") {
			t.Errorf("the result is %+v", got)
		}
	})
}
