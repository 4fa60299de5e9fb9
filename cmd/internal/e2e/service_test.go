package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func serviceOf(name, script string) *messages.ServiceStart {
	return &messages.ServiceStart{
		Service: messages.Service{Name: name},
		Command: "sh", Environment: messages.Environment{Args: []string{"-c", script}},
	}
}

func (d *daemon) serviceRow(name string) messages.ServiceRow {
	d.t.Helper()
	for _, row := range must(d, &messages.ServiceList{}).Services {
		if row.Name == name {
			return row
		}
	}
	d.t.Fatalf("service.list lacks %q", name)
	return messages.ServiceRow{}
}

func (d *daemon) awaitService(name string, state messages.ServiceState, restarts int) (row messages.ServiceRow) {
	d.t.Helper()
	reached := func() bool {
		row = d.serviceRow(name)
		return row.State == state && row.Restarts == restarts
	}
	if !eventually(reached) {
		d.t.Fatalf("%s is %s after %d restarts; want %s after %d", name, row.State, row.Restarts, state, restarts)
	}
	return row
}

func (d *daemon) serviceLog(name, stream string) *messages.Output {
	d.t.Helper()
	return must(d, &messages.ServiceRead{
		Service: messages.Service{Name: name}, Streamed: messages.Streamed{Stream: stream}, Read: fromOffset(0),
	})
}

func TestHTTPServerAsAService(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.writeFile("page", "served")
	port := vacantPort(t)
	address := fmt.Sprint("127.0.0.1:", port)
	expectServed := func(row messages.ServiceRow) {
		t.Helper()
		expectSame(t, []any{row.State, row.Ports, row.OutputTail},
			[]any{messages.ServiceReady, []int{port}, (*string)(nil)})
		browser := &http.Client{Transport: &http.Transport{}, Timeout: patience}
		response, err := browser.Get("http://" + address + "/page")
		check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(t, err)
		expectSame(t, string(body), "served")
	}
	// The server is a child of the run, so it would keep the port if the run's tree were not ended.
	start := serviceOf("web", fmt.Sprintf("%s -m http.server --bind 127.0.0.1 %d & wait", need(t, "python3"), port))
	start.Ready = &messages.Ready{Port: port}
	row := must(d, start)
	expectServed(*row)

	must(d, &messages.ProcessSignal{Process: process(*row.Pid), Signal: "KILL"})
	back := d.awaitService("web", messages.ServiceReady, 1)
	expectServed(back)
	expectSame(t, back.Status, killedBy(syscall.SIGKILL))
	expectServed(*must(d, &messages.ServiceRestart{Service: start.Service}))

	row = must(d, &messages.ServiceStop{Service: start.Service})
	expectSame(t, []any{row.State, row.Pid, row.Ports}, []any{messages.ServiceStopped, (*int)(nil), []int{}})
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Error("something still listens")
	}
	expectSame(t, strings.Count(d.serviceLog("web", "stderr").Data, "GET /page"), 3)
}

func TestRestartPolicies(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for i, c := range []struct {
		policy   messages.Restart
		code     int
		state    messages.ServiceState
		restarts int
	}{
		{"", 0, messages.ServiceStopped, 0}, {"", 3, messages.ServiceFailed, 1},
		{messages.Always, 0, messages.ServiceFailed, 1}, {messages.Always, 3, messages.ServiceFailed, 1},
		{messages.Never, 0, messages.ServiceStopped, 0}, {messages.Never, 3, messages.ServiceFailed, 0},
	} {
		start := serviceOf(fmt.Sprint("s", i), fmt.Sprint("echo out; echo err >&2; exit ", c.code))
		start.Restart, start.MaxRestarts, start.Ready = c.policy, new(1), &messages.Ready{Pattern: "never"}
		row := must(d, start)
		expectSame(t, []any{c.policy, row.State, row.Restarts, row.Status, row.OutputTail},
			[]any{c.policy, c.state, c.restarts, exitedWith(c.code), new("out\nerr\n")})
		log := strings.Repeat("err\n", c.restarts+1)
		expectSame(t, *d.serviceLog(start.Name, "stderr"),
			messages.Output{Data: log, NextOffset: int64(len(log)), EOF: true})
	}
}

