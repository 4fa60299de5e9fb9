package e2e

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func waitedExit(status messages.Status) messages.Waited {
	return messages.Waited{Exited: true, Status: status, Reason: messages.ReasonExit}
}

var waitedOut = messages.Waited{TimedOut: true, Reason: messages.ReasonTimeout}

func TestProcessStartsClean(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := must(d, &messages.ProcessStart{Launch: launch("sleep", "300")}).Pid
	proc := fmt.Sprint("/proc/", pid)
	await(t, "sleep to sleep", func() bool {
		return must(d, &messages.ProcessInfo{Process: process(pid)}).State == "sleeping"
	})
	open, err := os.ReadDir(proc + "/fd")
	check(t, err)
	var targets []string
	for _, fd := range open {
		target, err := os.Readlink(proc + "/fd/" + fd.Name())
		check(t, err)
		targets = append(targets, fd.Name()+target)
	}
	expectSame(t, targets, []string{"0/dev/null", "1/dev/null", "2/dev/null"})
	status := d.readFile(proc + "/status")
	for _, line := range []string{
		fmt.Sprint("NSsid:\t", pid), "SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000",
	} {
		expectWithin(t, status, line)
	}
	unread := mustFail(d, messages.InvalidParams, &messages.ProcessRead{Process: process(pid)})
	expectWithin(t, unread.Message, "process.capture_stdio")
	unmatched := mustFail(d, messages.InvalidParams, &messages.ProcessWait{Process: process(pid), Pattern: "x"})
	expectWithin(t, unmatched.Message, `"capture"`)
}

func TestCommandIsFoundAsTheChildWouldFindIt(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withEnv("KEPT=daemon", "CHANGED=daemon"))
	d.writeFile("dir/bin/tool", "#!/bin/sh\necho \"$KEPT $CHANGED $PWD $# $1\"")
	paths := map[string]string{"tool": "/nowhere:" + d.path("dir/bin"), "bin/tool": "", "./bin/tool": ""}
	for command, path := range paths {
		l := launch(command, "$HOME; *")
		l.Cwd, l.Env = d.path("dir"), map[string]string{"PATH": path, "CHANGED": "request"}
		expectSame(t, must(d, &messages.ProcessRun{Launch: l}).Stdout, "daemon request "+d.path("dir")+" 1 $HOME; *\n")
	}

	check(t, os.WriteFile(d.path("plain"), nil, 0o644))
	lost, pathless := launch("true"), launch("true")
	lost.Cwd, pathless.Env = d.path("missing"), map[string]string{"PATH": d.path("dir/bin")}
	for cause, l := range map[string]messages.Launch{
		"no such program in PATH": pathless, "no shell is involved": launch("echo hi"),
		"not executable": launch("./plain"), "bad cwd": lost,
	} {
		expectWithin(t, mustFail(d, messages.SpawnFailed, &messages.ProcessRun{Launch: l}).Message, cause)
	}
}

func TestCaptureOverridesTheConfig(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("process.capture_stdio = true"))
	l := launch("sh", "-c", "echo out; echo err >&2")
	pid := must(d, &messages.ProcessStart{Launch: l}).Pid
	must(d, &messages.ProcessWait{Process: process(pid)})
	for stream, want := range map[string]string{"": "out\n", "stderr": "err\n"} {
		out := must(d, &messages.ProcessRead{Process: process(pid), Streamed: messages.Streamed{Stream: stream}})
		expectSame(t, *out, messages.Output{Data: want, NextOffset: 4, EOF: true})
	}
	l.Capture = new(false)
	uncaptured := must(d, &messages.ProcessStart{Launch: l}).Pid
	mustFail(d, messages.InvalidParams, &messages.ProcessRead{Process: process(uncaptured)})
}

