package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

const v2Socket = "v2.sock"

func withV2() option { return func(d *daemon) { withFlags("--v2-socket", d.path(v2Socket))(d) } }

// v2Conn is a client of the dialect. Like the Python one, it cannot take a line over 64 KiB.
type v2Conn struct {
	*rawConn
	greeting string
}

func (d *daemon) v2() *v2Conn {
	d.t.Helper()
	c := &v2Conn{rawConn: d.rawAt(d.path(v2Socket))}
	c.greeting = c.receive()
	return c
}

func (c *v2Conn) askf(format string, args ...any) string {
	c.d.t.Helper()
	line := c.ask(fmt.Sprintf(format, args...))
	if len(line)+1 > 64<<10 {
		c.d.t.Fatalf("a reply has %d bytes: %.200s", len(line)+1, line)
	}
	return line
}

// like checks a whole line, in which each … is any text. It returns those texts.
func like(t testing.TB, line, want string) []string {
	t.Helper()
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", "(.*?)") + "$"
	match := regexp.MustCompile(pattern).FindStringSubmatch(line)
	if match == nil {
		t.Fatalf("\n got %.1000s\nwant %s", line, want)
	}
	return match[1:]
}

// ok sends a request with these members, and checks the data of its reply.
func (c *v2Conn) ok(members, data string) []string {
	c.d.t.Helper()
	reply := c.askf(`{"id":"r",%s}`, members)
	return like(c.d.t, reply, `{"type":"response","id":"r","seq":…,"status":"ok","data":`+data+`}`)[1:]
}

func (c *v2Conn) refused(members, code, message string) {
	c.d.t.Helper()
	like(c.d.t, c.askf(`{"id":"r",%s}`, members),
		`{"type":"response","id":"r","seq":…,"status":"error","error":{"code":"`+code+`","message":"`+message+`"}}`)
}

// held returns the id of the confirmation that a request has to get.
func (c *v2Conn) held(members string) string {
	c.d.t.Helper()
	return like(c.d.t, c.askf(`{"id":"r",%s}`, members),
		`{"type":"response","id":"r","seq":…,"status":"action_requires_confirmation","confirmation_id":"…"}`)[1]
}

func v2Data[T any](c *v2Conn, members string) T {
	c.d.t.Helper()
	var reply struct{ Data *T }
	line := c.askf(`{%s}`, members)
	if err := json.Unmarshal([]byte(line), &reply); err != nil || reply.Data == nil {
		c.d.t.Fatalf("%.1000s: %v", line, err)
	}
	return *reply.Data
}

// terminal runs a script on a new terminal. It returns the member that names that, and its id.
func (c *v2Conn) terminal(script string) (member, id string) {
	c.d.t.Helper()
	path := c.d.writeFile(fmt.Sprint("script", time.Now().UnixNano()), "#!/bin/sh\n"+script)
	id = c.ok(`"type":"terminal.create","shell":"`+path+`"`, `{"terminal_id":"…",…}`)[0]
	return `"terminal_id":"` + id + `"`, id
}

func (c *v2Conn) awaitExit(id string) {
	c.d.t.Helper()
	must(c.d, &messages.TerminalWait{Terminal: terminal(id)})
}

type v2Output struct {
	Output    string
	Bytes     int
	Remaining int `json:"remaining_bytes"`
	Dropped   int `json:"dropped_bytes"`
	Closed    bool
}