func TestBackoffDoublesUntilTheBudgetIsSpent(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	next := d.listenTo("service.changed")
	start := serviceOf("crasher", "exit 1")
	start.MaxRestarts = new(3)
	must(d, start)
	var delays []time.Duration
	for event := next(); event.State != messages.ServiceFailed; event = next() {
		if event.State == messages.ServiceBackoff {
			expectSame(t, event.ExitCode, new(1))
			delays = append(delays, next().Time.Sub(event.Time))
		}
	}
	expectSame(t, len(delays), 3)
	for i, delay := range delays {
		if least := 200 * time.Millisecond << i; delay < least*3/4 { // the event follows the clock's start
			t.Errorf("delay %d was %v; want %v", i, delay, least)
		}
	}
}

func TestReadinessIsOfTheCurrentRun(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		start := serviceOf("s", `echo booting; read _ <gate; printf '\033[32mup\033[m' >&2; exec sleep 300`)
		start.Ready = &messages.Ready{Pattern: "^up$"}
		open()
		first := must(d, start)
		expectSame(t, first.State, messages.ServiceReady)

		row := must(d, &messages.ServiceRestart{Service: start.Service, Timeout: millis(0)})
		expectSame(t, []any{row.State, row.OutputTail != nil, alive(*first.Pid)},
			[]any{messages.ServiceStarting, true, false})
		await(t, "the second run", func() bool { return d.serviceLog("s", "").Data == "booting\nbooting\n" })
		injectFault("services/s")
		expectSame(t, d.serviceRow("s").State, messages.ServiceStarting)
		open()
		expectSame(t, d.awaitService("s", messages.ServiceReady, 1).Pid, row.Pid)
	})
}

func TestServiceIsNotReadyOnAnothersPort(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	_, port := holdPort(t)
	start := serviceOf("s", "echo waiting; sleep 300")
	start.Ready, start.Timeout = &messages.Ready{Port: port}, millis(1000)
	row := must(d, start)
	expectSame(t, []any{row.State, row.OutputTail, alive(*row.Pid)},
		[]any{messages.ServiceStarting, new("waiting\n"), true})
}

func TestServiceNameIsFreeOnceItHasEnded(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	start := serviceOf("s", `echo "$WORD $PWD"; exec sleep 300`)
	start.Ready, start.Cwd = &messages.Ready{Pattern: "/"}, "/"
	for _, word := range []string{"one", "two"} {
		start.Env = map[string]string{"WORD": word}
		must(d, start)
		mustFail(d, messages.Busy, start)
		expectSame(t, *d.serviceLog("s", ""), messages.Output{Data: word + " /\n", NextOffset: 6})
		must(d, &messages.ServiceStop{Service: start.Service})
	}
	expectSame(t, len(must(d, &messages.ServiceList{}).Services), 1)

	mustFail(d, messages.SpawnFailed, &messages.ServiceStart{Service: start.Service, Command: "no-such-program"})
	expectSame(t, d.serviceLog("s", "").Data, "two /\n")

	missing := &messages.ServiceStart{Service: messages.Service{Name: "typo"}, Command: "no-such-program"}
	mustFail(d, messages.SpawnFailed, missing)
	mustFail(d, messages.NotFound, &messages.ServiceRead{Service: missing.Service})
	mustFail(d, messages.NotFound, &messages.ServiceStop{Service: missing.Service})
	mustFail(d, messages.NotFound, &messages.ServiceRestart{Service: missing.Service})
}

func TestServiceStopDoesNotShareTheFailureOfAStart(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	// It fails only in exec, which leaves the stop time to arrive.
	conn, broken := d.connect(), d.writeFile("broken", "\x7fELF")
	for i := range 50 {
		service := messages.Service{Name: fmt.Sprint("typo", i)}
		sent, err := conn.Send(d.ctx(),
			messages.Envelope{Request: &messages.ServiceStart{Service: service, Command: broken}},
			messages.Envelope{Request: &messages.ServiceStop{Service: service}})
		check(t, err)
		if _, err := sent[0].Wait(d.ctx()); !errors.Is(err, messages.SpawnFailed) {
			t.Fatalf("the start got %v", err)
		}
		// It finds the service, or comes after that was forgotten.
		if _, err := sent[1].Wait(d.ctx()); err != nil && !errors.Is(err, messages.NotFound) {
			t.Fatalf("the stop got %v", err)
		}
	}
}