func TestOnlyRunningProcessesCountAndTheNewestEndedAreKept(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		oldest := d.startScript(`read _ <gate; echo 3; exit 3`)
		var pids []int
		for code := range 3 {
			script := fmt.Sprintf("echo %d; exit %[1]d", code)
			pids = append(pids, must(d, &messages.ProcessRun{Launch: shScript(script)}).Pid)
		}
		open()
		must(d, &messages.ProcessWait{Process: process(oldest)})
		pids = append(pids, oldest)
		injectFault("processes")
		d.startScript("sleep 300")
		d.startScript("sleep 300")
		refusal := mustFail(d, messages.LimitReached, &messages.ProcessRun{Launch: launch("true")})
		expectWithin(t, refusal.Message, "process.max_tracked")
		for code, pid := range pids {
			if code < 2 {
				mustFail(d, messages.NotFound, &messages.ProcessWait{Process: process(pid)})
				continue
			}
			expectRun(t, *must(d, &messages.ProcessWait{Process: process(pid)}), waitedExit(exitedWith(code)))
			expectSame(t, must(d, &messages.ProcessRead{Process: process(pid)}).Data, fmt.Sprintln(code))
		}
		// The one that was started first ended last, so it is not the next to go.
		must(d, &messages.ProcessStop{Process: process(must(d, &messages.ProcessList{Tracked: true}).Processes[0].Pid)})
		mustFail(d, messages.NotFound, &messages.ProcessWait{Process: process(pids[2])})
		must(d, &messages.ProcessWait{Process: process(oldest)})
	}, withConfig("process.max_tracked = 2"))
}

func TestEndedProcessKeepsItsStatus(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		statuses := map[string]messages.Status{"exit 3": exitedWith(3), "kill -USR1 $$": killedBy(syscall.SIGUSR1)}
		for script, status := range statuses {
			pid := d.startScript(script)
			await(t, "the exit", func() bool { return !alive(pid) })
			for round := range 2 {
				if round > 0 {
					injectFault(pid)
				}
				expectRun(t, *begin(d, &messages.ProcessWait{Process: process(pid)}).must(), waitedExit(status))
				expectRun(t, *must(d, &messages.ProcessStop{Process: process(pid)}), messages.Stopped{Status: status})
				info := must(d, &messages.ProcessInfo{Process: process(pid)})
				expectSame(t, []any{info.State, info.Status, info.Name, info.Tracked},
					[]any{"exited", status, "sh", true})
				expectSame(t, must(d, &messages.ProcessExists{Pid: pid}).Exists, false)
				mustFail(d, messages.Exited, &messages.ProcessSignal{Process: process(pid), Signal: "TERM"})
				mustFail(d, messages.Exited,
					&messages.ProcessWrite{Process: process(pid), Write: messages.Write{Data: "x"}})
			}
		}
	})
}

func TestStalePidNeverHitsAStranger(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withWrapper(privateNamespaces(t)...))
	t.Cleanup(func() {
		must(d, &messages.DaemonStop{})
		expectSame(t, d.wait(), 0)
	})
	if pid := must(d, &messages.DaemonInfo{}).Pid; pid != 1 {
		t.Fatalf("the keeper is pid %d of its namespace", pid)
	}
	// A new thread of the daemon can take the pid first, and then it takes another round.
	var old int
	await(t, "a pid to be used again", func() bool {
		old = must(d, &messages.ProcessRun{Launch: shScript("exit 3")}).Pid
		script := fmt.Sprintf(`echo %d >/proc/sys/kernel/ns_last_pid; sleep 300 & echo $!`, old-1)
		return must(d, &messages.ProcessRun{Launch: shScript(script)}).Stdout == fmt.Sprintln(old)
	})
	mustFail(d, messages.Exited, &messages.ProcessSignal{Process: process(old), Signal: "KILL"})
	expectSame(t, must(d, &messages.ProcessStop{Process: process(old)}).Status, exitedWith(3))
	expectSame(t, must(d, &messages.ProcessExists{Pid: old}).Exists, true)

	await(t, "a child to get an old pid", func() bool {
		const reusePid = "echo $(($$ - 1)) >/proc/sys/kernel/ns_last_pid; exit 3"
		old = must(d, &messages.ProcessRun{Launch: shScript(reusePid)}).Pid
		return d.startScript("exec sleep 300") == old
	})
	expectSame(t, must(d, &messages.ProcessStop{Process: process(old)}).Status, killedBy(syscall.SIGTERM))
}

