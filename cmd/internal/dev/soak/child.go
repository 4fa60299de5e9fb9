package soak

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

type kind bool

const (
	processKind  kind = false
	terminalKind kind = true
)

// child is a process or a terminal, which most scenes treat alike.
type child struct {
	u      *user
	kind   kind
	pid    int
	id     string
	buffer int
	runID  messages.RunID
}

func (c *child) process() messages.Process   { return messages.Process{Pid: c.pid} }
func (c *child) terminal() messages.Terminal { return messages.Terminal{ID: c.id} }

// startRequest starts argv as a kind of child. Only a terminal takes the name.
func startRequest(k kind, name string, buffer int, limits *messages.Limits, argv ...string) messages.Request {
	args := messages.Environment{Args: argv[1:], Limits: limits}
	if k == terminalKind {
		return &messages.TerminalCreate{Command: argv[0], Environment: args, Name: name, BufferSize: buffer}
	}
	return &messages.ProcessStart{Launch: messages.Launch{
		Command: argv[0], Environment: args, Capture: new(true), Stdin: true, BufferSize: buffer,
	}}
}

// shellRun runs a script in sh, with tag as its $0.
func shellRun(script, tag string) *messages.ProcessRun {
	args := messages.Environment{Args: []string{"-c", script, tag}}
	return &messages.ProcessRun{Launch: messages.Launch{Command: "sh", Environment: args}, Timeout: millis(longTimeout)}
}

// started turns the reply to a start into a child.
func (u *user) started(k kind, sent *call, allowed ...messages.Code) (*child, error) {
	created, err := checkReply[messages.Created](u, sent, allowed...) // a process's reply is this without the id
	if err != nil {
		return nil, err
	}
	u.pidList(k).add(created.Pid)
	return &child{u: u, kind: k, pid: created.Pid, id: created.ID, runID: created.RunID}, nil
}

// start runs a script in sh. It returns nil if the limit was reached, or the reply was lost in an outage.
func (u *user) start(k kind, script string) *child {
	return u.startWith(k, script, pick(u, 1<<10, 5000, 64<<10, 1<<20), nil)
}

func (u *user) startWith(k kind, script string, buffer int, limits *messages.Limits) *child {
	tag := u.tag()
	sent := u.exchange(startRequest(k, tag, buffer, limits, "sh", "-c", script, tag))
	c, err := u.started(k, sent, messages.LimitReached)
	switch {
	case err == nil:
		c.buffer = buffer
	case client.Interrupted(err):
		u.stopByTag(k, tag)
	default:
		time.Sleep(10 * time.Millisecond)
	}
	return c
}

// stopByTag stops the child that a start may have created before its reply was lost.
func (u *user) stopByTag(k kind, tag string) {
	if k == terminalKind {
		_, _ = askWithRetry(u, &messages.TerminalKill{Terminal: messages.Terminal{ID: tag}}, messages.NotFound)
		return
	}
	for _, row := range must(u, &messages.ProcessList{Tracked: true}).Processes {
		if strings.Contains(row.Command, tag) {
			(&child{u: u, pid: row.Pid}).end()
		}
	}
}

// forgotten reports whether err says that the child's record has made way for newer ones, as only an ended one's may.
func (c *child) forgotten(err error) bool {
	if !errors.Is(err, messages.NotFound) {
		return false
	}
	if c.u.daemon.Runs(c.pid) {
		c.u.failf("%d runs, but: %v", c.pid, err)
	}
	return true
}

func (c *child) read(r messages.Read) messages.RequestFor[messages.Output] {
	if c.kind == terminalKind {
		return &messages.TerminalRead{Terminal: c.terminal(), Read: r}
	}
	return &messages.ProcessRead{Process: c.process(), Read: r}
}

func (c *child) write(data string) messages.RequestFor[messages.Written] {
	w := messages.Write{Data: data, Timeout: millis(longTimeout)}
	if c.kind == terminalKind {
		return &messages.TerminalWrite{Terminal: c.terminal(), Write: w}
	}
	return &messages.ProcessWrite{Process: c.process(), Write: w}
}

// wait waits for the child's exit, or for a pattern in all of its output.
func (c *child) wait(pattern messages.Pattern, timeout int) messages.Request {
	if c.kind == processKind {
		return &messages.ProcessWait{Process: c.process(), Pattern: pattern, Timeout: millis(timeout)}
	}
	wait := &messages.TerminalWait{Terminal: c.terminal(), Pattern: pattern, Timeout: millis(timeout)}
	if pattern != "" {
		wait.Offset = new(int64(0))
	}
	return wait
}

func (c *child) actorPath() string {
	parent, name := "processes", fmt.Sprint(c.pid)
	if c.kind == terminalKind {
		parent, name = "terminals", c.id
	}
	if c.u.workspace != "" {
		parent = "workspaces/" + c.u.workspace
	}
	return "worker/" + parent + "/" + name
}

func (c *child) stop() messages.RequestFor[messages.Stopped] {
	if c.kind == terminalKind {
		return &messages.TerminalKill{Terminal: c.terminal()}
	}
	return &messages.ProcessStop{Process: c.process()}
}

// end stops the child, which must be dead by the reply.
func (c *child) end() {
	// A forgotten process's pid may have been reused, so a stop is never sent for a process that has ended.
	for c.kind == terminalKind || c.u.daemon.Runs(c.pid) {
		if _, err := ask(c.u, c.stop(), messages.NotFound); !client.Interrupted(err) {
			break
		}
	}
	if c.u.daemon.Runs(c.pid) {
		c.u.failf("%d outlived the reply to its stop", c.pid)
	}
}

// inspectOrResize inspects a process or resizes a terminal. Neither may disturb the child's output.
func (c *child) inspectOrResize() {
	u := c.u
	if c.kind == processKind {
		_, err := askWithRetry(u, &messages.ProcessInfo{Process: c.process()}, messages.NotFound)
		c.forgotten(err)
		return
	}
	rows, cols := u.upTo(100), u.upTo(300)
	resize := &messages.TerminalResize{Terminal: c.terminal(), Rows: rows, Cols: cols}
	_, err := askWithRetry(u, resize, messages.NotFound, messages.Exited)
	if c.forgotten(err) || err != nil {
		return
	}
	fetch := &messages.TerminalScreen{Terminal: c.terminal(), Scrollback: u.rng.IntN(50), Styles: u.oneIn(2)}
	screen, err := askWithRetry(u, fetch, messages.NotFound)
	if !c.forgotten(err) && (len(screen.Lines) != rows || screen.Cols != cols) {
		u.failf("%s was resized to %dx%d, but its screen is %dx%d", c.id, cols, rows, screen.Cols, len(screen.Lines))
	}
}
