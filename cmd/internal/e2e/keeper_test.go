package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// withOwnBinary runs the daemon from ~/bin/deskbrid, which the test may replace.
func withOwnBinary() option {
	return func(d *daemon) { withBinary(d.writeFile("bin/deskbrid", d.readFile(d.binary)))(d) }
}

func (d *daemon) replaceBinary(content string) {
	d.t.Helper()
	check(d.t, os.Rename(d.writeFile("bin/new", content), d.binary))
}

// interposed returns a stand-in for the binary that runs a script, and then the real binary.
func interposed(t testing.TB, script string) string {
	return fmt.Sprintf("#!/bin/sh\n%s\nexec %s \"$@\"\n", script, binary(t, "deskbrid"))
}

func TestNewWorkerAdoptsEverything(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]func(d *daemon, worker int){
		"KILL":           func(d *daemon, worker int) { d.signalOwn(worker, syscall.SIGKILL) },
		"TERM":           func(d *daemon, worker int) { d.signalOwn(worker, syscall.SIGTERM) },
		"HUP":            func(d *daemon, _ int) { d.signal(syscall.SIGHUP) },
		"daemon.restart": func(d *daemon, _ int) { must(d, &messages.DaemonRestart{}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t, unprivileged())
			shell := must(d, &messages.TerminalCreate{Command: need(t, "bash"), Name: "work", BufferSize: 2048})
			must(d, &messages.TerminalResize{Terminal: terminal("work"), Rows: 10, Cols: 70})
			d.write("work", "PS1=; kept=42; echo set $kept\n")
			screen := d.awaitScreen("work", `(?s).*^set 42$`)
			first := must(d, &messages.TerminalRead{Terminal: terminal("work"), Read: messages.Read{MaxBytes: 5}})
			killed, ended := d.createTerminal("cat"), d.createTerminal("sh", "-c", "echo last words; exit 4")
			must(d, &messages.TerminalKill{Terminal: terminal(killed)})
			must(d, &messages.TerminalWait{Terminal: terminal(ended)})
			cat := shScript("cat")
			cat.Stdin = true
			pipe := must(d, &messages.ProcessStart{Launch: cat}).Pid
			wait := begin(d, &messages.ProcessWait{Process: process(pipe)})
			rows := func() []messages.TerminalRow {
				rows := must(d, &messages.TerminalList{All: true}).Sessions
				for i := range rows {
					rows[i].ElapsedMs, rows[i].IdleMs, rows[i].NextOffset, rows[i].Unread = 0, 0, 0, 0
					rows[i].MemoryBytes = 0
				}
				return rows
			}
			await(t, "the prompt", func() bool { return d.activity(shell.ID) == "prompt" })
			listed, before := rows(), d.daemonInfo()

			replace(d, before.WorkerPid)
			if _, err := wait.wait(); !client.Interrupted(err) {
				t.Errorf("the pending wait got %v", err)
			}
			d.awaitOtherWorker(before.WorkerPid)
			if after := d.daemonInfo(); after.Pid != before.Pid || after.UptimeMs < before.UptimeMs {
				t.Errorf("%+v became %+v", before, after)
			}
			expectSame(t, rows(), listed)
			expectWithin(t, d.screen(shell.ID), screen)
			next := must(d, &messages.TerminalRead{Terminal: terminal("work"), Read: messages.Read{MaxBytes: 5}})
			fromStart := messages.Read{Offset: new(int64(0)), MaxBytes: 10}
			whole := must(d, &messages.TerminalRead{Terminal: terminal("work"), Read: fromStart}).Data
			expectSame(t, first.Data+next.Data, whole)
			d.write("work", "echo still $kept $$ $(stty size)\n")
			d.awaitScreen("work", messages.Pattern(fmt.Sprintf("^still 42 %d 10 70$", shell.Pid)))
			expectSame(t, *must(d, &messages.TerminalRead{Terminal: terminal(ended)}),
				messages.Output{Data: "last words\r\n", EOF: true, NextOffset: 12})
			must(d, &messages.ProcessWrite{Process: process(pipe), Write: messages.Write{Data: "through"}, Close: true})
			d.awaitPrinted(pipe, "through")
			expectSame(t, must(d, &messages.ProcessWait{Process: process(pipe)}).Status, exitedWith(0))
		})
	}
}

