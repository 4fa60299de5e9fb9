package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/deskbrid/deskbrid/messages"
)

const okReply = `{"ok":true}`

// sent returns the request that a line typed in bash sends, without its type.
func sent(t *testing.T, line string) string {
	t.Helper()
	m, words := newMock(t, okReply), split(t, line)
	if got := m.run(words...); got.status != 0 {
		t.Errorf("%s: %+v", line, got)
		return ""
	}
	var request members
	check(t, json.Unmarshal([]byte(m.received()), &request))
	if plainText(request["type"]) != words[0] {
		t.Errorf("%s sent %s", line, m.received())
	}
	delete(request, "type")
	return string(encode(request))
}

func TestEveryExampleMeansTheSameInEachForm(t *testing.T) {
	for _, action := range messages.Actions() {
		want := sent(t, action.Name+" '"+action.Example+"'")
		if (want == "{}") != (action.Example == "{}") {
			t.Errorf("%s: %s became %s", action.Name, action.Example, want)
		}
		for _, line := range []string{
			action.Name + " " + action.Example,
			action.Name + " '" + want + "'",
			strings.TrimPrefix(flagExample(action), "deskbrid "),
		} {
			if got := sent(t, line); got != want {
				t.Errorf("%s sent %s, want %s", line, got, want)
			}
		}
	}
}

func TestForms(t *testing.T) {
	here, err := syscall.Getwd()
	check(t, err)
	t.Setenv("PASSED_ON", "a=b")
	for _, c := range [][2]string{
		// Unquoted braces.
		{`process.start { command: "python3", args: ["-m", "http.server", "8080"], cwd: "/p", env: { A: "1" } }`,
			`{"args":["-m","http.server","8080"],"command":"python3","cwd":"/p","env":{"A":"1"}}`},
		{`process.start {command: "sh", env: {A: "1", B: ""}, args: ["--json", "--", "-h"]} --json`,
			`{"args":["--json","--","-h"],"command":"sh","env":{"A":"1","B":""}}`},
		{`process.start { command: "sh", args: [ "-c", "echo [a], {b}, c: d" ] , stdin: true, }`,
			`{"args":["-c","echo [a], {b}, c: d"],"command":"sh","stdin":true}`},
		{`process.start { args: ["a]", "", "b,", ""], command: "null" }`,
			`{"args":["a]","","b,",""],"command":"null"}`},
		{`process.start { command: "x", args: [], env: {}, capture: null }`,
			`{"args":[],"capture":null,"command":"x","env":{}}`},
		{`process.start { env: { A: '${x}', B: "b" }, command: "x" }`, `{"command":"x","env":{"A":"${x}","B":"b"}}`},
		{`terminal.write { id: "7", data: "echo 'a, b' \e[1m\x03\033\u20ac\ud83d\ude00\d\n" }`,
			`{"data":"echo 'a, b' \u001b[1m\u0003\u001b€😀\\d\n","id":"7"}`},
		{`terminal.write { id: "w", data: "" }`, `{"data":"","id":"w"}`},
		{`terminal.write { id: "w", data: "a," }`, `{"data":"a,","id":"w"}`},
		{`terminal.write { id: "w", data: "{ x }" }`, `{"data":"{ x }","id":"w"}`},
		{`terminal.write { id: "w", keys: ["Down","Enter"] }`, `{"id":"w","keys":["Down","Enter"]}`},
		{`terminal.wait { id: "w", pattern: "\bx{2}\d", timeout: 2s }`,
			`{"id":"w","pattern":"\\bx{2}\\d","timeout":2000}`},
		{`process.stop {"pid":5}`, `{"pid":5}`},
		{`process.signal { "pid":5, "signal":"hup" }`, `{"pid":5,"signal":"hup"}`},
		// One argument.
		{"process.start '{\r\n  command: sleep,\r\n\r\n  args: [60, 1.50], env: { N: 010 },\r\n}\n'",
			`{"args":["60","1.50"],"command":"sleep","env":{"N":"010"}}`},
		{`process.stop '{"type":"process.stop","pid":5,"request_id":1}'`, `{"pid":5}`},
		{`terminal.write '{"id":"w","data":"\ud83d\ude00\/"}'`, `{"data":"\ud83d\ude00\/","id":"w"}`},
		// Flags and operands.
		{`process.start --cwd /tmp -- python3 -m http.server --json`,
			`{"args":["-m","http.server","--json"],"command":"python3","cwd":"/tmp"}`},
		{`process.run --command sh --args -c --args 'a,b' --env A=b=c --env PASSED_ON --timeout 1.5s --max_bytes 4KB`,
			`{"args":["-c","a,b"],"command":"sh","env":{"A":"b=c","PASSED_ON":"a=b"},"max_bytes":4096,"timeout":1500}`},
		{`process.start sleep 5 --capture=false --require-confirmation`,
			`{"args":["5"],"capture":false,"command":"sleep","require_confirmation":true}`},
		{`process.start --capture true -- sleep 5`, `{"args":["5"],"capture":true,"command":"sleep"}`},
		{`process.start --capture -- true`, `{"capture":true,"command":"true"}`},
		{`process.start --cwd ../x true`, fmt.Sprintf(`{"command":"true","cwd":%q}`, filepath.Join(here, "../x"))},
		{`process.start { command: a, env: { A: 1 } } --command b --env B=2`,
			`{"command":"b","env":{"A":"1","B":"2"}}`},
		{`service.start web --ready-port 80 -- srv -v`,
			`{"args":["-v"],"command":"srv","name":"web","ready":{"port":80}}`},
		{`service.start web srv --ready.pattern up`, `{"command":"srv","name":"web","ready":{"pattern":"up"}}`},
		{`service.start web srv --ready '{"port":80}'`, `{"command":"srv","name":"web","ready":{"port":80}}`},
		{`service.read web --offset -20 --stream STDERR`, `{"name":"web","offset":-20,"stream":"STDERR"}`},
		{`terminal.resize --id w 40 120`, `{"cols":120,"id":"w","rows":40}`},
		{`terminal.run w '{ a; b; } | c'`, `{"command":"{ a; b; } | c","id":"w"}`},
		{`terminal.run w -- echo -n 'a  b'`, `{"command":"echo -n 'a  b'","id":"w"}`},
		{`terminal.write w 'a\n' --keys Down,Enter --keys ,`, `{"data":"a\\n","id":"w","keys":["Down","Enter",","]}`},
		{`process.exists 12`, `{"pid":12}`},
		{`process.exists python3`, `{"name":"python3"}`},
	} {
		if got := sent(t, c[0]); got != c[1] {
			t.Errorf("%s\n sent %s\n want %s", c[0], got, c[1])
		}
	}
}

