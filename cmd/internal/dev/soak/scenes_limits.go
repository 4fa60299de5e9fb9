package soak

import (
	"fmt"

	"github.com/deskbrid/deskbrid/messages"
)

// runaway is a script that passes one limit and then waits to be killed. The soak's daemon has no cgroup to itself,
// so it kills for too many processes as well.
type runaway struct {
	script string
	limit  messages.Limit
	limits *messages.Limits
}

var runaways = []runaway{
	{"(head -c 12M /dev/zero; sleep 1000) | tail", messages.LimitMemory,
		&messages.Limits{Memory: new(messages.Size(8 << 20))}},
	{"for i in 1 2 3 4 5 6; do sleep 1000 & done; wait", messages.LimitProcesses,
		&messages.Limits{Processes: new(6)}},
}

// passLimit requires that a runaway is killed, and that the reply to a wait names the limit. Any part of a process's
// tree that survives shows in the usage at rest.
func (u *user) passLimit(k kind) {
	r := pick(u, runaways...)
	c := u.startWith(k, r.script, 0, r.limits)
	if c == nil {
		return
	}
	sent := u.exchangeWithRetry(c.wait("", longTimeout))
	waited, err := checkReply[messages.Waited](u, sent, messages.NotFound) // a terminal's reply has these fields too
	if !c.forgotten(err) {
		if waited.Limit != r.limit || waited.Signal != "KILL" || u.daemon.Runs(c.pid) {
			u.failf("%d should be killed for its %s, but the reply is %s", c.pid, r.limit, sent.line)
		}
		u.count("limits hit: "+string(r.limit), 1)
	}
	c.end()
}

// passLimitInShell requires that only the command is killed, and that its reply names the limit.
func (u *user) passLimitInShell() {
	r := pick(u, runaways...)
	c := u.startWith(terminalKind, pick(u, "exec bash --norc", "exec sh"), 0, r.limits)
	if c == nil {
		return
	}
	command := fmt.Sprintf("sh -c '%s'", r.script)
	ran, err := ask(u, &messages.TerminalRun{Terminal: c.terminal(), Command: command, Timeout: millis(longTimeout)})
	if err == nil {
		if ran.Reason != messages.ReasonKilled || ran.Limit != r.limit {
			u.failf("in %s, %q gave %.600s", c.id, command, messages.AppendLine(nil, ran))
		}
		u.count("limits hit: "+string(r.limit), 1)
		shell{c}.expect(messages.TerminalRun{Command: "echo alive"}, messages.ReasonDone, 0, "alive\n")
	}
	c.end()
}
