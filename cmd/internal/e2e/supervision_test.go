package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func (d *daemon) actorRows() map[string]messages.ActorRow {
	d.t.Helper()
	rows := map[string]messages.ActorRow{}
	for _, row := range must(d, &messages.DebugTree{}).Actors {
		rows[row.Path] = row
	}
	return rows
}

func TestDaemonDescribesItselfAndItsTree(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(`process = {max_tracked = 7, capture_stdio = true, stop_timeout_ms = 9}
		terminal = {max_sessions = 8, buffer_size = "2KB"}`))
	pid, id := d.startSleeper(), d.createTerminal("cat")
	d.write(id, "x")

	info, config := d.daemonInfo(), messages.DefaultConfig()
	config.Process.MaxTracked, config.Process.CaptureStdio, config.Process.StopTimeoutMs = 7, true, 9
	config.Terminal.MaxSessions, config.Terminal.BufferSize = 8, 2048
	config.Workspace = messages.WorkspaceConfig{MaxTracked: 7, MaxSessions: 8}
	config.History.Path = d.path(historyDir)
	expectSame(t, info.Config, config)
	expectSame(t, []int{info.Protocol, info.Pid, info.Processes, info.Terminals, info.Connections},
		[]int{1, d.pid, 1, 1, 1})
	if info.Version == "" || info.Goroutines == 0 || !slices.Contains(info.Actions, "terminal.create") {
		t.Errorf("%+v", info)
	}
	for _, child := range []int{info.WorkerPid, pid} {
		expectSame(t, must(d, &messages.ProcessInfo{Process: process(child)}).PPid, d.pid)
	}

	rows := d.actorRows()
	for path, kind := range map[string]string{
		"worker": "root", "worker/bridge": "bridge", "worker/bridge/conn-1": "connection",
		"worker/processes": "supervisor", fmt.Sprint("worker/processes/", pid): "process",
		"worker/terminals": "supervisor", "worker/terminals/" + id: "terminal",
	} {
		if row := rows[path]; row.Kind != kind || row.State == "" || row.Processed == 0 || row.Restarts != 0 {
			t.Errorf("%s is %+v", path, row)
		}
	}
}

func TestEveryActorCanCrashWithRequestsParked(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	open := d.newGate()
	pid, id := d.startScript("echo unread; read _ <gate; exit 5"), d.createTerminal("cat")
	d.awaitPrinted(pid, "unread")
	must(d, &messages.ServiceStart{
		Service: messages.Service{Name: "web"},
		Command: "sleep", Environment: messages.Environment{Args: []string{"300"}},
	})
	events, err := d.client.Subscribe(d.ctx(), "process.exited")
	check(t, err)
	defer events.Close()
	wait := begin(d, &messages.ProcessWait{Process: process(pid)})
	read := begin(d, &messages.TerminalRead{Terminal: terminal(id), Read: messages.Read{Timeout: longWait}})
	held := d.raw()
	held.send(`{"type":"ping","require_confirmation":true}`)
	await(t, "the hold", func() bool { return len(must(d, &messages.ConfirmationList{}).Pending) == 1 })

	before := d.actorRows()
	for path := range before {
		d.panicActor(path)
		d.panicActor(path)
	}
	after := d.actorRows()
	expectSame(t, len(after), len(before))
	for path, was := range before {
		if row := after[path]; row.Restarts != 2 || row.Pid != was.Pid {
			t.Errorf("%+v became %+v", was, row)
		}
	}
	expectSame(t, strings.Count(d.log(), `"stack":`), 2*len(before))

	d.write(id, "x")
	expectSame(t, read.must().Data, "x")
	open()
	expectSame(t, wait.must().Status, exitedWith(5))
	expectSame(t, must(d, &messages.ProcessRead{Process: process(pid)}).Data, "unread\n")
	event, err := events.NextEvent(d.ctx())
	check(t, err)
	expectWithin(t, string(event), `"exit_code":5`)
	heldID := must(d, &messages.ConfirmationList{}).Pending[0].ConfirmationID
	must(d, &messages.ConfirmationConfirm{Confirmation: messages.Confirmation{ConfirmationID: heldID}})
	expectSame(t, held.receive(), okLine)
}

