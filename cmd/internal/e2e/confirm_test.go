package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// guarded holds any command that begins with the word touch.
const guarded = "confirm.patterns = ['(^|[ ;])touch \\w+']\n"

// heldCall is a request that waits for confirmation, on a connection of its own.
type heldCall struct {
	*rawConn
	messages.ConfirmationRow
}

func (d *daemon) pending() []messages.ConfirmationRow {
	d.t.Helper()
	return must(d, &messages.ConfirmationList{}).Pending
}

// nextHold returns the request that is held, once there is one and no other.
func (d *daemon) nextHold() messages.ConfirmationRow {
	d.t.Helper()
	var rows []messages.ConfirmationRow
	await(d.t, "one held request", func() bool { rows = d.pending(); return len(rows) == 1 })
	return rows[0]
}

func (d *daemon) hold(format string, args ...any) heldCall {
	d.t.Helper()
	conn := d.raw()
	conn.send(fmt.Sprintf(format, args...))
	return heldCall{conn, d.nextHold()}
}

func confirmOf(id string) *messages.ConfirmationConfirm {
	return &messages.ConfirmationConfirm{Confirmation: messages.Confirmation{ConfirmationID: id}}
}

func denyOf(id string) *messages.ConfirmationDeny {
	return &messages.ConfirmationDeny{Confirmation: messages.Confirmation{ConfirmationID: id}}
}

func (h heldCall) confirm() {
	h.d.t.Helper()
	must(h.d, confirmOf(h.ConfirmationID))
	like(h.d.t, h.receive(), `{"ok":true…`)
}

func (h heldCall) deny() {
	h.d.t.Helper()
	must(h.d, denyOf(h.ConfirmationID))
	h.failsWith(messages.Denied)
}

func (h heldCall) failsWith(code messages.Code) {
	h.d.t.Helper()
	like(h.d.t, h.receive(), `{"ok":false…"code":"`+string(code)+`"…`)
}

// namedShell opens the terminal "t" and waits for its prompt.
func (d *daemon) namedShell(program string, args ...string) {
	d.t.Helper()
	must(d, &messages.TerminalCreate{
		Command: need(d.t, program), Name: "t",
		Environment: messages.Environment{Args: args, Env: map[string]string{"PS1": "ready> "}},
	})
	d.awaitScreen("t", "ready>")
}

func (d *daemon) awaitFile(name, text string) {
	d.t.Helper()
	await(d.t, fmt.Sprintf("%q in %s", text, name), func() bool { return d.exists(name) && d.readFile(name) == text })
}

// footprint is all that a request could have started or typed. The terminal "t" echoes what it gets.
func (d *daemon) footprint() string {
	d.t.Helper()
	must(d, &messages.TerminalWait{Terminal: terminal("t"), Idle: millis(50)})
	info := must(d, &messages.DaemonInfo{})
	return fmt.Sprint(d.exists("made"), info.Processes, info.Terminals, info.Services, d.screen("t"))
}