func TestV2Envelope(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2())
	c := d.v2()
	like(t, c.greeting, fmt.Sprintf(`{"type":"connected","id":"server","seq":0,`+
		`"data":{"version":%q,"protocol":"deskbrid-v2","uid":%d,"session":"default"}}`,
		must(d, &messages.DaemonInfo{}).Version, os.Geteuid()))
	if info, err := os.Stat(d.path(v2Socket)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}

	// All at once: the wait holds up what follows it.
	c.send(fmt.Sprintf(`{"type":"process.wait","id":"a","pid":%d,"timeout_ms":50}`, os.Getpid()), "",
		`{"type":"ping","id":"b"}`+"\r",
		`{"type":`, `{"type":"terminal.list","id":7,"colour":"red","timeout_ms":1}`,
		strings.Repeat("x", 9<<20), `{"type":"terminal.list"}`,
		`{"type":"disconnect","id":"c"}`, `{"type":"terminal.create"}`)
	for _, want := range []string{
		`{"type":"response","id":"a","seq":1,"status":"ok","data":{…}}`,
		`{"type":"pong","id":"ping","seq":2}`,
		`{"type":"response","id":"?","seq":3,"status":"error",` +
			`"error":{"code":"INVALID_PARAMS","message":"the line is not JSON…"}}`,
		`{"type":"response","id":7,"seq":4,"status":"ok","data":{"terminals":[]}}`,
		`{"type":"response","id":"?","seq":5,"status":"error",` +
			`"error":{"code":"INVALID_PARAMS","message":"the request line is longer…"}}`,
		`{"type":"response","id":"?","seq":6,"status":"ok","data":{"terminals":[]}}`,
		`{"type":"disconnected","id":"dc","seq":7}`,
	} {
		like(t, c.receive(), want)
	}
	if rest, err := io.ReadAll(c.lines); len(rest) > 0 || os.IsTimeout(err) {
		t.Errorf("after disconnect came %q, %v", rest, err)
	}
	d.v2().ok(`"type":"terminal.list"`, `{"terminals":[]}`)

	must(d, &messages.DaemonStop{})
	d.wait()
	if d.exists(v2Socket) {
		t.Error("the socket was left behind")
	}
}

func (d *daemon) exists(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

func TestV2Errors(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2(), withConfig("terminal.max_sessions = 1"))
	c := d.v2()
	term, _ := c.terminal("sleep 600")
	for _, row := range [][3]string{
		{`"type":"windows.list"`, "NOT_SUPPORTED", "…windows.list…"},
		{`"type":"screenshot","dry_run":true`, "NOT_SUPPORTED", "…"},
		{`"type":"confirmation.confirm"`, "NOT_SUPPORTED", "…"},
		{`"type":"daemon.stop"`, "NOT_SUPPORTED", "…"},
		{`"type":"terminal.raed"`, "INVALID_PARAMS", "unknown action…"},
		{`"pid":1`, "INVALID_PARAMS", `parameter \"type\" is required`},
		{`"type":"process.start","command":"ls"`, "INVALID_PARAMS", `parameter \"command\" must be an array…`},
		{`"type":"process.start","command":[]`, "INVALID_PARAMS", `parameter \"command\"…`},
		{`"type":"process.start","command":["ls",1]`,
			"INVALID_PARAMS", `parameter \"command\" must be an array of strings`},
		{`"type":"process.start","command":["ls"],"workdir":3`, "INVALID_PARAMS", `parameter \"workdir\"…`},
		{`"type":"process.start","command":["ls"],"dry_run":"yes"`, "INVALID_PARAMS", `parameter \"dry_run\"…`},
		{`"type":"process.exists"`, "INVALID_PARAMS", `parameter \"pid\" is required`},
		{`"type":"process.exists","pid":0`, "INVALID_PARAMS", `parameter \"pid\"…`},
		{`"type":"terminal.read"`, "INVALID_PARAMS", `parameter \"terminal_id\" is required`},
		{`"type":"terminal.read","flush":0,` + term, "INVALID_PARAMS", `parameter \"flush\"…`},
		{`"type":"terminal.write",` + term, "INVALID_PARAMS", `parameter \"input\" is required`},
		{`"type":"terminal.resize","rows":0,"cols":1,` + term, "INVALID_PARAMS", `parameter \"rows\"…`},
		{`"type":"terminal.kill","signal":"NOPE",` + term, "INVALID_PARAMS", `parameter \"signal\"…`},
		{fmt.Sprintf(`"type":"process.signal","signal":"CONT","pid":%d`, d.pid),
			"PERMISSION_DENIED", "…the daemon itself"},
		{fmt.Sprintf(`"type":"process.stop","signal":"CONT","pid":%d`, d.pid),
			"PERMISSION_DENIED", "…the daemon itself"},
		{`"type":"process.start","command":["no-such-program"]`, "INTERNAL_ERROR", "…no such program…"},
		{`"type":"terminal.read","terminal_id":"pty_x"`, "INTERNAL_ERROR", "…no such terminal"},
		{`"type":"terminal.create"`, "INTERNAL_ERROR", "…terminal.max_sessions"},
	} {
		c.refused(row[0], row[1], row[2])
	}
}