func TestWriteThatItsActorDiesWithIsInternalAndNotRepeated(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	open := d.newGate()
	counter := shScript("read _ <gate; wc -c")
	counter.Stdin = true
	pid := must(d, &messages.ProcessStart{Launch: counter}).Pid
	write := begin(d, &messages.ProcessWrite{
		Process: process(pid), Write: messages.Write{Data: strings.Repeat("x", 300_000), Timeout: new(longWait)},
	})
	d.awaitParked(pid, 1)
	d.panicActor(pid)
	if _, err := write.wait(); !errors.Is(err, messages.Internal) {
		t.Errorf("got %v", err)
	}
	must(d, &messages.ProcessWrite{Process: process(pid), Close: true})
	open()
	if n, _ := strconv.Atoi(strings.TrimSpace(d.awaitPrinted(pid, `\d+\n`))); n == 0 || n >= 300_000 {
		t.Errorf("it got %d bytes, not just what the pipe held", n)
	}
}

func TestEveryRequestGetsOneReplyWhileActorsCrashAndChildrenGo(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults(), withConfig("terminal.max_sessions = 2"))
	round := []string{
		`"terminal.create","command":"cat","name":"t"`,
		`"terminal.read","id":"t","timeout":600000`,
		`"debug.crash","path":"t"`,
		`"terminal.write","id":"t","data":"x"`, `"debug.crash","path":"terminals"`,
		`"terminal.wait","id":"t"`, `"terminal.list"`,
		`"terminal.kill","id":"t"`, `"debug.crash","path":"t"`,
		`"terminal.resize","id":"t","rows":5,"cols":5`, `"debug.crash","path":"bridge"`,
	}
	var clients sync.WaitGroup
	for range 4 {
		c := d.raw()
		clients.Go(func() {
			for range 15 {
				var lines, want, got []string
				for i, request := range round {
					lines = append(lines, fmt.Sprintf(`{"type":%s,"request_id":"%c"}`, request, 'a'+i))
					want = append(want, fmt.Sprintf(`"%c"`, 'a'+i))
				}
				c.send(lines...)
				for range round {
					got = append(got, string(headerOf(t, c.receive()).RequestID))
				}
				slices.Sort(got)
				expectSame(t, got, want)
			}
			check(t, c.CloseWrite())
			expectSame(t, c.rest(), []string{})
		})
	}
	clients.Wait()
}

func TestNameThatIsUsedAgainMeansTheRunningActor(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	named := &messages.TerminalCreate{Command: "cat", Name: "t"}
	must(d, named)
	d.write("t", "", "C-d")
	must(d, &messages.TerminalWait{Terminal: terminal("t")})
	running := must(d, named)
	got := d.sh("deskbrid-ctl inspect t")
	expectSame(t, got.status, 0)
	expectWithin(t, got.stdout, running.ID)
}

func TestAnActorWhoseRecordWasDroppedStillStopsAfterACrash(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults(), withConfig("process.max_tracked = 1"))
	pid := d.startScript(`trap "" TERM; sleep 300 & echo $! >pid`)
	must(d, &messages.ProcessWait{Process: process(pid)})
	stop := begin(d, &messages.ProcessStop{Process: process(pid), Stop: messages.Stop{Timeout: new(longWait)}})
	d.awaitActor(pid, "stopping", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
	d.awaitDropped(pid)
	d.panicActor(pid)
	d.signalOwn(d.pidsIn("pid", 1)[0], syscall.SIGKILL)
	stop.must()
	await(t, "only the newest record to have an actor", func() bool { return len(d.actorsOfKind("process")) == 1 })
}