func TestAHeldRequestHasNoEffectByAnyRoute(t *testing.T) {
	t.Parallel()
	encoded := base64.StdEncoding.EncodeToString([]byte("touch made\n"))
	const program = `"command":"touch","args":["made"]`
	for name, route := range map[string]struct {
		action, listed, members string
		before                  messages.Request
	}{
		"start":   {"process.start", "process.start", program, nil},
		"run":     {"process.run", "process.start", `"command":"sh","args":["-c","true; touch made"]`, nil},
		"stdin":   {"process.run", "process.run", `"command":"sh","data":"true\ntouch made"`, nil},
		"service": {"service.start", "process.start", `"name":"s",` + program, nil},
		"create":  {"terminal.create", "terminal.create", program, nil},
		"pipe":    {"process.write", "process.write", `"pid":PID,"format":"base64","data":"` + encoded + `"`, nil},
		"write":   {"terminal.write", "terminal.write", `"id":"t","data":"true\rtouch made\r"`, nil},
		"base64":  {"terminal.write", "terminal.write", `"id":"t","format":"base64","data":"` + encoded + `"`, nil},
		"keys": {"terminal.write", "terminal.write",
			`"id":"t","data":"tou","keys":["c","h","Space","m","a","d","e","Enter"]`, nil},
		"paste": {"terminal.write", "terminal.write",
			`"id":"t","data":"touch made","paste":true,"keys":["Enter"]`, nil},
		"command": {"terminal.run", "terminal.write", `"id":"t","command":"touch made"`, nil},
		"answer": {"terminal.run", "terminal.run", `"id":"t","data":"touch made\n"`,
			&messages.TerminalWrite{
				Terminal: terminal("t"), Write: messages.Write{Data: "read -p 'Wh''at? ' x; $x\n"},
			}},
	} {
		for cause, how := range map[string]struct{ config, flag string }{
			"flag":    {flag: `"require_confirmation":true,`},
			"action":  {config: fmt.Sprintf("confirm.actions = [%q]", route.listed)},
			"pattern": {config: guarded},
		} {
			t.Run(name+"/"+cause, func(t *testing.T) {
				t.Parallel()
				d := startDaemon(t)
				d.namedShell("bash", "--norc")
				reader := launch("sh")
				reader.Stdin = true
				pid := must(d, &messages.ProcessStart{Launch: reader}).Pid
				if write, ok := route.before.(*messages.TerminalWrite); ok {
					must(d, write)
					d.awaitScreen("t", `What\?`)
				}
				if how.config != "" {
					d.writeFile(d.config, how.config)
					must(d, &messages.DaemonRestart{})
				}
				members := strings.ReplaceAll(route.members, "PID", fmt.Sprint(pid))
				line := fmt.Sprintf(`{"type":%q,%s%s}`, route.action, how.flag, members)

				before := d.footprint()
				held := d.hold("%s", line)
				if held.Action != route.action || !strings.Contains(held.Summary, "touch made") ||
					held.PeerPid != os.Getpid() {
					t.Errorf("the row is %+v", held.ConfirmationRow)
				}
				held.deny()
				held = d.hold("%s", line)
				if after := d.footprint(); after != before {
					t.Fatalf("%s\nbecame\n%s", before, after)
				}
				held.confirm()
				d.awaitFile("made", "")
			})
		}
	}
}

func TestARestartIsHeldAsItsServiceWas(t *testing.T) {
	t.Parallel()
	for _, config := range []string{guarded, `confirm.actions = ["process.start"]`} {
		d := startDaemon(t, withConfig(config))
		for name, rest := range map[string]string{"running": "; exec sleep 600", "stopped": ""} {
			const start = `{"type":"service.start","name":%q,"command":"sh","args":["-c","true; touch made%s"]}`
			d.hold(start, name, rest).confirm()
			d.awaitFile("made", "")
			check(t, os.Remove(d.path("made")))
			d.hold(`{"type":"service.restart","name":%q}`, name).deny()
			held := d.hold(`{"type":"service.restart","name":%q}`, name)
			if d.exists("made") || !strings.Contains(held.Summary, "touch made") {
				t.Errorf("%s, %s: it has run, or the summary %q lacks the command", config, name, held.Summary)
			}
			held.confirm()
			d.awaitFile("made", "")
			check(t, os.Remove(d.path("made")))
		}
	}
}

func TestWhatMatchesNothingIsNotHeld(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded+`confirm.actions = ["process.signal", "process.stop"]`))
	d.namedShell("sh")
	must(d, &messages.ProcessRun{Launch: launch("echo", "untouch able")})
	must(d, &messages.ServiceStart{
		Service: messages.Service{Name: "s"},
		Command: "sleep", Environment: messages.Environment{Args: []string{"600"}},
	})
	pid := *must(d, &messages.ServiceRestart{Service: messages.Service{Name: "s"}}).Pid
	d.write("t", "echo touch", "Enter")
	d.write("t", " me", "Enter")

	held := d.hold(`{"type":"process.signal","pid":%d,"signal":"KILL"}`, pid)
	like(t, held.Summary, fmt.Sprintf("process.signal %d KILL", pid))
	held.deny()
	held = d.hold(`{"type":"process.stop","pid":%d,"signal":"INT","scope":"process"}`, pid)
	like(t, held.Summary, fmt.Sprintf("process.stop %d INT", pid))
	if !must(d, &messages.ProcessExists{Pid: pid}).Exists {
		t.Error("a held signal was sent")
	}
	held.confirm()
}

