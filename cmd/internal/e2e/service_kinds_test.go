package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestShellMakesTheCommandALine(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited+`confirm.patterns = ['^rm ']`))
	need(t, "bash")
	const line = `echo "it's ${BASH_VERSION:+bash}" | tr a-z A-Z`
	expectSame(t, must(d, &messages.ProcessRun{Launch: limited(line, nil)}).Stdout, "IT'S BASH\n")
	expectWithin(t, d.readFile("audit.jsonl"), `"command":"echo \"it's `)
	expectSame(t, must(d, &messages.HistoryList{}).Runs[0].Command, line)

	withoutBash := limited(`-x 2>/dev/null; echo $0`, nil)
	withoutBash.Env = map[string]string{"PATH": "/nowhere"}
	expectSame(t, must(d, &messages.ProcessRun{Launch: withoutBash}).Stdout, "/bin/sh\n")

	shell := messages.Environment{Shell: true}
	d.awaitScreen(must(d, &messages.TerminalCreate{Command: line, Environment: shell}).ID, "IT'S BASH")
	web := &messages.ServiceStart{Command: "true && sleep 300", Environment: shell}
	web.Name = "web"
	expectSame(t, must(d, web).Command, web.Command)

	mustFail(d, messages.InvalidParams, &messages.TerminalCreate{Environment: shell})
	web.Args = []string{"x"}
	expectWithin(t, mustFail(d, messages.InvalidParams, web).Message, "cannot go with shell")
	for _, action := range []string{"process.start", "terminal.create"} {
		held := d.hold(`{"type":%q,"shell":true,"command":"rm -r x; true"}`, action)
		expectSame(t, held.Summary, "rm -r x; true")
		held.deny()
	}
}

func TestAServiceCanKeepItsStdin(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		for name, tty := range map[string]bool{"pipe": false, "tty": true} {
			start := serviceOf(name, `while read -r line; do echo "got $line"; done`)
			start.Stdin, start.TTY = true, tty
			must(d, start)
			setback(name)
			for _, word := range []string{"one", "two"} {
				pid := *d.serviceRow(name).Pid
				must(d, &messages.ProcessWrite{Process: process(pid), Write: messages.Write{Data: word + "\n"}})
				d.awaitPrinted(pid, messages.Pattern("got "+word))
				must(d, &messages.ServiceRestart{Service: start.Service})
			}
		}
	})
}

func TestAServiceOnATerminalPrintsAtOnceOnOneStream(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		d.writeFile("server.py", `import os, sys, time
print("error", open("/dev/tty").isatty(), os.get_terminal_size().columns, file=sys.stderr)
print("up")
time.sleep(300)`)
		start := serviceOf("web", "exec "+need(t, "python3")+" server.py")
		start.TTY, start.Ready = true, &messages.Ready{Pattern: "^up$"}
		expectSame(t, must(d, start).State, messages.ServiceReady)
		setback("web")
		d.signalOwn(*d.serviceRow("web").Pid, syscall.SIGKILL)
		d.awaitService("web", messages.ServiceReady, 1)
		must(d, &messages.ServiceStop{Service: start.Service})
		for _, stream := range []string{"stdout", "stderr", "both"} {
			log := d.serviceLog("web", stream)
			expectSame(t, []any{log.Data, log.EOF}, []any{strings.Repeat("error True 120\r\nup\r\n", 2), true})
		}
		read := &messages.HistoryRead{RunID: must(d, &messages.HistoryList{}).Runs[0].RunID}
		expectSame(t, must(d, read).Data, "error True 120\nup\n")
	})
}

func TestBothStreamsAreReadInTheOrderOfArrival(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		echo := shScript(`while read -r fd word; do echo $word >&$fd; done`)
		echo.Stdin = true
		pid := must(d, &messages.ProcessStart{Launch: echo}).Pid
		read := func(stream string, r messages.Read) *messages.Output {
			streamed := messages.Streamed{Stream: stream}
			return must(d, &messages.ProcessRead{Process: process(pid), Streamed: streamed, Read: r})
		}
		for i, line := range []string{"2 a", "1 b", "2 c", "2 d", "1 e", "2 f"} {
			must(d, &messages.ProcessWrite{Process: process(pid), Write: messages.Write{Data: line + "\n"}})
			expectSame(t, read("both", messages.Read{Timeout: longWait}).Data, line[2:]+"\n")
			if i%2 == 0 {
				setback(pid)
			}
		}
		must(d, &messages.ProcessWrite{Process: process(pid), Close: true})
		expectSame(t, *read("both", messages.Read{Timeout: longWait}), messages.Output{EOF: true, NextOffset: 12})
		expectSame(t, read("both", messages.Read{Offset: new(int64(0))}).Data, "a\nb\nc\nd\ne\nf\n")
		around := messages.Read{Offset: new(int64(-8)), Filter: messages.Filter{Grep: "e", Context: 1}}
		expectSame(t, read("both", around).Data, "d\ne\nf\n")
		expectSame(t, read("stderr", messages.Read{}).Data, "a\nc\nd\nf\n")
	})
}

