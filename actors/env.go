package actors

import (
	"encoding/json"
	"strconv"
	"sync/atomic"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/audit"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/events"
	"github.com/deskbrid/deskbrid/actors/internal/history"
	"github.com/deskbrid/deskbrid/actors/internal/listing"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/process"
	"github.com/deskbrid/deskbrid/actors/internal/service"
	"github.com/deskbrid/deskbrid/actors/internal/terminal"
	"github.com/deskbrid/deskbrid/messages"
)

// Env builds actors. It holds the settings and the addresses that they are given, and does not change once the
// first request has arrived. Actors share no other state: they send each other messages.
type Env struct {
	Config messages.Config
	Host   *host.Host

	Confirmations, Events, Processes *Node
	// History is nil until StartHistory, and no child is recorded without it.
	History *History

	// Deprecated: No actor reads this. Send them Shutdown.
	Stopping atomic.Bool

	patterns approval.Patterns
}

// NewEnv returns an Env that still lacks its addresses.
func NewEnv(config messages.Config, h *host.Host) *Env {
	return &Env{Config: config, Host: h, patterns: approval.Compile(config.Confirm.Patterns)}
}

// NewEvents returns the behavior of Env.Events.
func (e *Env) NewEvents(n *Node) Behavior { return events.New(n) }

// NewLister returns the behavior that takes a ListRequest.
func (e *Env) NewLister(*Node) Behavior { return listing.New(e.Host) }

// NewConfirmations returns the behavior of Env.Confirmations. It shows each call to record, and sends
// it to the actor that route names.
func (e *Env) NewConfirmations(n *Node, record func(*messages.Call), route func(*messages.Call) *Node) Behavior {
	return approval.New(n, approval.Options{
		Config: e.Config.Confirm, Patterns: e.patterns, Keeper: e.Host.Family.Keeper,
		Events: func() *Node { return e.Events }, Record: record, Route: route,
	})
}

// HoldRestart holds a service.restart if the start of its program would be held, and reports whether it has.
// Once it is confirmed, the call is routed again.
func (e *Env) HoldRestart(from *Node, call *messages.Call, spec Spec) bool {
	hold := e.patterns.ReviewRestart(call, spec.Name, messages.Program(spec.Program))
	if hold != nil {
		from.Send(e.Confirmations, *hold)
	}
	return hold != nil
}

// Auditor is the address of the actor that writes the audit log.
type Auditor = audit.Auditor

// StartAuditor starts that actor, if the recorder has an audit log. It tells Env.Confirmations when the log stalls.
func (e *Env) StartAuditor(parent *Node, recorder *Recorder) Auditor {
	return audit.Start(parent, recorder, e.Confirmations)
}

// History is the address of the actor that stores runs.
type History = history.History

// StartHistory starts that actor, and sets Env.History.
func (e *Env) StartHistory(parent *Node) *History {
	e.History = history.Start(parent, e.Config.History, e.Host.Family.Keeper)
	return e.History
}

// Start gives a handle its actor, which begins with the calls. Unless it is fresh, an earlier worker made the handle.
func (e *Env) Start(parent *Node, handle *host.Handle, fresh bool, calls ...*messages.Call) *Child {
	c, spawn := e.Prepare(parent, handle, fresh, calls...)
	c.Node = spawn(parent)
	return c
}

// Prepare is Start in two steps, for a supervisor that has the actor spawned under another parent. That parent must
// be the one to call spawn.
func (e *Env) Prepare(
	supervisor *Node, handle *host.Handle, fresh bool, calls ...*messages.Call,
) (c *Child, spawn func(parent *Node) *Node) {
	c = &Child{Handle: handle, Unlisted: handle.Stranger}
	if err := json.Unmarshal(handle.Spec, &c.Spec); err != nil {
		supervisor.LogError(err).Str("key", handle.Key).Msg("cannot read what a child was started with")
	}
	if !e.History.Records(handle) {
		c.Spec.RunID = ""
	}
	name, newBehavior := strconv.Itoa(handle.Pid), process.New
	switch handle.Kind {
	case KindTerminal:
		name, newBehavior, c.Summary = handle.Key, terminal.New, terminal.Summary(handle, c.Spec)
		c.Unlisted = !fresh && process.Forgotten(handle)
	case KindService:
		name, newBehavior, c.Summary = c.Spec.Name, service.New, service.Summary(e.Host, handle, c.Spec)
	}
	justStarted := fresh && !handle.Stranger
	if justStarted && handle.Process != nil {
		started := child.Event(handle, c.Spec, messages.ProcessStarted, messages.TerminalCreated)
		events.Publish(supervisor, e.Events, started)
	}

	var tape *history.Tape
	if c.Spec.RunID != "" && c.Spec.Service == "" { // A service has the output of its runs, and records them.
		tape = e.History.NewTape(handle, c.Spec.Run(messages.RunKind(handle.Kind)), c.Summary.Size, fresh)
	}
	spec, env := c.Spec, child.Env{
		Config: e.Config, Patterns: e.patterns, Host: e.Host,
		Approvals: e.Confirmations, Events: e.Events, Processes: e.Processes, Supervisor: supervisor,
	}
	self := &child.Self{Env: env, Handle: handle, Spec: spec, Tape: tape}
	build := func(n *Node) Behavior {
		self = new(*self) // A goroutine of the last actor may still read the old one.
		self.Node, self.Fresh = n, fresh
		fresh = false // Any later build follows a panic.
		return newBehavior(self)
	}
	return c, func(parent *Node) *Node {
		return parent.SpawnWith(name, node.Options{
			Kind: handle.Kind, Role: Restartable, Build: build, BuildsInline: justStarted, Calls: calls,
		})
	}
}

// HungUpOn reports whether it is the daemon that ends a connection, and not its client.
func HungUpOn(peer messages.Peer) bool { return node.HungUpOn(peer) }
