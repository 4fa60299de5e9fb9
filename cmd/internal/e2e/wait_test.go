package e2e

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func TestProcessWaitForAPattern(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		open := d.newGate()
		pid := d.startScript(`printf 'a\n\033[1mport\033[m 80'; read _ <gate; printf '80\n'; ` +
			`printf 'Go? ' >&2; read _ <gate; echo last; exit 2`)
		wait := func(pattern messages.Pattern, timeout messages.Millis) messages.Waited {
			return *must(d, &messages.ProcessWait{Process: process(pid), Pattern: pattern, Timeout: &timeout})
		}
		expectRun(t, wait(`^port \d+$`, longWait), messages.Waited{Reason: messages.ReasonPattern, Match: "port 80"})
		expectRun(t, wait(`8080`, 20), waitedOut)
		must(d, &messages.ProcessRead{Process: process(pid)}) // what is read is still kept
		injectFault(pid)
		waiting := begin(d, &messages.ProcessWait{Process: process(pid), Pattern: `a\nport \d{4}`})
		open()
		expectSame(t, waiting.must().Match, "a\nport 8080")
		expectSame(t, wait(`Go\? $`, longWait).Match, "Go? ")
		open()
		expectRun(t, wait(`never`, longWait), waitedExit(exitedWith(2)))
		expectRun(t, wait(`last`, 0),
			messages.Waited{Exited: true, Status: exitedWith(2), Reason: messages.ReasonPattern, Match: "last"})
	})
}

func TestProcessWaitSeesWhatRushesThroughTheRing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(smallRings))
	open := d.newGate()
	pid := d.startScript(`read _ <gate; seq 100000`)
	waiting := begin(d, &messages.ProcessWait{Process: process(pid), Pattern: `^50000$`})
	d.awaitParked(pid, 1)
	open()
	expectSame(t, waiting.must().Match, "50000")
}

// listenerScript listens on a port in a descendant that has left the session, and fails if anyone connects.
const listenerScript = `import os, socket, sys
if os.fork(): sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
os.setsid()
host = sys.argv[1]
server = socket.create_server((host, int(sys.argv[2])), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
server.accept()
sys.exit("somebody connected")`

func TestProcessWaitForAPort(t *testing.T) {
	t.Parallel()
	for name, host := range map[string]string{"IPv4": "127.0.0.1", "IPv6": "::1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			taken, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
			if err != nil {
				skipOutsideCI(t, "no %s loopback: %v", name, err)
			}
			defer taken.Close()
			port := taken.Addr().(*net.TCPAddr).Port
			d := startDaemon(t)
			listener := launch(need(t, "python3"), "-c", listenerScript, host, fmt.Sprint(port))
			server := &messages.ProcessStart{Launch: listener}
			wait := &messages.ProcessWait{Process: process(must(d, server).Pid), Port: port}
			expectRun(t, *must(d, wait), waitedExit(exitedWith(1)))

			check(t, taken.Close())
			wait.Pid = must(d, server).Pid
			expectRun(t, *must(d, wait), messages.Waited{Reason: messages.ReasonPort})
			d.killWorker()
			wait.Timeout = millis(0)
			expectRun(t, *must(d, wait), messages.Waited{Reason: messages.ReasonPort})
			expectSame(t, must(d, &messages.ProcessInfo{Process: wait.Process}).Ports, []int{port})
			wait.Pid = d.startScript("sleep 300")
			expectRun(t, *must(d, wait), waitedOut)
		})
	}
}

// awaitTerminal is a terminal.wait that says how it ended, and with what match.
func (d *daemon) awaitTerminal(id string, wait messages.TerminalWait) string {
	d.t.Helper()
	wait.ID = id
	if wait.Timeout == nil {
		wait.Timeout = new(longWait)
	}
	waited := must(d, &wait)
	return fmt.Sprint(waited.Reason, ":", waited.Match)
}

