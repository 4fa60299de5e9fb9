package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// Every command line of the specification, as bash passes it, with a live pid, id and directory in place of its own.
func TestCLIRunsTheExamplesOfTheSpecification(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	d := startDaemon(t)
	live := map[string]string{"/home/user/projects": d.home, "/home/user": d.home, "8080": "0"}
	run := func(line, want string) []string {
		t.Helper()
		placeholder := regexp.MustCompile(`12345|pty_01j3\.\.\.|/home/user(/projects)?|8080`)
		line = placeholder.ReplaceAllStringFunc(line, func(s string) string { return live[s] })
		got := d.sh(line)
		match := regexp.MustCompile(`\A\{"ok":true.*` + want + `.*\n\z`).FindStringSubmatch(got.stdout)
		if got.status != 0 || got.stderr != "" || match == nil {
			t.Fatalf("%s: got %+v, want %s", line, got, want)
		}
		return match
	}
	// The server is bound to the loopback, and stopped by the signal.
	live["12345"] = run(`deskbrid process.start { command: "python3", `+
		`args: ["-m", "http.server", "8080", "-b", "127.0.0.1"], `+
		`cwd: "/home/user/projects", env: { PYTHONUNBUFFERED: "1" } }`, `"pid":(\d+)`)[1]
	await(t, "the server, which may start through a wrapper", func() bool {
		return !strings.Contains(run(`deskbrid process.info { pid: 12345 }`, ``)[0], `"ports":[]`)
	})
	run(`deskbrid process.list {}`, `"pid":`+live["12345"]+`,`)
	run(`deskbrid process.exists { pid: 12345 }`, `"exists":true`)
	run(`deskbrid process.exists { name: "python3" }`, `"exists":true`)
	run(`deskbrid process.signal { pid: 12345, signal: "HUP" }`, ``)
	run(`deskbrid process.wait { pid: 12345, timeout: 30000 }`, `"exit_code":129`)
	run(`deskbrid process.stop { pid: 12345 }`, `"exit_code":129`)

	live["pty_01j3..."] = run(`deskbrid terminal.create { command: "/bin/bash", cwd: "/home/user", `+
		`env: { TERM: "xterm-256color" }, rows: 24, cols: 80 }`, `"id":"(\w+)"`)[1]
	run(`deskbrid terminal.write { id: "pty_01j3...", data: "echo hello\n" }`, `"written":11`)
	d.awaitScreen(live["pty_01j3..."], "^hello$")
	run(`deskbrid terminal.read { id: "pty_01j3...", timeout: 1000 }`, `hello\\r\\n`)
	run(`deskbrid terminal.resize { id: "pty_01j3...", rows: 40, cols: 120 }`, ``)
	run(`deskbrid terminal.list {}`, `"rows":40,"cols":120`)
	run(`deskbrid terminal.kill { id: "pty_01j3..." }`, ``)
	run(`deskbrid terminal.list {}`, `"sessions":\[\]`)
}

// streaming starts deskbrid and returns its standard output as it comes.
func (d *daemon) streaming(stderr io.Writer, args ...string) (*exec.Cmd, *bufio.Reader) {
	d.t.Helper()
	cmd := d.command("deskbrid", args...)
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	check(d.t, err)
	check(d.t, cmd.Start())
	return cmd, bufio.NewReader(stdout)
}

func TestCLIFollowsEachStreamAcrossARestart(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	script := messages.Environment{Args: []string{
		"-c", `printf 'a\377,'; until [ -e go ]; do sleep 0.02; done; printf '\033[1mb'`,
	}}
	pid := must(d, &messages.ProcessStart{
		Launch: messages.Launch{Command: "sh", Environment: script, Capture: new(true)},
	}).Pid
	must(d, &messages.TerminalCreate{Name: "work", Command: "sh", Environment: script})
	must(d, &messages.ServiceStart{Service: messages.Service{Name: "web"}, Command: "sh", Environment: script})

	var finishes []func()
	subjects := map[string]string{"process.read": fmt.Sprint(pid), "terminal.read": "work", "service.read": "web"}
	for action, subject := range subjects {
		var stderr strings.Builder
		cmd, stdout := d.streaming(&stderr, action, subject, "--follow")
		first, _ := stdout.ReadString(',')
		finishes = append(finishes, func() {
			rest, _ := io.ReadAll(stdout)
			if err := cmd.Wait(); err != nil || first != "a\xff," || string(rest) != "\x1b[1mb" || stderr.Len() > 0 {
				t.Errorf("%s printed %q, %q and %q, and ended with %v", action, first, rest, &stderr, err)
			}
		})
	}
	d.killWorker()
	d.writeFile("go", "")
	for _, finish := range finishes {
		finish()
	}
	if data := must(d, &messages.TerminalRead{Terminal: terminal("work")}).Data; !strings.HasPrefix(data, "a") {
		t.Errorf("following moved the shared cursor to %q", data)
	}
}

func TestCLIPrintsEventsAcrossARestart(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	viewer := d.createTerminal("deskbrid", "events", "process.*")
	d.awaitScreen(viewer, "waiting for events")
	d.awaitScreen(viewer, messages.Pattern(fmt.Sprintf(`^\d\d:\d\d:\d\d  process.exited +pid %d  exit code 1$`,
		must(d, &messages.ProcessStart{Launch: launch("false")}).Pid)))
	d.killWorker()
	d.awaitScreen(viewer, "events may have been missed")
	pid := must(d, &messages.ProcessStart{Launch: launch("true")}).Pid
	d.awaitScreen(viewer, messages.Pattern(fmt.Sprintf(`process.started +pid %d$`, pid)))
}

func TestCLIPipesEventsUntilTheDaemonStops(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	cmd := d.command("sh", "-c", "exec deskbrid events process.exited >events")
	d.writeFile("events", "")
	check(t, cmd.Start())
	await(t, "an event", func() bool {
		must(d, &messages.ProcessRun{Launch: launch("true")})
		return strings.HasPrefix(d.readFile("events"), `{"event":"process.exited"`)
	})
	must(d, &messages.DaemonStop{})
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}

func TestCLIOnATerminal(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.watched(`printf 'a \033[1;32mgreen\033[m word\033]52;c;eA==\007'; exec cat`)
	d.awaitScreen("work", "word")
	viewer := d.createTerminal("sh", "-c", `deskbrid terminal.screen work; deskbrid terminal.list
		deskbrid process.run -- sh -c 'echo out; echo err >&2; exit 3' 2>errors; echo "status $?"; exec cat`)
	d.awaitScreen(viewer, `\Aa green word\nID +NAME +SIZE .*\npty_\w+ +work +80x24 .* cat\npty_.*\nout\nstatus 0$`)
	if got, want := d.styled(viewer).Styles, d.styled("work").Styles; len(want) != 1 || !slices.Equal(got, want) {
		t.Errorf("the styles are %+v, want %+v", got, want)
	}
	if got := d.readFile("errors"); got != "err\ndeskbrid: exit code 3\n" {
		t.Errorf("standard error has %q", got)
	}
}

func TestCLISaysThatAnInterruptedRunCarriesOn(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	viewer := d.createTerminal("deskbrid", "process.run", "sleep", "300")
	await(t, "the run", func() bool { return len(must(d, &messages.ProcessList{Tracked: true}).Processes) == 1 })
	d.write(viewer, "", "C-c")
	d.awaitScreen(viewer, "carries on in the daemon")
	if waited := must(d, &messages.TerminalWait{Terminal: terminal(viewer)}); waited.Signal != "INT" {
		t.Errorf("it ended with %+v", waited)
	}
}
