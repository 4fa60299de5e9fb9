package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// longWait is the timeout of a request that is expected to end for another reason.
var longWait = messages.Millis(patience / 2 / 1e6)

// expectSame compares deeply, and shows a difference as it would stand on the wire.
func expectSame[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotJSON, _ := json.Marshal(got) // a value that cannot be encoded shows as nothing
		wantJSON, _ := json.Marshal(want)
		t.Errorf("\n got %.2000s\nwant %.2000s", gotJSON, wantJSON)
	}
}

// expectRun is expectSame for a reply that must also have a run_id.
func expectRun[T any](t testing.TB, got, want T) {
	t.Helper()
	id := reflect.ValueOf(got).FieldByName("RunID")
	if !id.Interface().(messages.RunID).Valid() {
		t.Errorf("the run_id is %q", id)
	}
	reflect.ValueOf(&want).Elem().FieldByName("RunID").Set(id)
	if waited, ok := any(&got).(*messages.Waited); ok {
		*waited = withoutUsage(t, *waited)
	}
	expectSame(t, got, want)
}

// withoutUsage checks that a process has its figures exactly if it has ended, and removes them, since they vary.
func withoutUsage(t testing.TB, waited messages.Waited) messages.Waited {
	t.Helper()
	if (waited.CPUMs != nil) != waited.Exited || (waited.PeakMemoryBytes > 0) != waited.Exited {
		t.Errorf("exited is %v, and the usage is %+v", waited.Exited, waited.Usage)
	}
	waited.CPUMs, waited.PeakMemoryBytes = nil, 0
	return waited
}

func expectWithin(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%.2000q lacks %q", text, part)
	}
}

func exitedWith(code int) messages.Status { return messages.Status{ExitCode: &code} }

func killedBy(sig syscall.Signal) messages.Status {
	return messages.Status{ExitCode: new(128 + int(sig)), Signal: messages.SignalOf(sig)}
}

// seqOutput is what seq prints.
func seqOutput(n int) string {
	var out []byte
	for i := range n {
		out = append(strconv.AppendInt(out, int64(i+1), 10), '\n')
	}
	return string(out)
}

// shScript is a captured run of sh.
func shScript(script string) messages.Launch {
	l := launch("sh", "-c", script)
	l.Capture = new(true)
	return l
}

func (d *daemon) startScript(script string) int {
	d.t.Helper()
	return must(d, &messages.ProcessStart{Launch: shScript(script)}).Pid
}

// awaitPrinted waits until a process's output matches, and returns the match.
func (d *daemon) awaitPrinted(pid int, pattern messages.Pattern) string {
	d.t.Helper()
	waited := must(d, &messages.ProcessWait{Process: process(pid), Pattern: pattern, Timeout: new(longWait)})
	if waited.Reason != messages.ReasonPattern {
		printed := must(d, &messages.ProcessRead{Process: process(pid)}).Data
		d.t.Fatalf("waiting for %q ended in %s; it printed %q", pattern, waited.Reason, printed)
	}
	return waited.Match
}

// newGate creates the FIFO "gate". Each call of open lets one `read _ <gate` in a script return, now or when the
// script gets there.
func (d *daemon) newGate() (open func()) {
	d.t.Helper()
	check(d.t, syscall.Mkfifo(d.path("gate"), 0o666))
	fifo, err := os.OpenFile(d.path("gate"), os.O_RDWR, 0)
	check(d.t, err)
	d.t.Cleanup(func() { fifo.Close() })
	return func() {
		_, err := fifo.WriteString("\n")
		check(d.t, err)
	}
}

// pidsIn waits until a script has written n pids to a file, one a line.
func (d *daemon) pidsIn(name string, n int) (pids []int) {
	d.t.Helper()
	await(d.t, fmt.Sprint(n, " pids in ", name), func() bool {
		text, _ := os.ReadFile(d.path(name)) // absent at first
		return strings.Count(string(text), "\n") >= n
	})
	for _, word := range strings.Fields(d.readFile(name))[:n] {
		pid, err := strconv.Atoi(word)
		check(d.t, err)
		pids = append(pids, pid)
	}
	return pids
}

// startOutsider runs a script that is the test's child and not the daemon's. It is reaped only at the end.
func (d *daemon) startOutsider(script string) int {
	d.t.Helper()
	cmd := d.command("sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(d.t, cmd.Start())
	d.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is ours until its leader is reaped
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

// holdPort listens on a loopback port. Closing it at once gives a port that is free.
func holdPort(t testing.TB) (net.Listener, int) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func vacantPort(t testing.TB) int {
	t.Helper()
	listener, port := holdPort(t)
	check(t, listener.Close())
	return port
}

// awaitActor waits until an actor, named by its pid, id or path, is as wanted.
func (d *daemon) awaitActor(actor any, what string, is func(*messages.ActorDetail) bool) {
	d.t.Helper()
	await(d.t, fmt.Sprint(actor, " to be ", what), func() bool {
		detail, err := try(d, &messages.DebugInspect{Actor: messages.Actor{Path: fmt.Sprint(actor)}})
		return err == nil && is(detail)
	})
}

func (d *daemon) awaitParked(actor any, n int) {
	d.t.Helper()
	d.awaitActor(actor, fmt.Sprint("waited for by ", n), func(a *messages.ActorDetail) bool {
		return len(a.Waiters) == n
	})
}

func (d *daemon) panicActor(actor any) {
	d.t.Helper()
	must(d, &messages.DebugCrash{Actor: messages.Actor{Path: fmt.Sprint(actor)}})
}

// acrossSetbacks runs a test twice, with a different fault for it to inject. In one run setback kills the worker, and
// in the other it crashes the actor that it is given.
func acrossSetbacks(t *testing.T, test func(t *testing.T, d *daemon, setback func(actor any)), options ...option) {
	t.Parallel()
	t.Run("worker killed", func(t *testing.T) {
		t.Parallel()
		d := startDaemon(t, options...)
		test(t, d, func(any) { d.killWorker() })
	})
	t.Run("actor crashed", func(t *testing.T) {
		t.Parallel()
		d := startDaemon(t, append(slices.Clone(options), withFaults())...)
		test(t, d, d.panicActor)
	})
}
