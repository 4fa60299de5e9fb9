package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// The tests of this file run against installed binaries too, when E2E_BIN names their folder.

// walkthrough types the specification's lines into bash.
type walkthrough struct {
	*daemon
	placeholders []string // each of the text's, and then what it stands for
	rests        []func() // each checks that an nc printed no more than its reply
}

func startWalkthrough(t *testing.T) *walkthrough {
	need(t, "nc")
	// Only XDG_RUNTIME_DIR says where the socket is.
	return &walkthrough{daemon: startDaemon(t, withFlags("--verbose"), withEnv("DESKBRID_SOCKET="))}
}

// step runs a line, whose reply must match, and returns the groups and the reply. It does not sit out nc's -w.
func (w *walkthrough) step(line, want string) (groups []string, reply string) {
	w.t.Helper()
	line = strings.NewReplacer(w.placeholders...).Replace(line)
	cmd := w.command(need(w.t, "bash"), "-c", line)
	stdout, err := cmd.StdoutPipe()
	check(w.t, err)
	check(w.t, cmd.Start())
	lines := bufio.NewReader(stdout)
	reply, err = lines.ReadString('\n')
	groups = regexp.MustCompile("^" + want + "\n$").FindStringSubmatch(reply)
	if groups == nil {
		w.t.Fatalf("%s\nprinted %.1000q, %v; want %s", line, reply, err, want)
	}
	w.rests = append(w.rests, func() {
		rest, _ := io.ReadAll(lines)
		if err := cmd.Wait(); err != nil || len(rest) > 0 {
			w.t.Errorf("%s\nthen printed %q, and ended with %v", line, rest, err)
		}
	})
	return groups[1:], reply
}

func (w *walkthrough) finish() {
	w.stop()
	for _, rest := range w.rests {
		rest()
	}
}

func TestWalkthroughOfProcesses(t *testing.T) {
	t.Parallel()
	w := startWalkthrough(t)
	const ok, started = `\{"ok":true\}`, `\{"ok":true,"pid":(\d+),"run_id":"run_\w{26}"\}`

	got, _ := w.step(`echo '{"type":"process.start","command":"sleep","args":["60"]}' | `+
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 2`, started)
	pid, _ := strconv.Atoi(got[0])
	w.placeholders = []string{"12345", got[0]}
	const exists = `echo '{"type":"process.exists","pid":12345}' | nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`
	w.step(exists, `\{"ok":true,"exists":true\}`)

	_, reply := w.step(`echo '{"type":"process.list"}' | nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 2`,
		`\{"ok":true,"processes":\[.*\]\}`)
	var list messages.Processes
	check(t, json.Unmarshal([]byte(reply), &list))
	row := fmt.Sprintf(`\{"pid":%d,"name":"sleep","command":"sleep 60",`+
		`"cpu_percent":[\d.]+,"memory_percent":[\d.]+,"state":"\w+"`, pid)
	isStarted := func(r messages.ProcessRow) bool { return r.Pid == w.pid }
	if !regexp.MustCompile(row).MatchString(reply) || !slices.ContainsFunc(list.Processes, isStarted) {
		t.Errorf("the list lacks the child or the keeper: %s", reply)
	}

	inState := func(state string) func() bool {
		return func() bool { return must(w.daemon, &messages.ProcessInfo{Process: process(pid)}).State == state }
	}
	w.step(`echo '{"type":"process.signal","pid":12345,"signal":"STOP"}' | `+
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`, ok)
	await(t, "it to stop", inState("stopped"))
	w.step(`echo '{"type":"process.signal","pid":12345,"signal":"CONT"}' | `+
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`, ok)
	await(t, "it to continue", inState("sleeping"))

	w.step(`echo '{"type":"process.stop","pid":12345}' | nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 2`,
		`\{"ok":true,"exit_code":143,"signal":"TERM","escalated":false,"run_id":"run_\w{26}"\}`)
	if alive(pid) {
		t.Error("the process outlived its stop")
	}
	w.step(exists, `\{"ok":true,"exists":false\}`)

	got, _ = w.step(`echo '{"type":"process.start","command":"sleep","args":["2"]}' | `+
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`, started)
	w.placeholders = []string{"12346", got[0]}
	w.step(`echo '{"type":"process.wait","pid":12346,"timeout":5000}' | nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 5`,
		`\{"ok":true,"exited":true,"exit_code":0,.*"timed_out":false.*\}`)
	w.finish()
}

func TestWalkthroughOfTerminals(t *testing.T) {
	t.Parallel()
	w := startWalkthrough(t)

	got, _ := w.step(`echo '{"type":"terminal.create","command":"/bin/bash",`+
		`"env":{"TERM":"xterm"},"rows":24,"cols":80}' | `+
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 2`,
		`\{"ok":true,"id":"(pty_[0-9a-hjkmnp-tv-z]{26})","pid":(\d+),"run_id":"run_\w{26}"\}`)
	id := got[0]
	pid, _ := strconv.Atoi(got[1])
	w.placeholders = []string{"pty_01j3...", id}
	w.awaitScreen(id, `[$#]$`)

	w.step(`echo '{"type":"terminal.write","id":"pty_01j3...","data":"echo hello world\n"}' | `+
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`,
		`\{"ok":true,"written":17\}`)
	w.awaitScreen(id, `^hello world\n.*[$#]$`) // as the second that nc waits would
	const read = `echo '{"type":"terminal.read","id":"pty_01j3...","timeout":500}' | ` +
		`nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`
	w.step(read, `\{"ok":true,"data":".*echo hello world\\r\\n.*hello world\\r\\n.*","eof":false,.*\}`)

	w.step(`echo '{"type":"terminal.kill","id":"pty_01j3..."}' | nc -U $XDG_RUNTIME_DIR/deskbrid.sock -w 1`,
		`\{"ok":true,"exit_code":129,"signal":"HUP","escalated":false,"run_id":"run_\w{26}"\}`)
	if alive(pid) {
		t.Error("the shell outlived its terminal")
	}
	w.step(read, `\{"ok":false,"error":\{"code":"not_found","message":"cannot read `+id+`: no such terminal"\}\}`)
	w.finish()
}
