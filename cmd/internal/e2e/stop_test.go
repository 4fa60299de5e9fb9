package e2e

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	// escapeeScript leaves its session and its parent, and ignores every polite signal. It writes two pids.
	escapeeScript = `(setsid sh -c 'trap "" TERM HUP; echo $$ >>pids; exec sleep 300' &); ` +
		`sleep 300 & echo $! >>pids; wait`
	// napper writes its pid only once it has shed its parent's traps, which would swallow a signal.
	napper     = `sh -c 'echo $$ >>pids; exec sleep 300' &`
	deafScript = `trap '' TERM HUP; echo $$ >>pids; exec sleep 300`
)

func expectGone(t *testing.T, pids []int) {
	t.Helper()
	if left := slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return !alive(pid) }); len(left) > 0 {
		t.Errorf("%v of %v are still there", left, pids)
	}
}

// stoppable is a script that runs as a process or on a terminal, whose stops must work alike.
type stoppable struct {
	pid    int
	polite syscall.Signal
	stop   func(messages.Stop) messages.RequestFor[messages.Stopped]
}

var stoppables = map[string]func(d *daemon, script string) stoppable{
	"process": func(d *daemon, script string) stoppable {
		pid := d.startScript(script)
		return stoppable{pid, syscall.SIGTERM, func(s messages.Stop) messages.RequestFor[messages.Stopped] {
			return &messages.ProcessStop{Process: process(pid), Stop: s}
		}}
	},
	"terminal": func(d *daemon, script string) stoppable {
		args := messages.Environment{Args: []string{"-c", script}}
		created := must(d, &messages.TerminalCreate{Command: "sh", Environment: args})
		return stoppable{created.Pid, syscall.SIGHUP, func(s messages.Stop) messages.RequestFor[messages.Stopped] {
			return &messages.TerminalKill{Terminal: terminal(created.ID), Stop: s}
		}}
	},
}

func forEachStoppable(
	t *testing.T, test func(t *testing.T, d *daemon, start func(script string) stoppable), options ...option,
) {
	t.Parallel()
	for kind, start := range stoppables {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t, options...)
			test(t, d, func(script string) stoppable { return start(d, script) })
		})
	}
}

func TestStopEndsTheWholeTreeAndNothingElse(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		start(`(setsid sh -c 'echo $$ >>others; exec sleep 300' &); echo $$ >>others; exec sleep 300`)
		d.startOutsider(`echo $$ >>others; exec sleep 300`)
		s := start(escapeeScript)
		others, tree := d.pidsIn("others", 3), append(d.pidsIn("pids", 2), s.pid)
		expectRun(t, *must(d, s.stop(messages.Stop{Timeout: millis(200)})),
			messages.Stopped{Status: killedBy(s.polite), Escalated: true})
		expectGone(t, tree)
		for _, pid := range others {
			expectSame(t, must(d, &messages.ProcessExists{Pid: pid}).Exists, true)
		}
	})
}

func TestStopReachesWhatAnEndedLeaderLeft(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		s := start(`trap '' TERM HUP; env -i sleep 300 & echo $! >>pids; setsid sleep 300 & echo $! >>pids; exit 4`)
		must(d, &messages.ProcessWait{Process: process(s.pid)})
		d.killWorker()
		expectRun(t, *must(d, s.stop(messages.Stop{Timeout: millis(0)})),
			messages.Stopped{Status: exitedWith(4), Escalated: true})
		expectGone(t, d.pidsIn("pids", 2))
	})
}

func TestStopEndsATreeThatKeepsForking(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		before := d.processes()
		s := start(`trap '' TERM HUP; for i in $(seq 500); do (setsid sleep 300 & echo $! >>pids); done; sleep 300`)
		d.pidsIn("pids", 10)
		must(d, s.stop(messages.Stop{Timeout: millis(20)}))
		expectSame(t, d.processes(), before)
	})
}

func TestStopLetsAStoppedProcessCleanUp(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		s := start(`trap 'sleep 0.1 && exit 5' TERM HUP; ` + napper + ` kill -STOP $$; wait`)
		d.pidsIn("pids", 1)
		await(t, "it to stop", func() bool {
			return must(d, &messages.ProcessInfo{Process: process(s.pid)}).State == "stopped"
		})
		expectRun(t, *must(d, s.stop(messages.Stop{Timeout: new(longWait)})), messages.Stopped{Status: exitedWith(5)})
	})
}