func TestV2Processes(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2(), withConfig("process.stop_timeout_ms = 0"))
	c := d.v2()
	d.writeFile("dir/main", `#!/bin/sh
for s in TERM USR1 USR2; do trap "echo $s >>heard" $s; done
sleep 600 & echo $! >child; echo $WORD >heard
while :; do wait; done`)
	pid := c.ok(`"type":"process.start","command":["./main","a b"],"workdir":"dir","env":{"WORD":"up"}`,
		`{"pid":…,"command":["./main","a b"]}`)[0]
	heard := func(want string) {
		t.Helper()
		await(t, want, func() bool { return d.exists("dir/heard") && d.readFile("dir/heard") == want })
	}
	heard("up\n")
	c.ok(`"type":"process.exists","pid":`+pid, `{"pid":`+pid+`,"exists":true}`)
	list := c.ok(`"type":"process.list"`, `{"processes":…}`)[0]
	row := `{"user":"[^"]+","pid":` + pid +
		`,"cpu":"\d+\.\d","mem":"\d+\.\d","command":"/bin/sh ./main a b"}`
	if !regexp.MustCompile(row).MatchString(list) {
		t.Errorf("%s is not in %s", pid, list)
	}

	c.ok(`"type":"process.signal","signal":"SIGUSR1","pid":`+pid, `{"signaled":`+pid+`,"signal":10}`)
	heard("up\nUSR1\n")
	c.ok(`"type":"process.stop","pid":`+pid, `{"stopped":`+pid+`,"signal":15}`)
	heard("up\nUSR1\nTERM\n")
	c.ok(`"type":"process.stop","signal":12,"pid":`+pid, `{"stopped":`+pid+`,"signal":12}`)
	heard("up\nUSR1\nTERM\nUSR2\n")
	// With no grace period, KILL would have come by now.
	c.ok(`"type":"process.wait","timeout_ms":200,"pid":`+pid, `{"pid":`+pid+`,"exited":false,"timeout_ms":200}`)

	c.ok(`"type":"process.stop","signal":"KILL","pid":`+pid, `{"stopped":`+pid+`,"signal":9}`)
	c.ok(`"type":"process.wait","pid":`+pid, `{"pid":`+pid+`,"exited":true,"elapsed_ms":…}`)
	c.ok(`"type":"process.exists","pid":`+pid, `{"pid":`+pid+`,"exists":false}`)
	c.ok(`"type":"process.wait","pid":2147483647`, `{"pid":2147483647,"exited":true,"elapsed_ms":…}`)

	// The stops spared its child, for which a wait has 30 s.
	child := strings.TrimSpace(d.readFile("dir/child"))
	c.send(`{"type":"process.wait","pid":` + child + `}`)
	await(t, "the wait's timeout", func() bool {
		actor, err := try(d, &messages.DebugInspect{Actor: messages.Actor{Path: "processes/" + child}})
		return err == nil && slices.ContainsFunc(actor.Timers, func(timer messages.Timer) bool {
			return timer.DueMs > 20000 && timer.DueMs <= 30000
		})
	})
	d.v2().ok(`"type":"process.stop","pid":`+child, `{"stopped":`+child+`,"signal":15}`)
	like(t, c.receive(), `…"exited":true…`)
}

