package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestHostStartsADaemonUnderAnyLoginShell(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"bash", "zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			far := newDaemon(t)
			far.stopDetached()
			near := serveSSH(far, shell).near
			got := near.shell("deskbrid daemon.info")
			expectWithin(t, got, fmt.Sprintf(`"worker_pid":%d`, far.daemonInfo().WorkerPid))
			expectSame(t, near.processes(), nil)
		})
	}
}

func TestHostServesEveryKindOfCommand(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	far, near := s.far, s.near
	far.watched("echo far away; exec cat")
	far.shell("mkdir sub")
	near.shellPrints("deskbrid process.run --cwd sub -- pwd", regexp.QuoteMeta(far.path("sub")))
	near.shellPrints("deskbrid-ctl tree", "work: sh")

	pid := far.startScript("seq 100000")
	expectSame(t, near.shell(fmt.Sprint("deskbrid process.read --follow --pid ", pid)), seqOutput(100000))

	viewer := s.window("deskbrid attach --write work; echo status $?")
	far.awaitScreen(viewer, "far away")
	far.write(viewer, "typed")
	far.awaitScreen("work", "typed")
	far.write(viewer, "", "C-]")
	far.awaitScreen(viewer, "status 0")

	top := topWindow{far, s.window("deskbrid-ctl top --interval 200ms")}
	top.shows("work +running")
	far.createTerminal("sleep", "301")
	top.shows("sleep 301")
	top.press("q")
	top.exits(0)
	s.expectLogins(5)
	expectSame(t, near.processes(), nil)
}

func TestHostEventsCarryOnAfterADropAndEndWithTheDaemon(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	events := s.near.command("sh", "-c", "exec deskbrid events terminal.created >events 2>&1")
	check(t, events.Start())
	awaitEvent := func(after string) {
		await(t, "an event", func() bool {
			must(s.far, &messages.TerminalKill{Terminal: terminal(s.far.createTerminal("cat"))})
			printed, _ := os.ReadFile(s.near.path("events")) // absent at first
			return regexp.MustCompile("(?s)" + after + ".*terminal.created").Match(printed)
		})
	}
	awaitEvent("")
	s.drop()
	awaitEvent("events may have been missed")
	s.far.stop()
	_ = events.Wait() // the status is checked next
	expectSame(t, events.ProcessState.ExitCode(), 3)
	expectWithin(t, s.near.readFile("events"), "no daemon answers on build at "+s.far.socket)
	s.expectLogins(2)
}

func TestHostCancelsTheReadOfAClientThatDies(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	id := s.far.createTerminal("cat")
	read := s.near.command("deskbrid", "terminal.read", id, "--timeout", "10m")
	check(t, read.Start())
	s.far.awaitParked(id, 1)
	check(t, read.Process.Signal(syscall.SIGKILL))
	_ = read.Wait() // it was killed
	s.far.awaitParked(id, 0)
	s.far.write(id, "k")
	s.near.shellPrints("deskbrid terminal.read --timeout 20s "+id, `"data":"k"`)
}

func TestHostCarriesAnMCPServerOnOneConnection(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	far, a := s.far, s.near.agent("project", "mcp")
	a.use("process_run", `{"command":"pwd"}`, far.home+"$")

	const waits = 40
	kept, abandoned := far.createTerminal("cat"), far.createTerminal("cat")
	var calls sync.WaitGroup
	ctx := far.ctx()
	for range waits {
		calls.Go(func() {
			result, err := a.try(ctx, "terminal_wait", fmt.Sprintf(`{"id":%q,"screen":"go","timeout":600000}`, kept))
			if err != nil || result.IsError {
				t.Errorf("got %s, %v", messages.AppendLine(nil, result), err)
			}
		})
	}
	defer calls.Wait()
	far.awaitParked(kept, waits)

	reading, cancel := context.WithCancel(far.ctx())
	read := fmt.Sprintf(`{"id":%q,"timeout":600000}`, abandoned)
	ended := agent{a.ClientSession, far}.waiting(reading, abandoned, "terminal_read", read)
	cancel()
	<-ended
	far.awaitParked(abandoned, 0)
	far.write(abandoned, "k")
	a.use("terminal_read", read, `\n--- data\nk`)

	far.write(kept, "go")
	calls.Wait()
	s.expectLogins(1)
	check(t, a.Close())
	expectSame(t, s.near.processes(), nil)
}

func TestHostReconnectsAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	far, a := s.far, s.near.agent(".", "mcp")
	id := far.createTerminal("cat")
	waited := agent{a.ClientSession, far}.waiting(far.ctx(), id, "terminal_wait",
		fmt.Sprintf(`{"id":%q,"screen":"later","timeout":600000}`, id))
	var dropping sync.WaitGroup
	dropping.Go(func() {
		eventually(func() bool {
			_, err := os.Stat(far.path("runs"))
			return err == nil
		})
		s.drop()
	})
	defer dropping.Wait()
	a.use("process_run", `{"command":"sh","args":["-c","echo $$ >>runs; exec sleep 300"],"timeout":600000}`,
		"^error unavailable: .*may have run")

	a.use("terminal_write", fmt.Sprintf(`{"id":%q,"data":"later"}`, id), `^written=5$`)
	expectSame(t, structuredAs[messages.TerminalWaited](t, <-waited).Match, "later")
	expectSame(t, len(must(far, &messages.ProcessList{Tracked: true}).Processes), 1)
	s.expectLogins(2)
}