func TestALineInPiecesIsMatchedWhole(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded), withFaults())
	d.namedShell("bash", "--norc")
	const enter = `{"type":"terminal.write","id":"t","keys":["Enter"]}`
	for i, interruption := range []func(){
		func() {},
		func() { d.write("t", "x", "BSpace") },
		func() { must(d, &messages.DebugCrash{Actor: messages.Actor{Path: "t"}}) },
		d.killWorker,
	} {
		name := fmt.Sprint("made", i)
		must(d, &messages.TerminalWrite{Terminal: terminal("t"), Write: messages.Write{Data: "tou"}, Paste: true})
		interruption()
		d.write("t", "ch ")
		d.write("t", name)
		for _, line := range []string{
			enter, enter,
			`{"type":"terminal.write","id":"t","data":"\n"}`,
			`{"type":"terminal.run","id":"t","keys":["C-m"]}`,
			`{"type":"terminal.write","id":"t","keys":["C-o"]}`, `{"type":"terminal.write","id":"t","keys":["C-d"]}`,
		} {
			d.hold("%s", line).deny()
		}
		held := d.hold(enter)
		like(t, strings.Replace(held.Summary, "x\x7f", "", 1), "t: touch "+name+"\n")
		if d.exists(name) {
			t.Fatal("the line has run")
		}
		held.confirm()
		d.awaitFile(name, "")
		d.awaitScreen("t", messages.Pattern(name+`\nready>`))
	}

	// A line that was rubbed out is not held against the next.
	for _, key := range []string{"C-c", "C-u"} {
		d.write("t", "tou")
		d.write("t", "ch never")
		d.hold(enter).deny()
		// A key that is typed ahead may find the terminal between two modes, and then rubs nothing out.
		d.awaitScreen("t", `^ready> touch never\s*\z`)
		d.write("t", "", key)
		d.awaitScreen("t", `^ready>\s*\z`)
		d.write("t", "", "Enter")
	}
	// Unless the cursor had moved, and C-u may have spared it.
	d.write("t", "tou")
	d.write("t", "ch never", "Home", "C-u")
	d.hold(enter).deny()
	if d.exists("never") {
		t.Error("a denied line has run")
	}
}

func TestKeysThatAnotherProgramTookDoNotHideALine(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	d.namedShell("bash", "--norc")
	d.write("t", `bash -c 'read -n1 -p Any""key'; echo o''ver`, "Enter")
	d.awaitScreen("t", "Anykey")
	d.write("t", "q")
	d.awaitScreen("t", `over\nready>`)
	for _, r := range "touch made" {
		d.write("t", string(r))
	}
	d.hold(`{"type":"terminal.write","id":"t","data":"\r"}`).deny()
}

func TestPiecesOnAPipeAreMatchedBeforeItCloses(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	reader := launch("sh")
	reader.Stdin = true
	pid := must(d, &messages.ProcessStart{Launch: reader}).Pid
	for _, piece := range []string{"tou", "ch made"} {
		must(d, &messages.ProcessWrite{Process: process(pid), Write: messages.Write{Data: piece}})
		d.killWorker()
	}
	d.hold(`{"type":"process.write","pid":%d,"data":"\n"}`, pid).deny()
	d.hold(`{"type":"process.write","pid":%d,"close":true}`, pid).confirm()
	d.awaitFile("made", "")
}

func TestPiecesInPipelinedRunsAreMatchedWhole(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	d.namedShell("sh")
	must(d, &messages.TerminalRun{Terminal: terminal("t"), Command: "read x; $x"})
	d.hold("%s\n%s", `{"type":"terminal.run","request_id":1,"id":"t","data":"touch "}`,
		`{"type":"terminal.run","request_id":2,"id":"t","keys":["x","Enter"]}`)
}

