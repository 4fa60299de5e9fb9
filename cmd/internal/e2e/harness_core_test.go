package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

const pingLine, okLine = `{"type":"ping"}`, `{"ok":true}`

func (d *daemon) daemonInfo() *messages.Daemon {
	d.t.Helper()
	return must(d, &messages.DaemonInfo{})
}

// pair returns the pids of the keeper and the worker.
func (d *daemon) pair() testdaemon.Group {
	d.t.Helper()
	info := d.daemonInfo()
	return testdaemon.Group{info.Pid, info.WorkerPid}
}

func (d *daemon) startSleeper() int {
	d.t.Helper()
	return must(d, &messages.ProcessStart{Launch: launch("sleep", "300")}).Pid
}

// startStubborn starts a process that ignores TERM and HUP.
func (d *daemon) startStubborn() int {
	d.t.Helper()
	pid := d.startScript(`trap "" TERM HUP; echo deaf; exec sleep 300`)
	d.awaitPrinted(pid, "deaf")
	return pid
}

// signalOwn signals a process of this test.
func (d *daemon) signalOwn(pid int, sig syscall.Signal) {
	d.t.Helper()
	if !d.owns(pid) {
		d.t.Fatalf("%d is not a process of this test", pid)
	}
	check(d.t, syscall.Kill(pid, sig))
}

// awaitOtherWorker waits until a worker other than old answers, and returns its pid.
func (d *daemon) awaitOtherWorker(old int) (pid int) {
	d.t.Helper()
	await(d.t, "another worker", func() bool {
		if info, err := try(d, &messages.DaemonInfo{}); err == nil {
			pid = info.WorkerPid
		}
		return pid != 0 && pid != old
	})
	return pid
}

func (d *daemon) awaitLogged(text string) {
	d.t.Helper()
	await(d.t, fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(d.log(), text) })
}

// awaitStack waits until the worker's goroutines are in each of the functions.
func (d *daemon) awaitStack(functions ...string) {
	d.t.Helper()
	await(d.t, fmt.Sprint("the worker to be in ", functions), func() bool {
		profile, err := gzip.NewReader(bytes.NewReader(must(d, &messages.DebugProfile{Kind: "goroutine"}).Profile))
		check(d.t, err)
		stacks, err := io.ReadAll(profile)
		check(d.t, err)
		return !slices.ContainsFunc(functions, func(name string) bool { return !bytes.Contains(stacks, []byte(name)) })
	})
}

// refusesToStart runs a daemon that must exit 1 and say why.
func (d *daemon) refusesToStart(flags, why string) {
	d.t.Helper()
	if got := d.sh("deskbrid daemon " + flags); got.status != 1 || !strings.Contains(got.stderr, why) {
		d.t.Errorf("deskbrid daemon %s: %+v; want status 1 and %q", flags, got, why)
	}
}

// privateNamespaces returns the command that runs its arguments as root and pid 1 in new user, PID and mount
// namespaces.
func privateNamespaces(t testing.TB) []string {
	t.Helper()
	words := []string{need(t, "unshare"), "-Urpf", "--mount-proc", "--kill-child"}
	if out, err := exec.Command(words[0], append(words[1:], "true")...).CombinedOutput(); err != nil {
		skipOutsideCI(t, "needs user and PID namespaces: %s", out)
	}
	return words
}

func needsRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		skipOutsideCI(t, "needs root, to be two users")
	}
}

func headerOf(t testing.TB, line string) (header messages.Header) {
	t.Helper()
	check(t, json.Unmarshal([]byte(line), &header))
	return header
}

// expectErrorLine checks a failure's code, and that its message has each of the parts.
func expectErrorLine(t testing.TB, line string, code messages.Code, parts ...string) {
	t.Helper()
	failure := headerOf(t, line).Error
	if !strings.HasPrefix(line, `{"ok":false`) || failure == nil || failure.Code != code {
		t.Errorf("got %.500s; want %s", line, code)
		return
	}
	for _, part := range parts {
		expectWithin(t, failure.Message, part)
	}
}

// rest returns the lines that come before the daemon hangs up.
func (c *rawConn) rest() []string {
	c.d.t.Helper()
	check(c.d.t, c.SetReadDeadline(time.Now().Add(patience)))
	text, err := io.ReadAll(c.lines)
	check(c.d.t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// actorPath returns the path of the connection's actor, which must be the newest.
func (c *rawConn) actorPath() (path string) {
	c.d.t.Helper()
	var tree messages.Actors
	check(c.d.t, json.Unmarshal([]byte(c.ask(`{"type":"debug.tree"}`)), &tree))
	for _, row := range tree.Actors {
		if row.Kind == "connection" {
			path = row.Path
		}
	}
	return path
}