func TestServiceRunIsAProcessLikeAnyOther(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.max_tracked = 1"))
	open := d.newGate()
	run := process(*must(d, serviceOf("s", "read _ <gate; echo up; read _ <gate")).Pid)
	mustFail(d, messages.LimitReached, &messages.ProcessStart{Launch: launch("true")})
	mustFail(d, messages.LimitReached, serviceOf("t", "true"))
	expectSame(t, must(d, &messages.ProcessInfo{Process: run}).Tracked, true)
	expectRun(t, *must(d, &messages.ProcessWait{Process: run, Pattern: "up", Timeout: millis(20)}), waitedOut)
	open()
	d.awaitPrinted(run.Pid, "up")
	expectSame(t, must(d, &messages.ProcessRead{Process: run}).Data, "up\n")
	waiting := begin(d, &messages.ProcessWait{Process: run, Pattern: "never"})
	open()
	expectRun(t, *waiting.must(), waitedExit(exitedWith(0)))
}

func TestServiceStopEndsTheTreeAfterItsGracePeriod(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 600000"))
	start := serviceOf("s", escapeeScript)
	must(d, start)
	tree := d.pidsIn("pids", 2)
	stopped := must(d, &messages.ServiceStop{Service: start.Service, Timeout: millis(100)})
	expectSame(t, stopped.Status, killedBy(syscall.SIGTERM))
	expectGone(t, tree)
}

func TestServiceWhoseProgramHasGoneSaysSo(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	program := d.writeFile("program", "#!/bin/sh\necho up; exec sleep 300")
	start := &messages.ServiceStart{
		Service: messages.Service{Name: "s"}, Command: program,
		MaxRestarts: new(1), Ready: &messages.Ready{Pattern: "up"},
	}
	must(d, start)
	check(t, os.Remove(program))
	row := must(d, &messages.ServiceRestart{Service: start.Service})
	expectSame(t, row.State, messages.ServiceFailed)
	expectWithin(t, row.Error, "no such program")
}

// Runs share their pipes, and so the flags that one of them sets.
func TestServiceRunDoesNotInheritNonBlockingOutput(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	start := serviceOf("s",
		need(t, "python3")+` -c 'import os; print(os.get_blocking(1)); os.set_blocking(1, False)'; exit 1`)
	start.MaxRestarts, start.Ready = new(1), &messages.Ready{Pattern: "never"}
	must(d, start)
	expectSame(t, d.serviceLog("s", "").Data, "True\nTrue\n")
}

func TestServiceStartedAgainAsTheWorkerDiesHasOneRow(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	web := serviceOf("web", "exec sleep 300")
	must(d, web)
	must(d, &messages.ServiceStop{Service: web.Service})
	worker := d.daemonInfo().WorkerPid

	// The keeper finds the new service in its link, and never hears that the old one is to be forgotten.
	d.signal(syscall.SIGSTOP)
	defer d.signal(syscall.SIGCONT)
	begin(d, web)
	d.awaitStack("(*Remote).ask")
	d.signalOwn(worker, syscall.SIGKILL)
	d.signal(syscall.SIGCONT)
	d.awaitOtherWorker(worker)
	expectSame(t, len(must(d, &messages.ServiceList{}).Services), 1)
}

func TestOldRunNeverReadsAsANewServiceOfItsName(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	start := func(word string) int {
		web := serviceOf("web", "echo "+word+"; exec sleep 300")
		web.Ready = &messages.Ready{Pattern: messages.Pattern(word)}
		return *must(d, web).Pid
	}
	web := messages.Service{Name: "web"}
	old := start("old")
	must(d, &messages.ServiceStop{Service: web})
	start("new")
	_ = mustFail(d, messages.NotFound, &messages.ProcessRead{Process: process(old)})
	expectSame(t, must(d, &messages.ServiceRead{Service: web}).Data, "new\n")
}
