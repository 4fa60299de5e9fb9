package messages

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

// refusals pairs a bad line with its code and with what its message must say.
var refusals = []struct {
	line string
	code Code
	says string
}{
	{``, InvalidJSON, "not JSON"},
	{`ping`, InvalidJSON, "at byte 1"},
	{`{"type":"ping"`, InvalidJSON, "unexpected end"},
	{`{type: "ping"}`, InvalidJSON, "at byte 2"},
	{`{“type”:“ping”}`, InvalidJSON, "at byte 2"},
	{`{"type":"ping",}`, InvalidJSON, "at byte 16"},
	{`{"type":"ping"}{"type":"ping"}`, InvalidJSON, "one object a line"},
	{"{\"type\":\"ping\",\"x\":\"a\tb\"}", InvalidJSON, `'\t' in string`},
	{"{\"type\":\"caf\xe9\"}", InvalidJSON, "not UTF-8"},
	{"\xff\xfe{\x00}\x00", InvalidJSON, "not UTF-8"},
	{`{"type":"terminal.write","id":"t","data":"caf\udce9"}`, InvalidJSON, "half of a surrogate pair"},
	{`{"type":"terminal.write","id":"t","data":"\\\uD83Dx"}`, InvalidJSON, "half of a surrogate pair"},
	{`{"type":"terminal.write","id":"t","data":"\ude00\ud83d"}`, InvalidJSON, "half of a surrogate pair"},
	{`[{"type":"ping"}]`, InvalidJSON, "is an array"},
	{`"ping"`, InvalidJSON, "is a string"},
	{`-1`, InvalidJSON, "is a number"},
	{`true`, InvalidJSON, "is a boolean"},
	{`null`, InvalidJSON, "is null"},

	{`{}`, InvalidParams, `"type" is required`},
	{`{"type":null}`, InvalidParams, `"type" is required`},
	{`{"Type":"ping"}`, InvalidParams, `"type" is required`},
	{`{"type":7}`, InvalidParams, `"type" must be a string, not a number`},
	{`{"type":""}`, UnknownAction, "daemon.info lists"},
	{`{"type":"window.focus"}`, UnknownAction, `"window.focus"; daemon.info lists`},
	{`{"type":"process.strat"}`, UnknownAction, `did you mean "process.start"`},
	{`{"type":"terminal_create"}`, UnknownAction, `did you mean "terminal.create"`},
	{`{"type":"PING"}`, UnknownAction, `did you mean "ping"`},
	{`{"type":"ping","request_id":[1]}`, InvalidParams, `"request_id" must be a string or a number, not an array`},
	{
		`{"type":"ping","require_confirmation":"yes"}`,
		InvalidParams, `"require_confirmation" must be true or false, not a string`,
	},

	{`{"type":"ping","id":1}`, InvalidParams, `unknown parameter "id"; it takes none`},
	{`{"type":"ping","requestId":1}`, InvalidParams, `did you mean "request_id"`},
	{`{"type":"ping","require_confirm":true}`, InvalidParams, `"require_confirm"`},
	{`{"type":"process.wait","pid":1,"timeout_ms":5}`, InvalidParams, `"timeout_ms"; did you mean "timeout"`},
	{`{"type":"process.wait","PID":1}`, InvalidParams, `"PID"; did you mean "pid"`},
	{`{"type":"process.wait","pid":1,"colour":5}`, InvalidParams, "it takes pid, timeout, pattern, port"},
	{`{"type":"process.start","cmd":"ls"}`, InvalidParams, `did you mean "command"`},
	{`{"type":"terminal.write","session_id":"t","data":""}`, InvalidParams, `did you mean "id"`},
	{
		`{"type":"service.start","name":"s","command":"x","ready":{"prot":1}}`,
		InvalidParams, `unknown parameter "ready.prot"`,
	},

	{`{"type":"process.stop"}`, InvalidParams, `"pid" is required`},
	{`{"type":"process.stop","pid":null}`, InvalidParams, `"pid" is required`},
	{`{"type":"process.stop","pid":"12"}`, InvalidParams, `"pid" must be an integer, not a string`},
	{`{"type":"process.stop","pid":0}`, InvalidParams, `"pid" must be an integer from 1 to 2147483647, not 0`},
	{`{"type":"process.stop","pid":-1}`, InvalidParams, "not -1"},
	{`{"type":"process.stop","pid":1.5}`, InvalidParams, "not 1.5"},
	{`{"type":"process.stop","pid":4294967297}`, InvalidParams, "not 4294967297"},
	{`{"type":"process.stop","pid":1e999}`, InvalidParams, "not 1e999"},
	{`{"type":"process.stop","pid":2,"timeout":-5}`, InvalidParams, `"timeout" must be an integer from 0`},
	{
		`{"type":"process.stop","pid":2,"timeout":9007199254740992}`,
		InvalidParams, `"timeout" must be an integer from 0`,
	},
	{`{"type":"process.stop","pid":2,"scope":"group"}`, InvalidParams, `"scope" must be one of tree, process`},
	{`{"type":"process.signal","pid":2,"signal":9}`, InvalidParams, `"signal" must be a string, not a number`},
	{`{"type":"process.signal","pid":2,"signal":"DIE"}`, InvalidParams, `"DIE" is not a signal's name`},
	{`{"type":"process.exists"}`, InvalidParams, `either "pid" or a "name"`},
	{`{"type":"process.exists","pid":2,"name":"x"}`, InvalidParams, "not both"},
	{`{"type":"process.wait","pid":2,"pattern":"(a"}`, InvalidParams, `"pattern" is not a Go regular expression`},
	{`{"type":"process.wait","pid":2,"port":65536}`, InvalidParams, "from 1 to 65535"},
	{`{"type":"process.write","pid":2}`, InvalidParams, `"data" is required, unless close`},
	{`{"type":"process.read","pid":2,"max_bytes":3}`, InvalidParams, `"max_bytes" must be an integer from 4`},
	{`{"type":"process.read","pid":2,"grep":"x","format":"base64"}`, InvalidParams, `"grep" works on text`},

	{`{"type":"process.start","command":""}`, InvalidParams, `"command" must not be empty`},
	{`{"type":"process.start","command":["ls"]}`, InvalidParams, `"command" must be a string, not an array`},
	{`{"type":"process.start","command":"a\u0000"}`, InvalidParams, `"command" must not contain a NUL`},
	{`{"type":"process.start","command":"x","args":"-l"}`, InvalidParams, `"args" must be an array of strings`},
	{`{"type":"process.start","command":"x","args":[1]}`, InvalidParams, `"args" must be an array of strings`},
	{`{"type":"process.start","command":"x","args":[null]}`, InvalidParams, `"args" must be an array of strings`},
	{`{"type":"process.start","command":"x","args":["\u0000"]}`, InvalidParams, `"args" must not contain a NUL`},
	{`{"type":"process.start","command":"x","cwd":"\u0000"}`, InvalidParams, `"cwd" must not contain a NUL`},
	{
		`{"type":"process.start","command":"x","env":["A=hunter2"]}`,
		InvalidParams, `"env" must be an object whose values are strings`,
	},
	{
		`{"type":"process.start","command":"x","env":{"PORT":80}}`,
		InvalidParams, `"env" must be an object whose values are strings`,
	},
	{`{"type":"process.start","command":"x","env":{"A=hunter2":""}}`, InvalidParams, `"env" has a name that`},
	{
		`{"type":"process.start","command":"x","env":{"A":"hunter2\u0000"}}`,
		InvalidParams, `NUL byte in the value of "A"`,
	},
	{
		`{"type":"process.start","command":"x","capture":"true"}`,
		InvalidParams, `"capture" must be a boolean, not a string`,
	},
	{`{"type":"process.start","command":"x","buffer_size":1023}`, InvalidParams, "from 1024 to 67108864"},

	{`{"type":"terminal.create","rows":0}`, InvalidParams, `"rows" must be an integer from 1 to 1000`},
	{`{"type":"terminal.create","name":"pty_1"}`, InvalidParams, `"name" must not begin with pty_`},
	{`{"type":"terminal.create","name":"a/b"}`, InvalidParams, `"name" must not contain /`},
	{`{"type":"terminal.create","name":"\u001b[2J"}`, InvalidParams, "control character"},
	{`{"type":"terminal.create","name":"` + strings.Repeat("n", maxName+1) + `"}`, InvalidParams, "at most 128 bytes"},
	{`{"type":"terminal.write","id":"t"}`, InvalidParams, `"data" is required, unless there are keys`},
	{`{"type":"terminal.write","id":"t","click":{}}`, InvalidParams, `"click" takes either`},
	{`{"type":"terminal.write","id":"t","click":{"text":""}}`, InvalidParams, `"click" takes either`},
	{`{"type":"terminal.write","id":"t","click":{"row":0}}`, InvalidParams, `"click" takes either`},
	{`{"type":"terminal.run","id":"t","click":{"text":"a","row":0,"col":0}}`, InvalidParams, `"click" takes either`},
	{`{"type":"terminal.run","id":"t","click":{"row":-1,"col":0}}`, InvalidParams, `"click.row" must be an integer`},
	{`{"type":"terminal.run","id":"t","command":"ls","click":{"text":"a"}}`, InvalidParams, `cannot go with click`},
	{`{"type":"terminal.write","id":"t","data":["hunter2"]}`, InvalidParams, `"data" must be a string, not an array`},
	{`{"type":"terminal.write","id":"t","keys":"hunter2"}`, InvalidParams, `"keys" must be an array`},
	{`{"type":"terminal.write","id":"t","data":hunter2}`, InvalidJSON, "at byte 42"},
	{`{"type":"terminal.run","id":"t","command":""}`, InvalidParams, "leave it out to keep waiting"},
	{`{"type":"terminal.run","id":"t","command":"\u0000"}`, InvalidParams, `"command" must not contain a NUL`},
	{`{"type":"terminal.run","id":"t","command":"su","data":"hunter2"}`, InvalidParams, "cannot go with data or keys"},

	{
		`{"type":"service.start","name":"s","command":"x","ready":8080}`,
		InvalidParams, `"ready" must be an object, not a number`,
	},
	{`{"type":"service.start","name":"s","command":"x","ready":{}}`, InvalidParams, "either port or pattern"},
	{
		`{"type":"service.start","name":"s","command":"x","ready":{"port":0}}`,
		InvalidParams, `"ready.port" must be an integer`,
	},
	{`{"type":"service.start","name":"a/b","command":"x"}`, InvalidParams, `"name" must not contain /`},
	{
		`{"type":"event.subscribe","events":["process"]}`,
		InvalidParams, `"process", which matches none of process.started`,
	},
}