// masterScript is a server that lets its worker finish a job when it gets INT. Each notes the signals that it gets.
const masterScript = `
import os, signal, time
def note(text):
    with open("notes", "a") as notes: print(text, file=notes)
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1})
def take(who):
    got = signal.sigwait({signal.SIGINT, signal.SIGTERM, signal.SIGUSR1})
    note(who + " " + got.name)
if (worker := os.fork()) == 0:
    take("worker")
    time.sleep(0.1)
    os._exit(0)
if os.fork() == 0:
    take("helper")
    os._exit(0)
print("up", flush=True)
take("master")
time.sleep(0.1)
os.kill(worker, signal.SIGUSR1)
os.waitpid(worker, 0)
`

func TestEveryKindOfStopKeepsAChildsStopStyle(t *testing.T) {
	t.Parallel()
	stops := map[string]func(d *daemon){
		"service.stop": func(d *daemon) { must(d, &messages.ServiceStop{Service: messages.Service{Name: "web"}}) },
		"process.stop": func(d *daemon) {
			must(d, &messages.ProcessStop{Process: process(*d.serviceRow("web").Pid)})
		},
		"workspace.stop": func(d *daemon) { must(d, stopOf("")) },
		"daemon.stop":    func(d *daemon) { must(d, &messages.DaemonStop{}) },
	}
	for name, stop := range stops {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t, withConfig("process.stop_timeout_ms = 20000"))
			start := serviceOf("web", "exec "+need(t, "python3")+" "+d.writeFile("master.py", masterScript))
			start.StopStyle = messages.StopStyle{StopSignal: "int", StopMainFirst: true}
			start.Ready = &messages.Ready{Pattern: "up"}
			must(d, start)
			d.killWorker()
			stop(d)
			notes := d.readFile("notes")
			if name == "daemon.stop" { // The daemon's own TERM may be the first to reach what the master has left.
				notes = strings.Replace(notes, "helper SIGTERM", "helper SIGINT", 1)
			}
			expectSame(t, notes, "master SIGINT\nworker SIGUSR1\nhelper SIGINT\n")
		})
	}
}

func TestStopMainFirstStillKillsEverything(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	deaf := shScript(napper + deafScript)
	deaf.StopMainFirst = true
	pid := must(d, &messages.ProcessStart{Launch: deaf}).Pid
	pids := d.pidsIn("pids", 2)
	stop := &messages.ProcessStop{Process: process(pid), Stop: messages.Stop{Timeout: millis(50)}}
	expectSame(t, must(d, stop).Escalated, true)
	expectGone(t, pids)
}

func TestReadyWaitsForAGoodAnswerFromItsOwnTree(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withEnv("HTTP_PROXY=http://127.0.0.1:1"))
	// A stranger has the same port at another address, and would never answer.
	_, port := holdPort(t)
	start := serviceOf("web", fmt.Sprintf("exec %s -m http.server --bind 127.0.0.2 %d", need(t, "python3"), port))
	start.Ready, start.Timeout = &messages.Ready{Port: port, Path: "/health?deep=1"}, millis(0)
	must(d, start)
	await(t, "a request", func() bool {
		return strings.Contains(d.serviceLog("web", "both").Data, `"GET /health?deep=1 HTTP/1.1" 404`)
	})
	d.killWorker()
	expectSame(t, d.serviceRow("web").State, messages.ServiceStarting)
	d.writeFile("health/index.html", "") // The answer is now a redirect.
	d.awaitService("web", messages.ServiceReady, 0)

	start.Name, start.Ready.Path = "other", "health"
	expectWithin(t, mustFail(d, messages.InvalidParams, start).Message, "such as /health")
	start.Ready = &messages.Ready{Pattern: "x", Path: "/"}
	expectWithin(t, mustFail(d, messages.InvalidParams, start).Message, "needs a port")
}

func TestAServiceSaysWhyItEnded(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	reasons := map[string]string{
		"setsid sleep 300 & exit 0": `its program exited with code 0 and left "…sleep 300…" behind, which was stopped…`,
		"exit 0":                    "its program exited with code 0",
		"kill -SEGV $$":             "its program was ended by the signal SEGV, and its budget of 0 restarts…",
	}
	for script, reason := range reasons {
		start := serviceOf(strings.ReplaceAll(script, " ", "_"), script)
		start.MaxRestarts, start.Ready = new(0), &messages.Ready{Pattern: "never"}
		like(t, must(d, start).EndReason, reason)
		d.killWorker()
		like(t, d.serviceRow(start.Name).EndReason, reason)
	}
	asked := serviceOf("asked", "sleep 300 & wait")
	must(d, asked)
	expectSame(t, must(d, &messages.ServiceStop{Service: asked.Service}).EndReason, "")

	must(d, stopOf(""))
	for _, row := range must(d, &messages.ServiceList{}).Services {
		expectSame(t, row.State, messages.ServiceStopped)
	}
}
