package cli

import (
	"strings"
	"testing"
)

const notFound = `{"ok":false,"error":{"code":"not_found","message":"no such terminal"}}`

func TestPipedRepliesAndExitStatuses(t *testing.T) {
	for reply, want := range map[string]outcome{
		`{"ok":true,"new_field":1}`: {stdout: `{"ok":true,"new_field":1}` + "\n"},
		notFound:                    {stdout: notFound + "\n", status: 1},
		"": {
			stderr: "deskbrid: the connection to the daemon was lost; the request may have run", status: 3,
		},
	} {
		m := newMock(t, reply)
		got := m.run("terminal.kill", "w")
		if got.stdout != want.stdout || got.status != want.status || !strings.HasPrefix(got.stderr, want.stderr) {
			t.Errorf("%s: got %+v, want %+v", reply, got, want)
		}
		if m.received() != `{"id":"w","type":"terminal.kill"}` {
			t.Errorf("sent %s", m.received())
		}
	}
}

func TestRepliesOnATerminal(t *testing.T) {
	for _, c := range []struct{ line, reply, want string }{
		{"ping", okReply, "ok\n"},
		{"ping --json", okReply, okReply + "\n"},
		{"terminal.kill w", notFound, "deskbrid: no such terminal (not_found)\n"},
		{"terminal.write w x", `{"ok":false,"error":{"code":"timeout","message":"stuck\u001b"},"written":7}`,
			"deskbrid: stuck\\x1b (timeout; 7 bytes were written)\n"},
		{"terminal.create", `{"ok":true,"id":"pty_1","pid":7}`, "id   pty_1\npid  7\n"},
		{"daemon.info", `{"ok":true,"uptime_ms":1500}`, "uptime_ms  1500 (1.5s)\n"},
		{"daemon.info", `{"ok":true,"uptime_ms":185200}`, "uptime_ms  185200 (3m05s)\n"},
		{"process.run x", `{"ok":true,"exited":true,"exit_code":0,"stdout":"a\tb\n","stderr":"c\u0007"}`,
			"a\tb\nc\\a\n"},
		{"process.run x", `{"ok":true,"exited":true,"exit_code":137,"signal":"KILL","stdout":"a"}`,
			"a\ndeskbrid: exit code 137 (KILL)\n"},
		{"terminal.run w x", `{"ok":true,"reason":"input","output":"Password: ","secret":true}`,
			"Password: \ndeskbrid: waiting for a password; answer with --data or --keys, " +
				"or pass it to a person with --ask-user\n"},
		{"terminal.read w", `{"ok":true,"data":"\u009b1m\n","dropped":3}`,
			"deskbrid: 3 bytes were overwritten before they were read\n\\u009b1m\n"},
		{"terminal.read w --format raw", `{"ok":true,"data":"\u001b[1m\n"}`, "\x1b[1m\n"},
		{"terminal.screen w", `{"ok":true,"scrollback":["old"],"lines":["ab","",""],` +
			`"styles":[{"row":0,"col":1,"len":1,"fg":1}]}`,
			"old\na\x1b[31mb\x1b[m\n"},
		{"process.list", `{"ok":true,"processes":[{"pid":7,"user":"me",` +
			`"state":"running","rss_bytes":2048,"command":"x\n` + strings.Repeat("y", 99) + `"}]}`,
			"PID  USER  STATE    CPU%   RSS  COMMAND\n" +
				"  7  me    running   0.0  2.0K  x\\n" + strings.Repeat("y", 44) + "…\n"},
		{"confirmation.list", `{"ok":true,"pending":[{"confirmation_id":"c","summary":"` +
			strings.Repeat("y", 99) + `\r"}]}`,
			"CONFIRMATION_ID  ACTION  SUMMARY" + strings.Repeat(" ", 96) + "PEER_PID  EXPIRES_AT\n" +
				"c                -       " + strings.Repeat("y", 99) + "\\r         -  -\n"},
		{"service.stop s", `{"ok":true,"name":"s","pid":null,"ports":[1,2],"output_tail":"a\nb\u001b\n"}`,
			"name   s\npid    -\nports  1, 2\n\noutput_tail:\na\nb\\x1b\n"},
	} {
		if got := newMock(t, c.reply).onTerminal(t, strings.Fields(c.line)...); got != c.want {
			t.Errorf("%s\n got %q\nwant %q", c.line, got, c.want)
		}
	}
}

func TestFollowAsksAgainAtTheSameOffset(t *testing.T) {
	m := newMock(t,
		`{"ok":true,"data":"/2E=","next_offset":12,"dropped":10}`,
		"",
		`{"ok":true,"data":"Yg==","next_offset":13,"eof":true}`)
	want := outcome{stdout: "\xffab", stderr: "deskbrid: 10 bytes were overwritten before they were read\n"}
	if got := m.run("process.read", "5", "--follow"); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if sent := m.received(); strings.Count(sent, `"offset":0,`) != 1 || strings.Count(sent, `"offset":12,`) != 2 {
		t.Errorf("sent %s", sent)
	}
}