func TestScopeProcessSparesDescendants(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		s := start(`setsid sh -c 'echo $$ >pids; exec sleep 300' & wait`)
		child := d.pidsIn("pids", 1)[0]
		expectRun(t, *must(d, s.stop(messages.Stop{Scope: messages.ScopeProcess})),
			messages.Stopped{Status: killedBy(s.polite)})
		expectSame(t, must(d, &messages.ProcessExists{Pid: child}).Exists, true)
	})
}

func TestKillFollowsTheGracePeriodThoughTheClientLeft(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		s := start(deafScript)
		d.pidsIn("pids", 1)
		began := time.Now()
		begin(d, s.stop(messages.Stop{})).conn.Close()
		await(t, "KILL", func() bool { return !alive(s.pid) })
		if took := time.Since(began); took < 300*time.Millisecond {
			t.Errorf("KILL came after %v", took)
		}
	}, withConfig("process.stop_timeout_ms = 300"))
}

func TestSecondStopCanHurryTheFirst(t *testing.T) {
	forEachStoppable(t, func(t *testing.T, d *daemon, start func(string) stoppable) {
		s := start(deafScript)
		d.pidsIn("pids", 1)
		first := begin(d, s.stop(messages.Stop{}))
		want := messages.Stopped{Status: killedBy(syscall.SIGKILL), Escalated: true}
		expectRun(t, *must(d, s.stop(messages.Stop{Timeout: millis(0)})), want)
		expectRun(t, *first.must(), want)
	}, withConfig("process.stop_timeout_ms = 600000"))
}

func TestBegunStopCarriesOn(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		p, onTerminal := stoppables["process"](d, deafScript), stoppables["terminal"](d, deafScript)
		outsider := d.startOutsider(deafScript)
		id := must(d, &messages.TerminalList{}).Sessions[0].ID
		d.pidsIn("pids", 3)
		grace := messages.Stop{Timeout: millis(1000)}
		for actor, stop := range map[any]messages.RequestFor[messages.Stopped]{
			p.pid:    p.stop(grace),
			id:       onTerminal.stop(grace),
			outsider: &messages.ProcessStop{Process: process(outsider), Stop: grace},
		} {
			begin(d, stop)
			d.awaitActor(actor, "stopping", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
			injectFault(actor)
		}
		for _, pid := range []int{p.pid, outsider} {
			expectSame(t, must(d, &messages.ProcessWait{Process: process(pid)}).Status, killedBy(syscall.SIGKILL))
		}
		expectSame(t, must(d, p.stop(grace)).Escalated, true)
		await(t, "the terminal to go", func() bool {
			return len(must(d, &messages.TerminalList{All: true}).Sessions) == 0
		})
	})
}

func TestStopOfAnOutsiderSparesDescendantsUnlessAsked(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for i, scope := range []messages.Scope{"", messages.ScopeTree} {
		pid := d.startOutsider(`sleep 300 & echo $! >>pids; wait`)
		child := d.pidsIn("pids", i+1)[i]
		stopped := must(d, &messages.ProcessStop{Process: process(pid), Stop: messages.Stop{Scope: scope}})
		expectSame(t, *stopped, messages.Stopped{Status: killedBy(syscall.SIGTERM)})
		expectSame(t, must(d, &messages.ProcessExists{Pid: child}).Exists, scope == "")
	}
}

func TestNoStopReachesTheDaemon(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	parent := d.startOutsider(`sleep 300 & echo $! >pids; deskbrid daemon >.log 2>&1 & wait`)
	d.stopDetached()
	await(t, "the daemon to answer", func() bool {
		_, err := try(d, &messages.Ping{})
		return err == nil
	})
	info := must(d, &messages.DaemonInfo{})
	for _, pid := range []int{info.Pid, info.WorkerPid} {
		mustFail(d, messages.Forbidden, &messages.ProcessStop{Process: process(pid)})
		mustFail(d, messages.Forbidden, &messages.ProcessSignal{Process: process(pid), Signal: "CONT"})
	}
	must(d, &messages.ProcessStop{Process: process(parent), Stop: messages.Stop{Scope: messages.ScopeTree}})
	expectSame(t, must(d, &messages.ProcessExists{Pid: d.pidsIn("pids", 1)[0]}).Exists, false)
	expectSame(t, must(d, &messages.DaemonInfo{}).WorkerPid, info.WorkerPid)
}