func TestHostMCPStartsAnotherDaemonAfterAStop(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	a := s.near.agent(".", "mcp")
	a.use("terminal_list", `{}`, "^no sessions$")
	s.far.stop()
	s.far.wait()
	s.far.stopDetached()
	// A call can come before the news that its idle connection has closed, and then counts as one in flight.
	await(t, "a call to start a daemon", func() bool {
		result, err := a.try(s.far.ctx(), "terminal_list", `{}`)
		check(t, err)
		return strings.Contains(string(messages.AppendLine(nil, result)), "a new one was started")
	})
	must(s.far, &messages.Ping{})
	s.expectLogins(1)
}

func TestHostSaysWhyItCannotBeReached(t *testing.T) {
	t.Parallel()
	s := serveSSH(newDaemon(t), "zsh")
	far, near := s.far, s.near
	fails := func(parts ...string) {
		t.Helper()
		near.expectFailure("deskbrid ping", 3, append(parts, "cannot reach build: ")...)
		expectSame(t, near.processes(), nil)
	}
	far.writeFile(far.config, "process.max_trakced = 1")
	fails("none could be started", "max_trakced")
	far.writeFile(".zshenv", "echo Welcome home")
	fails(`"Welcome home\n" was printed`, "startup files")
	// Like the first release, deskbrid-ctl has no proxy.
	far.shell("rm .zshenv; ln -sf " + binary(t, "deskbrid-ctl") + " .local/bin/deskbrid")
	fails("too old")
	far.shell("rm .local/bin/deskbrid")
	fails("deskbrid is not installed there")
	near.shell(": >key.pub")
	fails("Permission denied (publickey)")
	near.agent(".", "mcp").use("terminal_list", `{}`, `^error unavailable: .*Permission denied.*Nothing was sent`)
	s.expectLogins(6)
	// This address cannot be resolved, and no name server is asked.
	near.writeFile("ssh_config", "HostName ::1\nAddressFamily inet\n")
	near.expectFailure("deskbrid-ctl tree", 3, "Could not resolve hostname")
}

func TestHostAsksForAPassphraseOnATerminal(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	s.near.shell("cp key locked; ssh-keygen -qp -N sesame -f locked; sed -i 's,/key$,/locked,' ssh_config")
	id := s.window("deskbrid ping 2>/dev/null; echo status $?; deskbrid ping --json")
	s.far.awaitScreen(id, `\Astatus 3\nEnter passphrase`)
	s.far.write(id, "sesame", "Enter")
	s.far.awaitScreen(id, `"ok":true`)
}

func TestHostFromTheConfigAndWhatBeatsIt(t *testing.T) {
	t.Parallel()
	far, near := startDaemon(t), newDaemon(t, withEnv("DESKBRID_HOST=box"))
	near.writeFile(near.config, fmt.Sprintf("[hosts.box]\ncommand = ['env', 'XDG_RUNTIME_DIR=%s']\n"+
		"[hosts.deaf]\ncommand = ['sh', '-c', '\"$@\" </dev/null', 'sh']\n"+
		"[hosts.gone]\ncommand = ['no-such-program']\n", far.home))
	near.start()
	for line, want := range map[string]*daemon{
		"deskbrid daemon.info":                                         near,
		"deskbrid daemon.info --host box":                              far,
		"deskbrid --host box daemon.info":                              far,
		"DESKBRID_SOCKET= deskbrid daemon.info":                        far,
		"DESKBRID_SOCKET= deskbrid daemon.info --host ''":              near,
		"DESKBRID_SOCKET= deskbrid daemon.info --socket deskbrid.sock": near,
	} {
		near.shellPrints(line, fmt.Sprintf(`"pid":%d\b`, want.pid))
	}
	far.watched("exec cat")
	await(t, "a completion that is quick enough", func() bool {
		return strings.HasPrefix(near.shell("deskbrid __complete attach --host box w"), "work\t")
	})
	near.shellPrints("deskbrid __complete ping --host ''", "^box\ndeaf\ngone\n")
	near.expectFailure("deskbrid ping --host deaf", 3, "must pass its stdin on")
	near.expectFailure("deskbrid ping --host gone", 3, "cannot reach gone", "no-such-program")
	near.expectFailure("deskbrid ping --host box --socket s", 2, "give only one")
	near.expectFailure("deskbrid daemon --host box", 2, "daemon is about this machine")
	near.expectFailure("deskbrid --host box proxy", 2, "proxy is about this machine")
	for _, name := range []string{"-oProxyCommand=true", "me@-oX", "a;b", "a b", "$(true)"} {
		near.expectFailure("PATH="+binDir+" deskbrid ping --host='"+name+"'", 2, "is not a host's name")
	}
	near.expectFailure("deskbrid mcp --host=-v", 2, "is not a host's name")
}

func TestHostLeavesNoLoginHangingWhenTheClientDies(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig(`hosts.stuck.command = ["sh", "-c", "echo $$ >pid; exec sleep 300"]`))
	ping := d.command("deskbrid", "ping", "--host", "stuck")
	check(t, ping.Start())
	d.pidsIn("pid", 1)
	check(t, ping.Process.Kill())
	_ = ping.Wait() // it was killed
	await(t, "the command to end", func() bool { return len(d.processes()) == 0 })
}