func TestTerminalWaitLeavesOutTheEcho(t *testing.T) {
	t.Parallel()
	for _, shell := range [][]string{{"bash", "--norc"}, {"zsh", "-f"}, {"dash"}} {
		t.Run(shell[0], func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t)
			open := d.newGate()
			id := d.createTerminal(need(t, shell[0]), shell[1:]...)
			// The first is typed before the shell has started, and the last wraps.
			for round, padding := range []int{0, 0, 70} {
				d.write(id, fmt.Sprintf("printf '%%s\\n' at%d; read x <gate; %*secho DONE\n", round, padding, ""))
				d.awaitScreen(id, messages.Pattern(fmt.Sprintf(`(^|[#$%%] )at%d$`, round)))
				if round == 1 {
					d.killWorker()
				}
				again := messages.TerminalWait{Pattern: "DONE", Timeout: millis(50)}
				expectSame(t, d.awaitTerminal(id, again), "timeout:")
				open()
				expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Pattern: "DONE"}), "pattern:DONE")
			}
		})
	}
}

func TestTerminalWaitByOffset(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, injectFault func(any)) {
		id := d.createTerminal("sh", "-c", `printf 'old 1\n'; read x; printf 'new 2'; read x; printf last; exit 6`)
		expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Pattern: `^old \d\n`}), "pattern:old 1\n")
		d.write(id, "typed\n")
		d.awaitScreen(id, "new 2")
		injectFault(id)
		const all = "old 1\r\ntyped\r\nnew 2"
		for _, c := range []struct {
			offset *int64
			want   string
		}{{nil, "new"}, {new(int64(0)), "old"}, {new(int64(7)), "typed"}, {new(int64(-4)), "ew"}} {
			waited := must(d, &messages.TerminalWait{
				Terminal: terminal(id), Pattern: `[a-z]+`, Offset: c.offset, Timeout: millis(0),
			})
			expectRun(t, *waited, messages.TerminalWaited{
				Reason: messages.ReasonPattern, Match: c.want, NextOffset: int64(len(all)),
			})
		}
		pastEnd := new(int64(len(all) + 1))
		mustFail(d, messages.InvalidParams,
			&messages.TerminalWait{Terminal: terminal(id), Pattern: "x", Offset: pastEnd})
		expectSame(t, must(d, &messages.TerminalRead{Terminal: terminal(id)}).Data, all)

		d.write(id, "\n")
		expectRun(t, *must(d, &messages.TerminalWait{Terminal: terminal(id)}),
			messages.TerminalWaited{
				Reason: messages.ReasonExit, NextOffset: int64(len(all) + 6), Status: exitedWith(6),
			})
		injectFault(id)
		for want, wait := range map[string]messages.TerminalWait{
			"pattern:last": {Pattern: "last"},
			"screen:old":   {Screen: "old"},
			"exit:":        {Pattern: "old", Screen: "never", Idle: new(longWait)},
		} {
			expectSame(t, d.awaitTerminal(id, wait), want)
		}
	})
}

func TestTerminalWaitOnTheScreen(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	open := d.newGate()
	id := d.createTerminal("sh", "-c",
		`printf 'gone\r\033[K\033[2;3Hcd\033[2;1Hab\n0123456789'; read _ <gate; printf '\033[1;1Htop'; read x`)
	expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Screen: `^abcd\n\d+9$`}), "screen:abcd\n0123456789")
	expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Screen: "gone", Timeout: millis(0)}), "timeout:")

	drawn := begin(d, &messages.TerminalWait{Terminal: terminal(id), Screen: `\Atop`})
	wrapped := begin(d, &messages.TerminalWait{Terminal: terminal(id), Screen: "^89$"})
	d.awaitParked(id, 2)
	d.panicActor(id)
	open()
	expectSame(t, drawn.must().Match, "top")
	must(d, &messages.TerminalResize{Terminal: terminal(id), Rows: 24, Cols: 8})
	expectSame(t, wrapped.must().Match, "89")
}

func TestTerminalWaitForQuiet(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createTerminal("sh", "-c", `read x; for i in $(seq 12); do echo $i; sleep 0.1; done; read x`)
	for range 2 { // the quiet of the first does not count for the second
		began := time.Now()
		expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Idle: millis(100)}), "idle:")
		if waited := time.Since(began); waited < 100*time.Millisecond {
			t.Errorf("idle after %v", waited)
		}
	}
	expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Idle: new(longWait), Timeout: millis(10)}), "timeout:")
	d.write(id, "\n")
	expectSame(t, d.awaitTerminal(id, messages.TerminalWait{Idle: millis(1000)}), "idle:")
	expectWithin(t, d.screen(id), "12")
}