func TestTerminalKillEndsAShellAndItsJobs(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	before := d.processes()
	id := d.createTerminal(need(t, "bash"), "--norc")
	d.writeFile("job", `trap 'echo hup >got; exit' HUP; `+napper+` wait`)
	d.write(id, napper+" disown; sh job\n")
	d.pidsIn("pids", 2)
	waiting := begin(d, &messages.TerminalWait{Terminal: terminal(id)})
	kill := &messages.TerminalKill{Terminal: terminal(id), Stop: messages.Stop{Timeout: new(longWait)}}
	expectSame(t, must(d, kill).Escalated, false)
	expectSame(t, d.processes(), before)
	expectSame(t, d.readFile("got"), "hup\n")
	expectSame(t, waiting.must().Reason, messages.ReasonExit)
	mustFail(d, messages.NotFound, &messages.TerminalRead{Terminal: terminal(id)})
	mustFail(d, messages.NotFound, &messages.TerminalKill{Terminal: terminal(id)})
}

// cleanupScript notes each TERM, and cleans up in a child that waits at the gate. It writes two pids.
const cleanupScript = `trap 'echo TERM >>got' TERM; ` + napper +
	` wait; sh -c 'echo $$ >>pids; read _ <gate' && echo clean >>got`

func TestCleanupIsNotDisturbedWhenAStopCarriesOn(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		stop := &messages.ProcessStop{
			Process: process(d.startScript(cleanupScript)), Stop: messages.Stop{Timeout: new(longWait)},
		}
		d.pidsIn("pids", 1)
		begin(d, stop)
		d.pidsIn("pids", 2)
		d.awaitActor(stop.Pid, "stopping", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
		injectFault(stop.Pid)
		again := begin(d, stop)
		must(d, &messages.ProcessWait{Process: stop.Process, Timeout: millis(50)})
		open()
		expectRun(t, *again.must(), messages.Stopped{Status: exitedWith(0)})
		expectSame(t, d.readFile("got"), "TERM\nclean\n")
	})
}

func TestServicesAreAskedOnceWhenTheDaemonStops(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.stop_timeout_ms = 1000"))
	// Two signals that come close together count as one, so it takes several services to be sure.
	const services = 20
	for i := range services {
		const script = `trap 'echo TERM >>got' TERM; mkfifo idle.$$; exec <>idle.$$; ` +
			`echo $$ >>pids; while :; do read _; done`
		must(d, serviceOf(fmt.Sprint(i), script))
	}
	for _, pid := range d.pidsIn("pids", services) {
		await(t, "its read", func() bool {
			return must(d, &messages.ProcessInfo{Process: process(pid)}).State == "sleeping"
		})
	}
	d.signal(syscall.SIGTERM)
	expectSame(t, d.wait(), 0)
	expectSame(t, strings.Count(d.readFile("got"), "TERM"), services)
}

func TestStopNamesThoseThatOutliveKill(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := d.startScript("exec sleep 300")
	// A dead process stays until its tracer has seen that, and the tracer is a thread.
	runtime.LockOSThread()
	// Left locked it would end, and Pdeathsig would stop every daemon that another test had started on it.
	defer runtime.UnlockOSThread()
	if err := unix.PtraceSeize(pid); err != nil {
		skipOutsideCI(t, "needs permission to use ptrace: %v", err)
	}
	stop := &messages.ProcessStop{Process: process(pid), Stop: messages.Stop{Timeout: millis(0)}}
	expectSame(t, mustFail(d, messages.Timeout, stop).Survivors, []int{pid})
	_, err := unix.Wait4(pid, nil, unix.WALL, nil)
	check(t, err)
	expectRun(t, *must(d, stop), messages.Stopped{Status: killedBy(syscall.SIGKILL), Escalated: true})
}

func TestAnotherUsersProcessIsForbidden(t *testing.T) {
	t.Parallel()
	needsRoot(t)
	d := startDaemon(t, unprivileged())
	other := process(d.startOutsider("exec sleep 300"))
	mustFail(d, messages.Forbidden, &messages.ProcessSignal{Process: other, Signal: "TERM"})
	mustFail(d, messages.Forbidden, &messages.ProcessStop{Process: other})
	expectSame(t, *must(d, &messages.ProcessWait{Process: other, Timeout: millis(0)}), waitedOut)
	expectSame(t, must(d, &messages.ProcessInfo{Process: other}).User, "root")
}