// The keeper is suspended, as if busy, and the worker is killed before it has told the keeper what it answered.
func TestWhatWasAnsweredStandsThoughTheKeeperHadNotHeard(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	cat := launch("cat")
	cat.Stdin = true
	pid, worker, c := must(d, &messages.ProcessStart{Launch: cat}).Pid, d.daemonInfo().WorkerPid, d.raw()
	id := d.createTerminal("true")
	must(d, &messages.TerminalWait{Terminal: terminal(id)})

	d.signal(syscall.SIGSTOP)
	defer d.signal(syscall.SIGCONT)
	// A command that the link has no room for keeps it blocked.
	c.send(`{"type":"process.start","command":"true","args":["` + strings.Repeat("x", 1<<20) + `"]}`)
	d.awaitStack("(*link).send", "waitWrite")
	must(d, &messages.ProcessWrite{Process: process(pid), Close: true})
	must(d, &messages.TerminalKill{Terminal: terminal(id)})
	d.signalOwn(worker, syscall.SIGKILL)
	await(t, "the worker to die", func() bool { return !d.owns(worker) })
	d.signal(syscall.SIGCONT)

	d.awaitOtherWorker(worker)
	expectSame(t, must(d, &messages.TerminalList{All: true}).Sessions, []messages.TerminalRow{})
	expectSame(t, must(d, &messages.ProcessWait{Process: process(pid), Timeout: new(longWait)}).Status, exitedWith(0))
}

func TestChildrenThatEndWithNoWorkerKeepTheirStatusAndOutput(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withOwnBinary())
	d.replaceBinary(interposed(t, "while [ -e shut ]; do sleep 0.01; done"))
	must(d, &messages.DaemonRestart{})
	open := d.newGate()
	const script = "read _ <gate; echo tail; exit 9"
	pid := d.startScript(script)
	args := messages.Environment{Args: []string{"-c", script}}
	created := must(d, &messages.TerminalCreate{Command: "sh", Environment: args})

	d.writeFile("shut", "")
	d.killWorker()
	waiting := d.raw()
	waiting.send(fmt.Sprintf(`{"type":"process.wait","pid":%d,"timeout":0}`, pid))
	for _, left := range []int{1, 0} {
		open()
		await(t, "the keeper to reap", func() bool {
			return !alive(pid) && !alive(created.Pid) || left == 1 && alive(pid) != alive(created.Pid)
		})
	}
	check(t, os.Remove(d.path("shut")))

	expectWithin(t, waiting.receive(), `"exit_code":9`)
	expectSame(t, must(d, &messages.ProcessRead{Process: process(pid)}).Data, "tail\n")
	expectSame(t, must(d, &messages.TerminalWait{Terminal: terminal(created.ID)}).Status, exitedWith(9))
	expectSame(t, must(d, &messages.TerminalRead{Terminal: terminal(created.ID)}).Data, "tail\r\n")
}

func TestKillAfterAndBegunStopsKeepTheirDeadlinesThroughManyWorkers(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	limited := launch("sleep", "300")
	limited.KillAfter = 1000
	timed, stubborn := must(d, &messages.ProcessStart{Launch: limited}).Pid, d.startStubborn()
	stranger := d.startOutsider(`trap "" TERM; echo $$ >stranger; exec sleep 300`)
	d.pidsIn("stranger", 1)
	for _, pid := range []int{stubborn, stranger} {
		begin(d, &messages.ProcessStop{Process: process(pid), Stop: messages.Stop{Timeout: millis(1000)}})
		d.awaitActor(pid, "stopping", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
	}
	// If each worker started the clocks again, they would never run out.
	await(t, "all three to die", func() bool {
		d.killWorker()
		return !alive(timed) && !alive(stubborn) && !d.owns(stranger)
	})
	expectSame(t, must(d, &messages.ProcessWait{Process: process(timed)}).Reason, messages.ReasonKilled)
	expectSame(t, must(d, &messages.ProcessWait{Process: process(stubborn)}).Status, killedBy(syscall.SIGKILL))
}

func TestClientsAreNeverRefusedDuringRestarts(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	var clients sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		clients.Go(func() {
			for {
				fresh := client.New(d.socket)
				_, err := client.Do(d.ctx(), fresh, &messages.Ping{})
				fresh.Close()
				// The daemon may hang up on a connection that it accepted but that was too slow to send.
				if err != nil && !client.Interrupted(err) {
					t.Errorf("a new connection got %v", err)
				}
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
				}
			}
		})
	}
	defer clients.Wait()
	defer close(done)
	for range 4 {
		old := d.daemonInfo().WorkerPid
		must(d, &messages.DaemonRestart{})
		if d.daemonInfo().WorkerPid == old {
			t.Error("the old worker took a connection after it had answered the restart")
		}
		d.killWorker()
	}
}

func TestUpgradeKeepsALiveBashAndItsJob(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withOwnBinary())
	open := d.newGate()
	id := d.createTerminal(need(t, "bash"))
	d.write(id, "kept=42; sh -c 'echo job $$; read _ <gate; exit 7'; echo ended $? $kept\n")
	d.awaitScreen(id, `^job \d+$`)

	d.replaceBinary(d.readFile(d.binary) + "a new build")
	withConfig("terminal.max_sessions = 1")(d)
	must(d, &messages.DaemonRestart{})
	for range 2 {
		running, err := os.Stat(fmt.Sprintf("/proc/%d/exe", d.daemonInfo().WorkerPid))
		check(t, err)
		onDisk, err := os.Stat(d.binary)
		check(t, err)
		expectSame(t, os.SameFile(running, onDisk), true)
		_ = mustFail(d, messages.LimitReached, &messages.TerminalCreate{})
		d.killWorker() // which does not go back to the old one
	}
	open()
	d.awaitScreen(id, "^ended 7 42$")
}