func TestProcessListAndInfo(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	name := fmt.Sprint("nap", d.pid)
	check(t, os.Symlink(need(t, "sh"), d.path(name)))
	script := `sleep 300 & echo $! >>pids; (setsid sleep 300 & echo $! >>pids); wait`
	began := time.Now()
	pid := must(d, &messages.ProcessStart{Launch: launch(d.path(name), "-c", script, "arg"+name)}).Pid
	outsider := d.startOutsider("sleep 300")
	descendants := slices.Sorted(slices.Values(d.pidsIn("pids", 2)))
	me, err := user.Current()
	check(t, err)

	for _, step := range [][2]string{{"sigStop", "stopped"}, {"cont", "sleeping"}} {
		must(d, &messages.ProcessSignal{Process: process(pid), Signal: messages.Signal(step[0])})
		await(t, step[1], func() bool {
			return must(d, &messages.ProcessList{Name: name}).Processes[0].State == step[1]
		})
	}
	await(t, "the subshell to go", func() bool {
		return slices.Equal(must(d, &messages.ProcessInfo{Process: process(pid)}).Descendants, descendants)
	})
	info := must(d, &messages.ProcessInfo{Process: process(pid)})
	expectSame(t, []any{info.Status, info.Ports}, []any{messages.Status{}, []int{}})
	rows := slices.Concat(
		must(d, &messages.ProcessList{Name: name}).Processes,
		must(d, &messages.ProcessList{Tracked: true}).Processes)
	expectSame(t, len(rows), 2)
	for _, row := range append(rows, info.ProcessRow) {
		expectSame(t, []any{row.Pid, row.PPid, row.Name, row.User, row.Tracked},
			[]any{pid, d.pid, name, me.Username, true})
		expectWithin(t, row.Command, script)
		if row.RSSBytes < 4096 || row.StartedAt.Sub(began).Abs() > patience {
			t.Errorf("got %+v", row)
		}
	}
	isOutsider := func(r messages.ProcessRow) bool { return r.Pid == outsider && !r.Tracked }
	if !slices.ContainsFunc(must(d, &messages.ProcessList{}).Processes, isOutsider) {
		t.Error("the list lacks a process that is not the daemon's")
	}
	expectSame(t, must(d, &messages.ProcessExists{Name: name[1:]}).Exists, true)
	expectSame(t, must(d, &messages.ProcessExists{Name: "arg" + name}).Exists, false)
}

func TestCPUPercentIsRecentUse(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	pid := d.startScript(`while :; do :; done`)
	cpu := func() float64 { return must(d, &messages.ProcessList{Tracked: true}).Processes[0].CPUPercent }
	await(t, "it to be busy", func() bool { return cpu() > 1 })
	must(d, &messages.ProcessSignal{Process: process(pid), Signal: "STOP"})
	await(t, "it to be idle", func() bool { return cpu() == 0 })
}

