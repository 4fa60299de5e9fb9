package soak

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// startStubborn starts a tree that ignores all but KILL, with an orphan in a session of its own.
func (u *user) startStubborn(k kind) (c *child, orphan int) {
	c = u.start(k, `trap '' TERM HUP; echo $(setsid sleep 1000 >/dev/null & echo $!); sleep 1000; exit`)
	if c == nil {
		return nil, 0
	}
	printed := must(u, c.read(messages.Read{Offset: new(int64(0)), Timeout: longTimeout})).Data
	orphan, err := strconv.Atoi(strings.TrimSpace(printed))
	u.check(err)
	if !u.daemon.Runs(orphan) {
		u.failf("the orphan %d did not come to the keeper", orphan)
	}
	return c, orphan
}

func (u *user) stubborn(k kind) {
	c, orphan := u.startStubborn(k)
	if c == nil {
		return
	}
	over, vanish := u.outages.over.Load(), u.oneIn(3)
	if vanish {
		c.stopAndVanish()
	}
	c.end()
	dead := func() error { return errorUnless(!u.daemon.Runs(orphan), "%d outlived the stop of %d", orphan, c.pid) }
	err := dead()
	if vanish || u.outages.anySince(over) { // the stop that got no reply may still be under way
		err = testdaemon.Await(u.ctx, dead)
	}
	if err != nil {
		u.failf("%v", err)
	}
}

// stopAndVanish requires that a stop goes on to KILL without its client.
func (c *child) stopAndVanish() {
	conn, _ := c.u.begin(c.stop())
	conn.abandon()
	err := testdaemon.Await(c.u.ctx, func() error {
		// The request can be lost in an outage before the stop has begun.
		return errorUnless(!c.u.daemon.Runs(c.pid) || c.u.outages.anySince(conn.outagesBefore),
			"%d outlived a stop whose client left", c.pid)
	})
	if err != nil {
		c.u.failf("%v", err)
	}
}

func errorUnless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// runInShell requires exact results from a live shell, which keeps its variables through every outage.
func (u *user) runInShell() {
	c := u.start(terminalKind, pick(u, "exec bash --norc", "exec sh"))
	if c == nil {
		return
	}
	sh := shell{child: c}
	secret := u.rng.Int()
	for assigned := false; !assigned; {
		assigned = sh.expect(messages.TerminalRun{Command: fmt.Sprint("kept=", secret)}, messages.ReasonDone, 0, "")
	}
	for range u.upTo(10) {
		switch lines, code := u.upTo(1000), u.rng.IntN(100); u.rng.IntN(6) {
		case 0:
			sh.dialogue(messages.TerminalRun{Command: `read x; echo "$x$x"`}, messages.ReasonInput,
				messages.TerminalRun{Data: "ab\n"}, 0, "abab\n")
		case 1:
			sleeps := messages.TerminalRun{Command: "sh -c 'echo ready; exec sleep 1000'", Pattern: "^ready"}
			sh.dialogue(sleeps, messages.ReasonPattern, messages.TerminalRun{Keys: []string{"C-c"}}, 130, "")
		case 2:
			sh.expect(messages.TerminalRun{Command: "sleep 1000", KillAfter: 50}, messages.ReasonKilled, anyCode, "")
		case 3:
			sh.expect(messages.TerminalRun{Command: "echo $kept"}, messages.ReasonDone, 0, fmt.Sprintln(secret))
		default:
			command := fmt.Sprintf("%s; (exit %d)", seq(0, lines), code)
			sh.expect(messages.TerminalRun{Command: command}, messages.ReasonDone, code,
				numberedText("\n").slice(0, int64(lines)*numberedText("\n").width()))
		}
	}
	c.end()
}

type shell struct{ *child }

const anyCode = -1

// expect requires a run's result, whose output must hold this text. After an outage it
// gets the shell back to its prompt, and reports false.
func (sh shell) expect(run messages.TerminalRun, reason messages.Reason, code int, output string) bool {
	run.Terminal, run.Timeout = sh.terminal(), millis(longTimeout)
	ran, err := ask(sh.u, &run)
	if err != nil {
		sh.recover()
		return false
	}
	exact := run.Command != "" && reason == messages.ReasonDone
	if ran.Reason != reason || code != anyCode && !exitedWith(ran.ExitCode, code) ||
		!strings.Contains(ran.Output, output) || exact && ran.Output != output {
		sh.u.failf("in %s, %q%q%q gave %.600s", sh.id, run.Command, run.Data, run.Keys, messages.AppendLine(nil, ran))
	}
	if exact && sh.u.oneIn(4) {
		sh.u.expectCommandHistory(ran)
	}
	return true
}

// dialogue runs a command that does not end, and then what ends it.
func (sh shell) dialogue(
	first messages.TerminalRun, reason messages.Reason, second messages.TerminalRun, code int, output string,
) {
	if sh.expect(first, reason, anyCode, "") {
		sh.expect(second, messages.ReasonDone, code, output)
	}
}

// recover interrupts whatever a run without a reply has left, until the shell takes a command.
func (sh shell) recover() {
	var last error
	for deadline := time.Now().Add(testdaemon.Patience); time.Now().Before(deadline); {
		echo := &messages.TerminalRun{Terminal: sh.terminal(), Command: "echo back", Timeout: millis(longTimeout)}
		ran, err := ask(sh.u, echo, messages.Busy)
		last = err
		if err == nil && ran.Output == "back\n" && exitedWith(ran.ExitCode, 0) {
			return
		} else if err == nil {
			sh.u.failf("in %s, the first command after an outage gave %.600s", sh.id, messages.AppendLine(nil, ran))
		}
		interrupt := &messages.TerminalRun{Terminal: sh.terminal(), Keys: []string{"C-c"}, Timeout: millis(500)}
		_, _ = ask(sh.u, interrupt, messages.Exited)
	}
	sh.u.failf("%s took no command after an outage: %v", sh.id, last)
}

// service is the one service that each client has. Only their workspaces tell them apart.
var service = messages.Service{Name: "web"}

// keepService runs a service that keeps failing, restarts it, and stops it.
func (u *user) keepService() {
	u.workspace = u.name
	row, err := ask(u, &messages.ServiceStart{
		Service: service, Command: "sh",
		Environment: messages.Environment{Args: []string{"-c", "echo up; sleep 0.1; exit 1"}},
		Ready:       &messages.Ready{Pattern: "^up"}, Timeout: millis(longTimeout),
	}, messages.LimitReached)
	if err != nil && !client.Interrupted(err) {
		return
	}
	if err == nil {
		read := &messages.ServiceRead{Service: service, Read: messages.Read{Offset: new(int64(0))}}
		if out, err := askWithRetry(u, read); !strings.HasPrefix(out.Data, "up\n") {
			u.failf("the service is %s, but printed %q (%v)", row.State, out.Data, err)
		}
		time.Sleep(time.Duration(u.upTo(500)) * time.Millisecond)
		if u.oneIn(2) {
			_, _ = ask(u, &messages.ServiceRestart{Service: service, Timeout: millis(100)}, messages.LimitReached)
		}
	}
	stopped, err := askWithRetry(u, &messages.ServiceStop{Service: service}, messages.NotFound)
	if err == nil && (!stopped.State.Ended() || stopped.Pid != nil) {
		u.failf("a stopped service is %s", messages.AppendLine(nil, stopped))
	}
}