func TestV2Terminals(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2())
	c := d.v2()
	began := time.Now().Unix()
	made := c.ok(`"type":"terminal.create","cwd":"/usr","env":{"PS1":"","WORD":"wörd"},"rows":30,"cols":100`,
		`{"terminal_id":"…","rows":30,"cols":100,"pid":…,"shell":"/bin/sh","created_at":…}`)
	id, term := made[0], `"terminal_id":"`+made[0]+`"`
	if made[2] < fmt.Sprint(began) || made[2] > fmt.Sprint(time.Now().Unix()) ||
		len(made[2]) != len(fmt.Sprint(began)) {
		t.Errorf("created_at is %s at %d", made[2], began)
	}
	c.ok(`"type":"terminal.resize","rows":31,"cols":101,`+term, `{`+term+`,"rows":31,"cols":101}`)
	const typed = `echo $WORD $PWD $(stty size)\r\n`
	c.ok(`"type":"terminal.write","input":"echo $WORD $PWD $(stty size)\n",`+term, `{`+term+`,"bytes_written":29}`)
	await(t, "the output", func() bool {
		return v2Data[v2Output](c, `"type":"terminal.read","flush":false,`+term).Bytes == 49
	})

	read := func(members, data string) {
		t.Helper()
		c.ok(`"type":"terminal.read",`+members+term, `{`+term+`,`+data+`}`)
	}
	list := func(rest string) {
		t.Helper()
		c.ok(`"type":"terminal.list"`, `{"terminals":[{`+term+`,"rows":31,"cols":101,"pid":`+made[1]+
			`,"shell":"/bin/sh","created_at":`+made[2]+`,"cwd":"/usr",`+rest+`}]}`)
	}
	list(`"closed":false,"buffered_bytes":49`)
	read(`"flush":false,"max_bytes":4,`, `"output":"echo","bytes":4,"remaining_bytes":45,"closed":false`)
	read(`"max_bytes":30,`, `"output":"`+typed+`","bytes":30,"remaining_bytes":19,"closed":false`)
	read(`"flush":false,`, `"output":"wörd /usr 31 101\r\n","bytes":19,"remaining_bytes":0,"closed":false`)

	d.killWorker()
	c = d.v2()
	read(``, `"output":"wörd /usr 31 101\r\n","bytes":19,"remaining_bytes":0,"closed":false`)
	read(``, `"output":"","bytes":0,"remaining_bytes":0,"closed":false`)
	must(d, &messages.DaemonRestart{})
	c = d.v2()
	c.ok(`"type":"terminal.write","input":"exit\n",`+term, `{…}`)
	c.awaitExit(id)
	list(`"closed":true,"buffered_bytes":6`)
	read(`"max_bytes":4,`, `"output":"exit","bytes":4,"remaining_bytes":2,"closed":true`)
	c.refused(`"type":"terminal.write","input":"x",`+term, "INTERNAL_ERROR", "…has ended")
	c.ok(`"type":"terminal.kill",`+term, `{`+term+`,"killed":true,"signal":1}`)
	c.ok(`"type":"terminal.list"`, `{"terminals":[]}`)
}

func TestV2ExpandsATildeInAWorkingDirectory(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2())
	c := d.v2()
	d.writeFile("proj/file", "")
	for cwd, want := range map[string]string{"~": d.home, "~/proj": d.path("proj")} {
		for _, members := range []string{
			`"type":"terminal.create","cwd":"`, `"type":"process.start","command":["sleep","300"],"workdir":"`,
		} {
			pid := v2Data[struct{ Pid int }](c, members+cwd+`"`).Pid
			got, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
			check(t, err)
			expectSame(t, got, want)
		}
	}
	c.refused(`"type":"terminal.create","cwd":"~proj"`, "INTERNAL_ERROR", `…bad cwd \"~proj\"…`)
}

func TestV2IgnoresAClick(t *testing.T) {
	t.Parallel()
	c := startDaemon(t, withV2()).v2()
	term, _ := c.terminal("exec cat")
	// A native write would be refused, since cat has not asked for the mouse.
	c.ok(`"type":"terminal.write","input":"x","click":{"row":1,"col":1},`+term, `{`+term+`,"bytes_written":1}`)
}

func TestV2KillSignalsTheTreeOnceAndForgetsTheID(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2(), withConfig("process.stop_timeout_ms = 0"))
	c := d.v2()
	d.writeFile("listen", `#!/bin/sh
for s in HUP USR1; do trap "echo $s >>$1" $s; done
echo $$ >$1; while :; do sleep 600 & wait; done`)
	term, id := c.terminal(`(setsid ./listen far &); exec ./listen near`)
	lines := func(name string) []string {
		if !d.exists(name) {
			return nil
		}
		return strings.Fields(d.readFile(name))
	}
	await(t, "both to listen", func() bool { return len(lines("far")) == 1 && len(lines("near")) == 1 })
	c.ok(`"type":"terminal.kill","signal":"USR1",`+term, `{`+term+`,"killed":true,"signal":10}`)
	c.refused(`"type":"terminal.read",`+term, "INTERNAL_ERROR", "…no such terminal")
	await(t, "both to hear", func() bool { return len(lines("far")) == 2 && len(lines("near")) == 2 })

	d.killWorker()
	c = d.v2()
	c.ok(`"type":"terminal.list"`, `{"terminals":[]}`)
	for _, name := range []string{"far", "near"} {
		pid := lines(name)[0]
		c.ok(`"type":"process.wait","timeout_ms":100,"pid":`+pid, `{…"exited":false…}`)
		if heard := lines(name)[1:]; !slices.Equal(heard, []string{"USR1"}) {
			t.Errorf("%s heard %s", name, heard)
		}
		c.ok(`"type":"process.stop","pid":`+pid, `{…}`)
	}
	await(t, "its actor to end with it", func() bool {
		isTerminal := func(a messages.ActorRow) bool { return strings.HasSuffix(a.Path, id) }
		return !slices.ContainsFunc(must(d, &messages.DebugTree{}).Actors, isTerminal)
	})
}

