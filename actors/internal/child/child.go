// Package child has the parts from which the process, terminal and service actors are composed: Output, Waiters,
// Input and Stop. It also has what those actors and their supervisors tell each other.
package child

import (
	"cmp"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/events"
	"github.com/deskbrid/deskbrid/actors/internal/history"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// Env is the settings and addresses that a child's actor is given. It never changes.
type Env struct {
	Config   messages.Config
	Patterns approval.Patterns
	Host     *host.Host

	Approvals, Events, Processes *node.Node
	// Supervisor keeps the table of this kind of child. In a named workspace, it is not the actor's parent.
	Supervisor *node.Node
}

// Self is what a child's actor knows about itself. Each of its parts is given the same one.
type Self struct {
	Env    Env
	Node   *node.Node
	Handle *host.Handle
	Spec   Spec
	Tape   *history.Tape // nil unless its runs are recorded
	// Fresh says that the child has just been started. Otherwise an earlier actor may have left records in the ledger.
	Fresh bool

	// The actor that replaces this one after a panic gets these two as they were. A new worker does not.

	// Owner is the connection that has the child to itself, after terminal.take or process.exec, or nil.
	Owner messages.Peer
	// Retired says that its record is dropped, so the actor stops once it has nothing left to do.
	Retired bool

	commandLine string
}

// CommandLine returns the child's command line, or "" if the daemon did not start it.
func (s *Self) CommandLine() string {
	if s.commandLine == "" && !s.Handle.Stranger {
		s.commandLine = s.Spec.Line()
	}
	return s.commandLine
}

// cwd returns the working directory of the program that gets the child's input.
func (s *Self) cwd() string {
	if pty := s.Handle.PTY; pty != nil {
		return cmp.Or(proc.Cwd(pty.Foreground()), proc.Cwd(s.Handle.Pid))
	}
	return proc.Cwd(s.Handle.Pid)
}

// Vitals returns the actor's vitals.
func (s *Self) Vitals(state string, pid int) messages.Vitals {
	vitals := messages.Vitals{State: state, Pid: pid, Name: s.Spec.Name, Command: s.CommandLine()}
	for _, stream := range s.Handle.Streams {
		vitals.OutputBytes += stream.End()
	}
	return vitals
}

// TellSupervisor sends a message to the actor's supervisor.
func (s *Self) TellSupervisor(msg any) { s.Node.Send(s.Env.Supervisor, msg) }

// Publish sends an event about the child to its subscribers.
func (s *Self) Publish(event messages.Event) {
	event.Origin = s.Spec.Origin
	events.Publish(s.Node, s.Env.Events, event)
}

// Grace returns how long a stop waits before KILL: as long as was asked, or else process.stop_timeout_ms.
func (s *Self) Grace(asked *messages.Millis) time.Duration {
	return cmp.Or(asked, &s.Env.Config.Process.StopTimeoutMs).Duration()
}

// Event returns one of two events about a child, depending on whether it is a process or a terminal.
func Event(h *host.Handle, spec Spec, ofProcess, ofTerminal string) messages.Event {
	event := messages.Event{Event: ofProcess, Pid: h.Pid, Name: cmp.Or(spec.Name, spec.Service), Origin: spec.Origin}
	if h.Kind == KindTerminal {
		event.Event, event.ID = ofTerminal, h.Key
	}
	return event
}

// Status returns how a handle's process ended, if it has and that is known.
func Status(h *host.Handle) messages.Status {
	if exit := h.Exit(); exit != nil && !exit.Unknown {
		return messages.StatusOf(exit.Status)
	}
	return messages.Status{}
}
