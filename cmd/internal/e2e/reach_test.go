package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

func TestStoppedWorkerIsReplacedThoughNobodyAsks(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	child, worker := d.startSleeper(), d.daemonInfo().WorkerPid
	d.signalOwn(worker, syscall.SIGSTOP)
	d.awaitLogged("the worker did not answer")
	d.awaitOtherWorker(worker)
	expectSame(t, must(d, &messages.ProcessStop{Process: process(child)}).Signal, "TERM")
}

// hang blocks an actor for good.
func (d *daemon) hang(actor string) {
	d.t.Helper()
	d.raw().send(`{"type":"debug.crash","hang":true,"path":"` + actor + `"}`)
}

func TestHungWorkerIsReplacedAndLogsWhereItHung(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	child, worker := d.startSleeper(), d.daemonInfo().WorkerPid
	d.hang("worker/processes")
	d.awaitLogged("the worker did not answer")
	expectWithin(t, d.log(), "node/crash.go")
	d.awaitOtherWorker(worker)
	expectSame(t, must(d, &messages.ProcessStop{Process: process(child)}).Signal, "TERM")
}

func TestHungWorkerDoesNotHoldUpAShutdown(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	child := d.startSleeper()
	d.hang("worker/processes")
	await(t, "the hang", func() bool {
		return strings.Contains(d.sh(`timeout 0.3 deskbrid process.info --pid 1 || echo status $?`).stdout, "124")
	})
	d.signal(syscall.SIGTERM)
	expectSame(t, []any{d.wait(), alive(child)}, []any{0, false})
}

// A tracer freezes a process without the kernel telling its parent.
func TestFrozenWorkerIsReplacedWhenAClientConnects(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	worker := d.daemonInfo().WorkerPid
	// The check that those requests have asked for is over by the time that this wait is.
	must(d, &messages.ProcessWait{Process: process(d.startSleeper()), Timeout: millis(2500)})
	runtime.LockOSThread() // The thread ends with the test, and its tracing with it.
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", worker))
	check(t, err)
	var threads []int
	for _, task := range tasks {
		tid, _ := strconv.Atoi(task.Name())
		if err := unix.PtraceSeize(tid); err != nil {
			skipOutsideCI(t, "needs ptrace: %v", err)
		}
		check(t, unix.PtraceInterrupt(tid))
		threads = append(threads, tid)
	}
	c := d.raw()
	c.send(pingLine)
	// The keeper can reap a thread only after its tracer has.
	await(t, "the worker to be killed", func() bool {
		for _, tid := range threads {
			_, _ = unix.Wait4(tid, nil, unix.WNOHANG|unix.WALL, nil)
		}
		return strings.Contains(d.log(), "the worker did not answer")
	})
	expectSame(t, c.receive(), okLine)
}

func TestBusyOrBrieflyStoppedWorkerIsLeftAlone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	worker := d.daemonInfo().WorkerPid
	d.signalOwn(worker, syscall.SIGSTOP)
	c := d.raw()
	c.send(pingLine)
	d.signalOwn(worker, syscall.SIGCONT)
	expectSame(t, c.receive(), okLine)
	// A child that is stopped is not the keeper's concern. This wait outlasts the keeper's patience.
	child := d.startScript("kill -STOP $$")
	waited := must(d, &messages.ProcessWait{Process: process(child), Timeout: millis(10_000)})
	expectSame(t, []any{waited.Reason, d.daemonInfo().WorkerPid}, []any{messages.ReasonTimeout, worker})
}

// withSocketIn puts the socket in a folder of its own.
func withSocketIn(dir string) option {
	return func(d *daemon) {
		check(d.t, os.Mkdir(d.path(dir), 0o700))
		d.socket = d.path(dir + "/socket")
		d.client = client.New(d.socket)
		d.env = append(d.env, "DESKBRID_SOCKET="+d.socket)
	}
}

func TestLostSocketComesBack(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"deleted":        "rm run/socket",
		"moved":          "mv run/socket elsewhere",
		"folder deleted": "rm -r run; mkdir run",
		"folder moved":   "mv run old; mkdir run",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t, withSocketIn("run"), withFlags("--v2-socket", "run/v2"))
			before, old := d.daemonInfo(), d.raw()
			expectSame(t, old.ask(pingLine), okLine)
			for range 2 {
				expectSame(t, d.sh("rm -rf old; "+script).status, 0)
				await(t, "the sockets", func() bool { return d.sh("deskbrid ping && test -S run/v2").status == 0 })
			}
			expectSame(t, []any{old.ask(pingLine), d.daemonInfo().WorkerPid}, []any{okLine, before.WorkerPid})
			expectWithin(t, d.rawAt(d.path("run/v2")).receive(), "connected")
			d.killWorker()
			expectSame(t, d.raw().ask(pingLine), okLine)
		})
	}
}

func TestNoSecondDaemonStartsWhereASocketWasDeleted(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withSocketIn("run"))
	got := d.sh("rm -r run; mkdir run; timeout 10 deskbrid daemon")
	expectSame(t, got.status, 1)
	expectWithin(t, got.stderr, "a daemon is running there already")
	expectSame(t, d.raw().ask(pingLine), okLine)
}