func TestV2DryRunDoesNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2(), withConfig(`confirm.actions = ["process.start"]`))
	c := d.v2()
	term, id := c.terminal("printf hi; exec cat")
	d.awaitScreen(id, "hi")
	before := c.ok(`"type":"terminal.list"`, "…")[0]
	pid := like(t, before, `…"pid":…,…`)[1]
	for _, members := range []string{
		`"process.start","command":["sleep","600"]`, `"process.stop","pid":` + pid,
		`"process.signal","signal":"KILL","pid":` + pid,
		`"terminal.create"`, `"terminal.write","input":"x",` + term, `"terminal.read",` + term,
		`"terminal.resize","rows":9,"cols":9,` + term, `"terminal.kill",` + term,
	} {
		c.ok(`"dry_run":true,"type":`+members, `{"dry_run":true,…}`)
	}
	c.ok(`"type":"process.wait","timeout_ms":100,"dry_run":false,"pid":`+pid, `{…"exited":false…}`)
	c.ok(`"type":"terminal.list"`, before)
	if pending := must(d, &messages.ConfirmationList{}).Pending; len(pending) > 0 {
		t.Errorf("a dry run is held: %+v", pending)
	}
}

func TestV2Events(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2())
	c := d.v2()
	c.ok(`"type":"subscribe","events":["window.focused"]`, `{"events":[]}`)
	c.ok(`"type":"subscribe","events":["file.*","process.*","terminal.created"]`, `{…}`)
	c.ok(`"type":"unsubscribe","events":["process.started"]`, `{"events":["process.exited","terminal.created"]}`)
	pid := must(d, &messages.ProcessStart{Launch: launch("false")}).Pid
	like(t, c.receive(), fmt.Sprintf(`{"type":"event","id":"process.exited",`+
		`"data":{"event":"process.exited","time":"…","pid":%d,"exit_code":1}}`, pid))
	id := d.createTerminal("cat")
	like(t, c.receive(), `{"type":"event","id":"terminal.created","data":{…"terminal_id":"`+id+`"}}`)
}