func TestBrokenBinaryConfigOrLinkFailsTheRestartAndChangesNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withOwnBinary(), withConfig("process.max_tracked = 3"))
	wait := begin(d, &messages.ProcessWait{Process: process(d.startSleeper())})
	before := d.daemonInfo()
	refused := func(why string) {
		t.Helper()
		expectWithin(t, mustFail(d, messages.SpawnFailed, &messages.DaemonRestart{}).Message, why)
	}
	withConfig("process.max_traked = 4")(d)
	refused("max_traked")
	d.signal(syscall.SIGHUP)
	await(t, "the HUP to fail too", func() bool { return strings.Count(d.log(), "nothing has changed") == 2 })

	for content, why := range map[string]string{
		"garbage":                       "exec format error",
		d.readFile(d.binary)[:8192]:     "SIG",
		"#!/bin/sh\nexit 0":             "exited with status 0",
		"#!/bin/sh\nsleep 300 & exit 3": "exited with status 3",

		"#!/bin/sh\nprintf >&3 '\\032\\0\\0\\0{\"op\":\"ready\",\"version\":2}'; sleep 300": "link version 2",
	} {
		d.replaceBinary(content)
		refused(why)
	}
	check(t, os.Remove(d.binary))
	refused("no such file")
	expectSame(t, d.daemonInfo().WorkerPid, before.WorkerPid)
	expectSame(t, d.daemonInfo().Processes, 1)
	if _, err := wait.conn.Call(d.ctx(), messages.Envelope{Request: &messages.Ping{}}); err != nil {
		t.Errorf("a connection did not last: %v", err)
	}

	// Recovery from a crash needs neither the binary nor the config file.
	d.killWorker()
	after := d.daemonInfo()
	expectSame(t, after.Config, before.Config)
	expectSame(t, after.Processes, 1)
}

func TestHangUpThatComesWhileAWorkerStartsIsNotLost(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withOwnBinary())
	d.replaceBinary(interposed(t, "while [ -e shut ]; do echo $$ >starting; sleep 0.01; done"))
	must(d, &messages.DaemonRestart{})
	d.daemonInfo()
	d.writeFile("shut", "")
	d.killWorker()
	d.pidsIn("starting", 1)

	withConfig("process.max_tracked = 3")(d)
	d.signal(syscall.SIGHUP)
	d.awaitLogged("SIGHUP")
	check(t, os.Remove(d.path("shut")))
	await(t, "the new config", func() bool {
		info, err := try(d, &messages.DaemonInfo{})
		return err == nil && info.Config.Process.MaxTracked == 3
	})
}

func TestWorkerThatKeepsDyingIsRestartedWithABackoff(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withOwnBinary())
	d.replaceBinary(interposed(t, "[ -e broken ] && date +%s%3N >>attempts && exit 1"))
	must(d, &messages.DaemonRestart{})
	pid := d.startSleeper()
	d.writeFile("broken", "")
	d.killWorker()
	waiting := d.raw()
	waiting.send(pingLine)

	times := d.pidsIn("attempts", 5)
	for i, least := range []int{50, 100, 200, 400} {
		if pause := times[i+1] - times[i]; pause < least {
			t.Errorf("pause %d was %d ms", i+1, pause)
		}
	}
	check(t, os.Remove(d.path("broken")))
	expectSame(t, waiting.receive(), okLine)
	expectSame(t, must(d, &messages.ProcessStop{Process: process(pid)}).Status, killedBy(syscall.SIGTERM))
}

// This test is not parallel, because the descriptors that the user's other daemons have in transit on their sockets
// count against this daemon's low limit when it sends its own.
func TestWorkerCanBeReplacedWhenChildrenHaveTakenEveryDescriptor(t *testing.T) {
	d := startDaemon(t, withWrapper("sh", "-c", `ulimit -n 80; exec "$@"`, "sh"))
	var err error
	for err == nil {
		_, err = try(d, &messages.TerminalCreate{Command: "cat"})
	}
	expectWithin(t, err.Error(), "too many open files")
	for err = nil; err == nil; {
		_, err = try(d, &messages.ProcessStart{Launch: launch("sleep", "300")})
	}
	before := d.daemonInfo()
	must(d, &messages.DaemonRestart{})
	d.killWorker()
	after := d.daemonInfo()
	expectSame(t, []int{after.Terminals, after.Processes}, []int{before.Terminals, before.Processes})
}

func TestGoClientNeverRepeatsARequestThatMayHaveRun(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	failed := make(chan error)
	go func() {
		_, err := try(d, &messages.ProcessRun{Launch: launch("sh", "-c", "echo $$ >>runs; exec sleep 300")})
		failed <- err
	}()
	d.pidsIn("runs", 1)
	d.killWorker()
	if err := <-failed; !errors.Is(err, client.ErrLost) {
		t.Errorf("got %v", err)
	}
	expectSame(t, d.daemonInfo().Processes, 1)
}