func TestLaterInputQueuesBehindAHeldWrite(t *testing.T) {
	t.Parallel()
	for name, members := range map[string]string{
		"write": `"type":"terminal.write","data":"echo first >>order\n"`,
		"run":   `"type":"terminal.run","command":"echo first >>order"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t)
			d.namedShell("sh")
			const line = `{"id":"t","require_confirmation":true,%s}`
			later := func(word string) inFlight[messages.Written] {
				write := messages.Write{Data: "echo " + word + " >>order\n", Timeout: millis(1500)}
				return begin(d, &messages.TerminalWrite{Terminal: terminal("t"), Write: write})
			}
			held := d.hold(line, members)
			second := later("second")
			other := d.createTerminal("cat")
			d.write(other, "free")
			// Longer than the write's timeout, which does not run meanwhile.
			must(d, &messages.TerminalWait{Terminal: terminal("t"), Idle: millis(1600)})
			like(t, d.screen("t"), "ready>")
			held.confirm()
			second.must()
			d.awaitFile("order", "first\nsecond\n")

			held = d.hold(line, members)
			third := later("third")
			held.deny()
			third.must()
			held = d.hold(line, members)
			fourth := later("fourth")
			held.Close()
			fourth.must()
			d.awaitFile("order", "first\nsecond\nthird\nfourth\n")
		})
	}
}

func TestATimeoutCountsFromTheConfirmation(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	held := d.hold(`{"type":"process.run","require_confirmation":true,"command":"sleep","args":["0.1"],"timeout":2000}`)
	must(d, &messages.ProcessWait{Process: process(os.Getpid()), Timeout: millis(2000)})
	must(d, confirmOf(held.ConfirmationID))
	like(t, held.receive(), `{"ok":true,…"reason":"exit"…`)
}

// resolutions returns a function that checks the events of the next hold.
func (d *daemon) resolutions() func(id, outcome string) {
	events := d.raw()
	events.ask(`{"type":"event.subscribe","events":["confirmation.*"]}`)
	return func(id, outcome string) {
		d.t.Helper()
		like(d.t, events.receive(), `{"event":"confirmation.requested",…"confirmation_id":"`+id+`"…`)
		like(d.t, events.receive(),
			`{"event":"confirmation.resolved",…"confirmation_id":"`+id+`"…"outcome":"`+outcome+`"}`)
		mustFail(d, messages.NotFound, confirmOf(id))
		mustFail(d, messages.NotFound, denyOf(id))
	}
}

const heldStart = `{"type":"process.start","require_confirmation":true,"command":"touch","args":["made"]}`

func TestAHoldExpires(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("confirm.timeout_ms = 200"))
	d.namedShell("sh")
	resolved, conn := d.resolutions(), d.raw()
	const heldWrite = `{"type":"terminal.write","require_confirmation":true,"id":"t","data":"touch made\n"}`
	for _, line := range []string{heldStart, heldWrite} {
		began := time.Now()
		const expired = `{"ok":false,"error":{"code":"denied",` +
			`"message":"nobody answered confirmation … within 200 ms"}}`
		id := like(t, conn.ask(line), expired)[0]
		if waited := time.Since(began); waited < 200*time.Millisecond {
			t.Errorf("it expired after %v", waited)
		}
		resolved(id, "expired")
	}
	must(d, &messages.TerminalRun{Terminal: terminal("t"), Command: "true"})
	if d.exists("made") {
		t.Error("an expired request has run")
	}
}

func TestEveryWayThatAHoldEnds(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	d.namedShell("sh")
	resolved := d.resolutions()
	crash := func(path string) { must(d, &messages.DebugCrash{Actor: messages.Actor{Path: path}}) }
	const write = `{"type":"terminal.write","require_confirmation":true,"id":"t","data":"touch made\n"}`

	began := time.Now().Truncate(time.Millisecond)
	held := d.hold(heldStart)
	if from := held.ExpiresAt.Add(-time.Minute); from.Before(began) || from.After(time.Now()) {
		t.Errorf("held at %v, it expires at %v", began, held.ExpiresAt)
	}
	held.deny()
	resolved(held.ConfirmationID, "denied")

	held = d.hold(heldStart)
	held.Close()
	resolved(held.ConfirmationID, "cancelled")

	// Neither a client that only stops sending, nor a crash of the actors on the way, ends it.
	held = d.hold(`{"type":"terminal.write","require_confirmation":true,"id":"t","data":"\n"}`)
	check(t, held.CloseWrite())
	crash("worker/confirmations")
	crash("worker/terminals")
	held.confirm()
	resolved(held.ConfirmationID, "confirmed")

	held = d.hold(write)
	crash("t")
	held.failsWith(messages.Internal)
	resolved(held.ConfirmationID, "cancelled")

	held = d.hold(write)
	must(d, &messages.TerminalKill{Terminal: terminal("t")})
	held.failsWith(messages.Exited)
	resolved(held.ConfirmationID, "cancelled")

	held = d.hold(heldStart)
	must(d, &messages.DaemonRestart{})
	held.failsWith(messages.Unavailable)

	d.namedShell("sh")
	held = d.hold(write)
	d.killWorker()
	mustFail(d, messages.NotFound, confirmOf(held.ConfirmationID))
	must(d, &messages.TerminalRun{Terminal: terminal("t"), Command: "true"})
	if d.exists("made") {
		t.Error("a request has run that nobody confirmed")
	}
}

func TestNeitherItsSenderNorAChildOfTheDaemonConfirms(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	held := d.hold(`{"request_id":1,%s`, heldStart[1:])
	id := held.ConfirmationID
	like(t, held.ask(`{"type":"confirmation.confirm","confirmation_id":"`+id+`"}`),
		`{"ok":false,"error":{"code":"forbidden"…`)

	attempt := d.writeFile("attempt",
		"#!/bin/sh\ndeskbrid confirmation.confirm --confirmation-id "+id+" >$1.new; mv $1.new $1")
	d.namedShell("sh")
	d.write("t", attempt+" shell", "Enter")
	must(d, &messages.ProcessStart{Launch: launch(attempt, "child")})
	const orphaned = `(setsid env -i PATH="$PATH" GORACE="$GORACE" ` +
		`DESKBRID_SOCKET=$DESKBRID_SOCKET $0 orphan &)`
	must(d, &messages.ProcessStart{Launch: launch("sh", "-c", orphaned, attempt)})
	for _, name := range []string{"shell", "child", "orphan"} {
		await(t, name, func() bool { return d.exists(name) })
		like(t, strings.TrimSpace(d.readFile(name)), `{"ok":false,"error":{"code":"forbidden"…`)
	}
	if d.exists("made") {
		t.Fatal("it has run")
	}
	d.sh(attempt + " person")
	like(t, held.receive(), `{"ok":true,"request_id":1,"pid":…}`)
}

func TestAnotherUserCannotConnect(t *testing.T) {
	t.Parallel()
	needsRoot(t)
	d := startDaemon(t, withV2())
	check(t, os.Chmod(d.home, 0o755))
	// Not our client, which would refuse this server itself.
	const talk = `import socket, sys
s = socket.socket(socket.AF_UNIX)
s.connect(sys.argv[1])
try: s.sendall(b'{"type":"terminal.create"}\n')
except OSError: pass
print(s.recv(999))`
	for _, socket := range []string{d.socket, d.path(v2Socket)} {
		knock := func() string {
			cmd := d.command(need(t, "/usr/bin/python3"), "-c", talk, socket)
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			out, _ := cmd.CombinedOutput() // what it prints tells
			return strings.ReplaceAll(string(out), "\n", " ")
		}
		like(t, knock(), "…Permission denied…")
		check(t, os.Chmod(socket, 0o666))
		like(t, knock(), "…serves only uid 0 and root…")
	}
	if n := must(d, &messages.DaemonInfo{}).Terminals; n != 0 {
		t.Errorf("another user opened %d terminals", n)
	}
}

func TestALongSummaryShowsWhatMatched(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	filler := strings.Repeat(`echo é\n`, 5000)
	summary := d.hold(`{"type":"process.run","command":"sh","data":"%stouch made\n%s"}`, filler, filler).Summary
	if len(summary) > 5000 || !strings.HasPrefix(summary, "sh ") ||
		!strings.Contains(summary, "\ntouch made\n") || strings.Contains(summary, "\uFFFD") {
		t.Errorf("the summary has %d bytes: %.100q", len(summary), summary)
	}
}

func TestHeldRequestsAreBounded(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withV2())
	c := d.v2()
	for range 4096 / 64 {
		c.send(strings.Repeat(`{"type":"process.start","command":["true"],"require_confirmation":true}`+"\n", 64))
		for range 64 {
			if line := c.receive(); !strings.Contains(line, "action_requires_confirmation") {
				t.Fatal(line)
			}
		}
	}
	_, err := d.connect().Call(d.ctx(), messages.Envelope{Request: &messages.Ping{}, RequireConfirmation: true})
	if !errors.Is(err, messages.LimitReached) {
		t.Errorf("one more gave %v", err)
	}
}