func TestAnyPidCanBeWatchedAndSignalled(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	pid := d.startOutsider(`trap 'exit 7' USR2; sleep 300 & echo $! >pids; wait`)
	child := d.pidsIn("pids", 1)
	info := must(d, &messages.ProcessInfo{Process: process(pid)})
	expectSame(t, []any{info.PPid, info.Tracked, info.Descendants}, []any{os.Getpid(), false, child})
	expectSame(t, *must(d, &messages.ProcessWait{Process: process(pid), Timeout: millis(0)}), waitedOut)
	mustFail(d, messages.InvalidParams, &messages.ProcessRead{Process: process(pid)})

	waiting := begin(d, &messages.ProcessWait{Process: process(pid)})
	d.awaitParked(pid, 1)
	d.panicActor(pid)
	d.awaitParked(pid, 1)
	must(d, &messages.ProcessSignal{Process: process(pid), Signal: "SIGUSR2"})
	expectSame(t, *waiting.must(), waitedExit(exitedWith(7)))
	// The test has not reaped it.
	expectSame(t, []bool{alive(pid), must(d, &messages.ProcessExists{Pid: pid}).Exists}, []bool{true, false})
	expectSame(t, must(d, &messages.ProcessInfo{Process: process(pid)}).Status, exitedWith(7))
}

func TestThreadIsNoProcess(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", d.pid))
	check(t, err)
	tasks = slices.DeleteFunc(tasks, func(task os.DirEntry) bool { return task.Name() == fmt.Sprint(d.pid) })
	tid, err := strconv.Atoi(tasks[0].Name())
	check(t, err)
	expectSame(t, must(d, &messages.ProcessExists{Pid: tid}).Exists, false)
	mustFail(d, messages.NotFound, &messages.ProcessInfo{Process: process(tid)})
	mustFail(d, messages.NotFound, &messages.ProcessWait{Process: process(tid)})
	mustFail(d, messages.NotFound, &messages.ProcessSignal{Process: process(tid), Signal: "CONT"})
	mustFail(d, messages.NotFound, &messages.ProcessStop{Process: process(tid)})
}

func TestProcessWrite(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		l := shScript("exec base64")
		l.Stdin = true
		p := process(must(d, &messages.ProcessStart{Launch: l}).Pid)
		expectSame(t, must(d, &messages.ProcessWrite{Process: p, Write: messages.Write{Data: "€"}}).Written, 3)
		mustFail(d, messages.InvalidParams, &messages.ProcessWrite{
			Process: p, Write: messages.Write{Data: "!", Format: messages.Base64}, Close: true,
		})
		injectFault(p.Pid)
		last := messages.Write{Data: "AP8K", Format: messages.Base64}
		expectSame(t, must(d, &messages.ProcessWrite{Process: p, Write: last, Close: true}).Written, 3)
		must(d, &messages.ProcessWait{Process: p})
		expectSame(t, must(d, &messages.ProcessRead{Process: p}).Data, "4oKsAP8K\n")
	})
}

func TestProcessWriteThatIsNotTaken(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	big := strings.Repeat("x", 1<<20)
	start := func(script string) messages.Process {
		l := shScript(script)
		l.Stdin = true
		return process(must(d, &messages.ProcessStart{Launch: l}).Pid)
	}

	p := start("read _ <gate; wc -c; sleep 300")
	written := *mustFail(d, messages.Timeout, &messages.ProcessWrite{
		Process: p, Write: messages.Write{Data: big, Timeout: millis(50)}, Close: true,
	}).Written
	open()
	must(d, &messages.ProcessWrite{Process: p, Write: messages.Write{Data: big, Timeout: new(longWait)}, Close: true})
	expectSame(t, d.awaitPrinted(p.Pid, `\d+\n`), fmt.Sprintln(written+len(big)))
	mustFail(d, messages.InvalidParams, &messages.ProcessWrite{Process: p, Write: messages.Write{Data: "x"}})

	p = start("head -c 1")
	mustFail(d, messages.Exited, &messages.ProcessWrite{
		Process: p, Write: messages.Write{Data: big, Timeout: new(longWait)},
	})

	p = process(d.startScript("sleep 300"))
	noStdin := mustFail(d, messages.InvalidParams, &messages.ProcessWrite{Process: p, Write: messages.Write{Data: "x"}})
	expectWithin(t, noStdin.Message, `"stdin":true`)
}
