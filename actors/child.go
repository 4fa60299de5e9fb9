package actors

import (
	"encoding/json"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// The kinds of children. They are stored with the keeper, so they never change.
const (
	KindProcess  = "process"
	KindTerminal = "terminal"
	KindService  = "service"
)

// Env is what the actors share. It is complete before the first child starts.
type Env struct {
	Config messages.Config
	Host   *host.Host

	Confirmations, Events, Processes *Node
	// Stopping is true once the daemon has begun to stop.
	Stopping atomic.Bool

	patterns    []*regexp.Regexp // confirm.patterns
	lister      proc.Lister
	subscribers atomic.Int32
}

// NewEnv returns an Env that still lacks its nodes.
func NewEnv(config messages.Config, h *host.Host) *Env {
	env := &Env{Config: config, Host: h}
	for _, pattern := range config.Confirm.Patterns {
		env.patterns = append(env.patterns, pattern.Regexp())
	}
	return env
}

// Spec is what a child was asked to be. The keeper stores it as JSON, for any later worker to read.
type Spec struct {
	host.Program
	Name      string          `json:"name,omitempty"`       // of a terminal or a service
	Size      host.Size       `json:"size,omitzero"`        // a terminal's first
	KillAfter messages.Millis `json:"kill_after,omitempty"` // of a process
	Service   string          `json:"service,omitempty"`    // the name of the one that a process is a run of
	Policy    Policy          `json:"policy,omitzero"`      // of a service
}

// Child is a process, terminal or service as its supervisor knows it. Its methods are safe anywhere.
type Child struct {
	Spec   Spec
	Handle *host.Handle
	Node   *Node // for the supervisor; the actor is given its own
	// Unlisted says that no request may find it: it is a stranger, or an earlier worker had forgotten it.
	Unlisted bool

	fresh   bool // its actor has yet to handle a message
	awake   atomic.Bool
	size    atomic.Pointer[host.Size]
	service atomic.Pointer[serviceView]
	owner   *Node // the service that a run reports to; only the run's actor uses it
}

// What a supervisor and its children tell each other.
type (
	// Ended says that a child no longer counts against its limit. It may be repeated.
	Ended struct{ Key string }
	// Forget asks the supervisor to drop a child's record.
	Forget struct{ Key string }
	// Retire tells a child that its record is dropped. It finishes any stop, and frees everything.
	Retire struct{}
	// Shutdown tells a child that the daemon is stopping.
	Shutdown struct{}
)

// Start gives a handle its actor, which begins with the calls. Unless fresh, an earlier worker made it.
func (e *Env) Start(parent *Node, handle *host.Handle, fresh bool, calls ...*messages.Call) *Child {
	c := &Child{Handle: handle, Unlisted: handle.Stranger, fresh: fresh}
	if err := json.Unmarshal(handle.Spec, &c.Spec); err != nil {
		parent.system.log.Error().Err(err).Str("key", handle.Key).Msg("cannot read what a child was started with")
	}
	name, build := strconv.Itoa(handle.Pid), func(n *Node) Behavior { return newProcess(n, e, c) }
	switch handle.Kind {
	case KindTerminal:
		if !fresh {
			var decided fate
			handle.Ledger.Recall(host.SlotState, &decided)
			c.Unlisted = decided.Forgotten
		}
		c.size.Store(new(loadSnapshot(handle, c.Spec.Size).size))
		name, build = handle.Key, func(n *Node) Behavior { return newTerminal(n, e, c) }
	case KindService:
		c.service.Store(e.loadView(handle))
		name, build = c.Spec.Name, func(n *Node) Behavior { return newService(n, e, c) }
	}
	if fresh && handle.Process != nil && !handle.Stranger {
		e.announce(parent, c, messages.ProcessStarted, messages.TerminalCreated, messages.Status{})
	}
	c.Node = parent.spawn(name, &Node{kind: handle.Kind, role: Leaf, build: build, quick: fresh && !handle.Stranger}, calls...)
	return c
}

// Ended reports whether the child is over, which its actor may not have said yet.
func (c *Child) Ended() bool {
	if view := c.service.Load(); view != nil {
		return view.State.Ended()
	}
	return c.Handle.Exit() != nil
}

// status is how the child's process ended, if it has and that is known.
func (c *Child) status() messages.Status { return statusOf(c.Handle) }

func statusOf(h *host.Handle) messages.Status {
	if exit := h.Exit(); exit != nil && !exit.Unknown {
		return messages.StatusOf(exit.Status)
	}
	return messages.Status{}
}

// grace is how long a stop waits before KILL.
func (e *Env) grace(asked *messages.Millis) time.Duration {
	if asked == nil {
		asked = &e.Config.Process.StopTimeoutMs
	}
	return asked.Duration()
}