func TestV2ReadsFitAndLoseNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2())
	const size = 1 << 20
	for name, unit := range map[string]string{
		"escapes": "\x1b", "letters": "a", "quotes": `"\`, "invalid": "\xff", "mixed": "€\x01\u2028é😀\x7fab",
	} {
		c := d.v2()
		printed := strings.Repeat(unit, 150000/len(unit))
		if name == "escapes" {
			printed = strings.Repeat(unit, size)
		}
		term, id := c.terminal("cat " + d.writeFile(name, printed))
		c.awaitExit(id)
		reply := c.askf(`{"type":"terminal.read","flush":false,"id":%q,%s}`, strings.Repeat("i", 16000), term)
		like(t, reply, `…"status":"ok"…`)
		var got strings.Builder
		reads := 0
		for left := len(printed); left > 0; reads++ {
			piece := v2Data[v2Output](c, `"type":"terminal.read","max_bytes":9999999,`+term)
			left -= piece.Bytes
			if piece.Bytes == 0 || piece.Remaining != left || piece.Dropped != 0 {
				t.Fatalf("%s: %d bytes are left after %+.20v", name, left, piece)
			}
			got.WriteString(piece.Output)
		}
		if got.String() != string([]rune(printed)) || name == "letters" && reads > 3 {
			t.Errorf("%s: got %d bytes in %d reads", name, got.Len(), reads)
		}
	}

	c := d.v2()
	term, id := c.terminal(fmt.Sprintf("head -c %d /dev/zero", size+5))
	c.awaitExit(id)
	c.ok(`"type":"terminal.read","max_bytes":6,`+term,
		fmt.Sprintf(`{…"bytes":6,"remaining_bytes":%d,"closed":true,"dropped_bytes":5}`, size-6))
}

func TestV2ListsAndEchoesFit(t *testing.T) {
	t.Parallel()
	const count = 420
	d := startDaemon(t, withV2(), withConfig("terminal.max_sessions = 1000"))
	c := d.v2()
	long := strings.Repeat(`\u0001`, 100000)
	pid := c.ok(`"type":"process.start","command":["sh","-c","sleep 600; :","`+long+`"]`,
		`{"pid":…,"command":["sh","-c","sleep 600; :","…bytes more)"]}`)[0]
	c.ok(`"type":"process.start","command":["true"`+strings.Repeat(`,"a"`, 40000)+`]`,
		`{"pid":…,"command":["true","a",…]}`)
	c.refused(`"type":"terminal.read","terminal_id":"`+long+`"`, "INTERNAL_ERROR", "…")
	c.refused(`"type":"`+long+`"`, "INVALID_PARAMS", "…")
	c.refused(`"type":"process.start","command":["true"],"workdir":"`+long+`"`, "INTERNAL_ERROR", "…")
	like(t, c.askf(`{"type":"terminal.list","id":"%s"}`, long), `…"id":"?"…INVALID_PARAMS…`)

	type listing struct {
		Processes, Terminals []json.RawMessage
		Omitted              int
	}
	cwd := d.path(strings.Repeat(strings.Repeat("d", 200)+"/", 10))
	check(t, os.MkdirAll(cwd, 0o755))
	var last string
	for i := range count {
		last = c.ok(`"type":"terminal.create","shell":"cat","cwd":"`+cwd+`"`, `{"terminal_id":"…",…}`)[0]
		if i == 99 {
			if list := v2Data[listing](c, `"type":"terminal.list"`); len(list.Terminals) != 100 {
				t.Errorf("%d of 100 terminals are listed", len(list.Terminals))
			}
		}
	}
	list := v2Data[listing](c, `"type":"terminal.list"`)
	n := len(list.Terminals)
	if n < 100 || n+list.Omitted != count || !strings.Contains(string(list.Terminals[n-1]), last) {
		t.Errorf("%d terminals are listed and %d omitted", n, list.Omitted)
	}
	list = v2Data[listing](c, `"type":"process.list"`)
	ours := func(row json.RawMessage) bool { return strings.Contains(string(row), `"pid":`+pid+",") }
	if len(list.Processes) != 200 || list.Omitted < count-200 || !slices.ContainsFunc(list.Processes, ours) {
		t.Errorf("%d processes are listed and %d omitted; %s must be there", len(list.Processes), list.Omitted, pid)
	}
}

func TestV2HeldRequests(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2(), withConfig("confirm.patterns = ['touch']\nconfirm.actions = ['process.stop']"))
	c := d.v2()
	term, id := c.terminal("printf hi; exec sh")
	d.awaitScreen(id, "hi")
	decide := func(id string) messages.Confirmation { return messages.Confirmation{ConfirmationID: id} }

	denied := c.held(`"type":"process.start","command":["touch","denied"]`)
	started := c.held(`"type":"process.start","command":["touch","started"]`)
	c.ok(`"type":"terminal.write","input":"tou",`+term, `{…}`)
	typed := c.held(`"type":"terminal.write","input":"ch typed\n",` + term)
	read := c.held(`"type":"terminal.read","require_confirmation":true,` + term)
	must(d, &messages.ConfirmationDeny{Confirmation: decide(denied)})
	must(d, &messages.ConfirmationConfirm{Confirmation: decide(read)})
	// Neither has a second reply, and the read has consumed nothing.
	c.ok(`"type":"terminal.read",`+term, `{…"output":"hi…}`)

	c.Close()
	await(t, "the client to be missed", func() bool { return must(d, &messages.DaemonInfo{}).Connections == 1 })
	if d.exists("started") || d.exists("typed") {
		t.Fatal("a held request has run")
	}
	must(d, &messages.ConfirmationConfirm{Confirmation: decide(started)})
	must(d, &messages.ConfirmationConfirm{Confirmation: decide(typed)})
	await(t, "both to run", func() bool { return d.exists("started") && d.exists("typed") })

	sleeper := must(d, &messages.ProcessStart{Launch: launch("sleep", "600")}).Pid
	stop := d.v2().held(fmt.Sprint(`"type":"process.stop","pid":`, sleeper))
	d.killWorker()
	mustFail(d, messages.NotFound, &messages.ConfirmationConfirm{Confirmation: decide(stop)})
	if d.exists("denied") {
		t.Error("a denied request has run")
	}
}