func TestDecodeNamesTheCause(t *testing.T) {
	for _, c := range refusals {
		env, err := Decode([]byte(c.line))
		if !errors.Is(err, c.code) || !strings.Contains(err.Error(), c.says) || env.Request != nil {
			t.Errorf("%s\n got %#v\nwant %s, saying %s", c.line, err, c.code, c.says)
		} else if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error gives away a secret: %v", c.line, err)
		}
	}
}

func TestDecodeRefusesHugeInputBriefly(t *testing.T) {
	huge := strings.Repeat("1", 1<<20)
	for line, says := range map[string]string{
		strings.Repeat("[", 1<<20):                                      "exceeded max depth",
		`{"type":"` + huge + `"}`:                                       "unknown action",
		`{"type":"ping","` + huge + `":1}`:                              "unknown parameter",
		`{"type":"process.stop","pid":` + huge + `}`:                    `"pid" must be an integer`,
		`{"type":"process.signal","pid":2,"signal":"` + huge + `"}`:     "not a signal's name",
		`{"type":"process.wait","pid":2,"pattern":"` + huge + `"}`:      "the limit is 4096",
		`{"type":"event.subscribe","events":["process.` + huge + `*"]}`: "matches none",
	} {
		_, err := Decode([]byte(line))
		if err == nil || !strings.Contains(err.Error(), says) || len(err.Error()) > 400 {
			t.Errorf("%.60s: got %.500v; want a short error saying %s", line, err, says)
		}
	}
}

