package soak

import (
	"errors"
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
}

func (c *child) process() messages.Process   { return messages.Process{Pid: c.pid} }
func (c *child) terminal() messages.Terminal { return messages.Terminal{ID: c.id} }

// startRequest starts argv as a kind of child. Only a terminal takes the name.
func startRequest(k kind, name string, buffer int, argv ...string) messages.Request {
	args := messages.Environment{Args: argv[1:]}
	if k == terminalKind {
		return &messages.TerminalCreate{Command: argv[0], Environment: args, Name: name, BufferSize: buffer}
	}
	return &messages.ProcessStart{Launch: messages.Launch{
		Command: argv[0], Environment: args, Capture: new(true), Stdin: true, BufferSize: buffer,
	}}
}

// started turns the answer to a start into a child.
func (u *user) started(k kind, a *answer, allowed ...messages.Code) (*child, error) {
	created, err := judge[messages.Created](u, a, allowed...) // a process's reply is this without the id
	if err != nil {
		return nil, err
	}
	u.roster(k).add(created.Pid)
	return &child{u: u, kind: k, pid: created.Pid, id: created.ID}, nil
}

// start runs a script in sh. It returns nil if there was no room, or an outage took the reply.
func (u *user) start(k kind, script string) *child {
	l, tag, buffer := u.connection(), u.tag(), pick(u, 1<<10, 5000, 64<<10, 1<<20)
	sent := l.send(startRequest(k, tag, buffer, "sh", "-c", script, tag))[0]
	l.collect(sent)
	c, err := u.started(k, sent, messages.LimitReached)
	switch {
	case err == nil:
		c.buffer = buffer
	case client.Interrupted(err):
		u.disown(k, tag)
	default:
		time.Sleep(10 * time.Millisecond)
	}
	return c
}

// disown ends whatever a start without a reply may have left.
func (u *user) disown(k kind, tag string) {
	if k == terminalKind {
		_, _ = insist(u, &messages.TerminalKill{Terminal: messages.Terminal{ID: tag}}, messages.NotFound)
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
	w := messages.Write{Data: data, Timeout: millis(long)}
	if c.kind == terminalKind {
		return &messages.TerminalWrite{Terminal: c.terminal(), Write: w}
	}
	return &messages.ProcessWrite{Process: c.process(), Write: w}
}

func (c *child) stop() messages.RequestFor[messages.Stopped] {
	if c.kind == terminalKind {
		return &messages.TerminalKill{Terminal: c.terminal()}
	}
	return &messages.ProcessStop{Process: c.process()}
}

// end stops the child, which must be dead by the reply.
func (c *child) end() {
	// Once a process is forgotten its pid may be a stranger's, so a stop is never sent for one that has ended.
	for c.kind == terminalKind || c.u.daemon.Runs(c.pid) {
		if _, err := ask(c.u, c.stop(), messages.NotFound); !client.Interrupted(err) {
			break
		}
	}
	if c.u.daemon.Runs(c.pid) {
		c.u.failf("%d outlived the reply to its stop", c.pid)
	}
}

// poke does something that must not disturb the child's output.
func (c *child) poke() {
	u := c.u
	if c.kind == processKind {
		_, err := insist(u, &messages.ProcessInfo{Process: c.process()}, messages.NotFound)
		c.forgotten(err)
		return
	}
	rows, cols := u.upTo(100), u.upTo(300)
	_, err := insist(u, &messages.TerminalResize{Terminal: c.terminal(), Rows: rows, Cols: cols}, messages.NotFound, messages.Exited)
	if c.forgotten(err) || err != nil {
		return
	}
	screen, err := insist(u, &messages.TerminalScreen{Terminal: c.terminal(), Scrollback: u.dice.IntN(50), Styles: u.oneIn(2)}, messages.NotFound)
	if !c.forgotten(err) && (len(screen.Lines) != rows || screen.Cols != cols) {
		u.failf("%s was resized to %dx%d, but its screen is %dx%d", c.id, cols, rows, screen.Cols, len(screen.Lines))
	}
}