func TestWrongUsageSendsNothing(t *testing.T) {
	m := newMock(t, okReply)
	for line, want := range map[string]string{
		`process.lst`:         "process.list",
		`process.stop`:        `"pid" is required`,
		`process.stop 0`:      "from 1 to 2147483647",
		`process.stop SECRET`: "pid must be an integer",

		`process.stop 5 SECRET`: "too many arguments: beside flags, process.stop takes PID",

		`process.stop 5 --timeout-ms 3`:                      "did you mean --timeout?",
		`process.stop 5 --timeout 500us`:                     "whole milliseconds",
		`process.stop 5 --timeout`:                           "needs an argument",
		`process.stop 5 --scope all`:                         "one of tree, process",
		`process.stop { pid: 5, timeout_ms: 3 }`:             `did you mean "timeout"?`,
		`process.stop { pid: 5`:                              "do not end with }",
		`process.stop { pid: }`:                              `"pid" has no value`,
		`process.stop { pid: 5, pid: 6 }`:                    "given twice",
		`process.stop '{ pid: 5, pid: 6 }'`:                  "given twice",
		`process.stop '{ pid:5, scope: tree }'`:              `put a space after "pid:"`,
		`process.stop '{ pid: [5 }'`:                         "neither JSON nor",
		`process.stop '{"type":"ping","pid":5}'`:             "is not process.stop",
		`process.signal {"pid":5,"signal":"HUP"}`:            "expanded the braces",
		`process.signal { pid: 5 signal: HUP }`:              "a comma is missing",
		`process.run ls -l`:                                  "put -- before the program",
		`process.run { command: sh, args: ["-c","SECRET"] }`: "cannot tell whether a comma",
		`process.run { command: sh, args: "SECRET" }`:        "must be an array",
		`process.run { command: sh, args: [a, cwd: / }`:      "no closing ]",
		`process.run '{ command: sh, args: [[a]] }'`:         "must be an array of strings",
		`process.run x --env NO_SUCH_SECRET`:                 "--env takes name=value",
		`process.run x --stdin=SECRET`:                       "true or false",
		`service.start a b --ready prot=80`:                  `unknown parameter "ready.prot"`,
		`terminal.write w $'SECRET\xff'`:                     "not UTF-8",
		`terminal.write { id: w, data: "SECRET\xff" }`:       "not UTF-8",
		`terminal.write $'{"id":"w","data":"SECRET\xff"}'`:   "not UTF-8",
		`terminal.run '{ id: w, command: ! SECRET }'`:        "put text in quotes",
		`terminal.read w --follow --require-confirmation`:    "cannot go with",
		`events nothing`:                                     "matches none of",
	} {
		got := m.run(split(t, line)...)
		if got.status != 2 || got.stdout != "" ||
			!strings.Contains(got.stderr, want) || strings.Contains(got.stderr, "SECRET") {
			t.Errorf("%s: got %+v, want status 2 and %q", line, got, want)
		}
	}
	if m.received() != "" {
		t.Errorf("sent %s", m.received())
	}
}

// Whatever punctuation the strings hold, the words that a shell makes of the spec's layout give them back.
func TestWordsKeepTheirValues(t *testing.T) {
	action := messages.ActionOf(&messages.ProcessRun{})
	text := rapid.StringOfN(rapid.RuneFrom([]rune(`ab-,:[]{}"' `)), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		data, cwd, args := text.Draw(t, "data"), text.Draw(t, "cwd"), rapid.SliceOfN(text, 2, 4).Draw(t, "args")
		words := []string{"{", "data:", data + ",", "args:"}
		for _, arg := range args {
			words = append(words, arg+",")
		}
		last := len(words) - 1
		words[4], words[last] = "["+words[4], args[len(args)-1]+"],"
		m, rest, err := cutObject(action.Params, append(words, "cwd:", cwd, "}"))
		want := (members{"data": encode(data), "args": encode(args), "cwd": encode(cwd)})
		if err != nil || len(rest) > 0 || !reflect.DeepEqual(m, want) {
			t.Fatalf("got %s, %q, %v", encode(m), rest, err)
		}
	})
}

func FuzzObject(f *testing.F) {
	for _, action := range messages.Actions() {
		f.Add(action.Example)
		f.Add(strings.ReplaceAll(action.Example, " ", "\x00"))
	}
	f.Fuzz(func(t *testing.T, line string) {
		if !opensObject(line) {
			return
		}
		m, _, err := cutObject(messages.ActionOf(&messages.ServiceStart{}).Params, strings.Split(line, "\x00"))
		if err == nil && !json.Valid(encode(m)) {
			t.Errorf("%q gave %s", line, encode(m))
		}
	})
}