func mustDecode(t *testing.T, line string) Envelope {
	t.Helper()
	env, err := Decode([]byte(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return env
}

func TestDecodeFillsInDefaults(t *testing.T) {
	for line, want := range map[string]Request{
		`{"type":"terminal.create"}`: &TerminalCreate{Rows: 24, Cols: 80},
		`{"type":"terminal.read","id":"t"}`: &TerminalRead{
			Terminal: Terminal{"t"}, Read: Read{MaxBytes: 1 << 20, Format: Raw},
		},
		`{"type":"process.wait","pid":2}`: &ProcessWait{Process: Process{2}},
		`{"type":"debug.profile"}`:        &DebugProfile{Kind: "cpu", Duration: 5000},
		`{"type":"process.run","command":"true"}`: &ProcessRun{
			Launch: Launch{Command: "true"}, Timeout: new(Millis(30000)), Budget: Budget{MaxBytes: 32 << 10},
		},
		`{"type":"service.start","name":"s","command":"x"}`: &ServiceStart{
			Service: Service{"s"}, Command: "x", Restart: OnFailure, MaxRestarts: new(5), Timeout: new(Millis(30000)),
		},
		// A zero that is given is no absence.
		`{"type":"service.start","name":"s","command":"x","max_restarts":0,"timeout":0}`: &ServiceStart{
			Service: Service{"s"}, Command: "x", Restart: OnFailure, MaxRestarts: new(0), Timeout: new(Millis(0)),
		},
	} {
		if got := mustDecode(t, line).Request; !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %+v\nwant %+v", line, got, want)
		}
	}
}

// spellings pairs a clean line with others that mean the same.
var spellings = map[string][]string{
	`{"type":"process.read","pid":1000,"stream":"stderr"}`: {
		"\ufeff" + `{"type":"process.read","pid":1000,"stream":"stderr"}`,
		`{"type":"process.read","pid":1000,"stream":"stderr"}` + "\r\n",
		"\t" + `{ "stream" : "stderr" , "pid" : 1000 , "type" : "process.read" } `,
		`{"type":"process.read","pid":1000.0,"stream":"STDERR","format":"Raw"}`,
		`{"type":"process\u002eread","p\u0069d":1e3,"stream":"stderr"}`,
		`{"type":"process.read","pid":1000,"stream":"stderr","offset": null ,` +
			`"max_bytes":null,"request_id":null,"other":null}`,
	},
	`{"type":"process.start","command":"😀\\ud800","env":{"A":"é"}}`: {
		`{"type":"process.start","command":"\ud83d\uDE00\\ud800","env":{"A":"\u00e9","B":null},` +
			`"require_confirmation":false}`,
	},
}

func TestDecodeTakesEverySpelling(t *testing.T) {
	for clean, others := range spellings {
		want := mustDecode(t, clean)
		for _, line := range others {
			if got := mustDecode(t, line); !reflect.DeepEqual(got, want) {
				t.Errorf("%q\n got %+v\nwant %+v", line, got.Request, want.Request)
			}
		}
	}
}

func TestDecodeKeepsTheRequestIDAsWritten(t *testing.T) {
	for _, id := range []string{`7`, `-1.50`, `12345678901234567890123`, `""`, `"\u0061"`} {
		for _, rest := range []string{`"type":"ping"`, `"type":"pong"`, `"type":"process.stop"`, `"pid":1`} {
			if env, _ := Decode([]byte(`{` + rest + `, "request_id": ` + id + ` }`)); string(env.ID) != id {
				t.Errorf("beside %s, request_id %s became %s", rest, id, env.ID)
			}
		}
	}
}
