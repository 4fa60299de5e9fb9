package node

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/messages"
)

// Behavior is what an actor does.
type Behavior interface {
	Receive(msg any)
	// Vitals is asked after each message.
	Vitals() messages.Vitals
}

// The methods that a Behavior may have besides.
type (
	// AfterMessage is called after each message and each task.
	afterMessage interface{ AfterMessage() }
	// OnStop is called when the actor stops for good.
	onStop interface{ OnStop() }
	// OnChildStop is called when an actor that this one has spawned stops for good.
	onChildStop interface{ OnChildStop() }
	// CanRunInline reports whether a message is so quick to handle that the sender's goroutine may do it.
	canRunInline interface{ CanRunInline(msg any) bool }
	// Buffers describes the actor's memory for debug.inspect. It is called in any goroutine.
	buffers interface{ Buffers() []messages.Buffer }
)

// Shutdown tells an actor that the worker is about to end.
type Shutdown struct{}

// Role says where an actor runs, and what happens after it panics.
type Role int

// The roles.
const (
	// A Router only passes messages on, so it always runs inline, which spares a request a hand-off at each step.
	// After a panic it resumes with its state as it was, because a restart would stop its children.
	Router Role = iota
	// A Resumable actor may take its time, so it gets a goroutine. It resumes after a panic too.
	Resumable
	// A Restartable actor gets a goroutine, and after a panic its behavior is built again.
	Restartable
)

// Options describes an actor to start.
type Options struct {
	Kind  string
	Role  Role
	Build func(*Node) Behavior
	// BuildsInline says that the first Build is quick enough for the parent's goroutine.
	BuildsInline bool
	// Calls are handled before any message.
	Calls []*messages.Call
}

// Node is an actor's place in the tree: the part of it that survives a restart.
// Its methods are for the actor itself, unless they say that they are safe in any goroutine.
type Node struct {
	system  *System
	parent  *Node
	path    string
	serial  uint64
	options Options

	context    actor.Context
	mailbox    mailbox
	generation int // of the behavior; it grows with each restart
	lanes      map[messages.Peer]*lane
	streak     time.Duration          // spent on requests since the mailbox was empty
	onProgress atomic.Pointer[func()] // is called at the next message, for System.Check

	// Other goroutines read what follows, so that even an actor that is stuck can be inspected.
	mu        sync.Mutex
	behavior  Behavior // nil until it is built
	vitals    messages.Vitals
	processed int64
	pending   map[*Task]struct{} // the timers and watches
	parked    map[*messages.Call]*Parked
	parkings  uint64
	health    health
}

// Spawn starts a child.
func (n *Node) Spawn(name, kind string, role Role, build func(*Node) Behavior) *Node {
	return n.SpawnWith(name, Options{Kind: kind, Role: role, Build: build})
}

// SpawnWith is Spawn with every option.
func (n *Node) SpawnWith(name string, options Options) *Node {
	child := &Node{system: n.system, parent: n, path: n.path + "/" + name, options: options}
	n.context.Spawn(child.props())
	return child
}

func (n *Node) props() *actor.Props {
	n.pending, n.parked = map[*Task]struct{}{}, map[*messages.Call]*Parked{}
	n.vitals.State, n.mailbox.canRunInline = "starting", n.canRunInline
	if n.options.Role != Router {
		n.mailbox.slots = n.system.slots
	}
	for _, call := range n.options.Calls {
		n.Park(call)
	}
	n.options.Calls = nil
	return actor.PropsFromFunc(n.receive,
		actor.WithMailbox(func() actor.Mailbox { return &n.mailbox }),
		actor.WithSupervisor(strategy{}),
		actor.WithOnInit(func(context actor.Context) {
			n.context = context
			n.system.register(n)
		}),
	)
}

func (n *Node) canRunInline(msg any) bool {
	if n.options.Role == Router {
		return true
	}
	if _, first := msg.(*actor.Started); first {
		return n.options.BuildsInline
	}
	b, ok := n.behavior.(canRunInline)
	return ok && b.CanRunInline(msg)
}

// Parent returns the actor's supervisor.
func (n *Node) Parent() *Node { return n.parent }

// LogError begins an error in the daemon's log, about this actor.
func (n *Node) LogError(err error) *zerolog.Event {
	return n.system.log.Error().Err(err).Str("actor", n.path)
}

// Tell sends the actor a message from outside the tree. It is safe in any goroutine.
func (n *Node) Tell(msg any) { n.system.actors.Root.Send(n.context.Self(), msg) }

// Send sends a message to another actor. Unlike Tell, it shows the sender in traces.
func (n *Node) Send(to *Node, msg any) {
	if n.system.tracers.Load() != nil {
		msg = traced{n, msg}
	}
	to.Tell(msg)
}

// Stop ends the actor once it has handled what was sent before. It is safe in any goroutine.
// A call sent later would get no answer, so whoever routes to the actor must have forgotten it.
func (n *Node) Stop() { n.system.actors.Root.Poison(n.context.Self()) }

// Idle reports whether no message is waiting.
func (n *Node) Idle() bool { return n.mailbox.UserMessageCount() == 0 }

func (n *Node) receive(context actor.Context) {
	n.noteProgress()
	switch msg := context.Message().(type) {
	case *actor.Started:
		n.start()
	case *actor.Stopping:
		n.finish()
	case *actor.Terminated:
		if b, ok := n.behavior.(onChildStop); ok {
			b.OnChildStop()
		}
	case *actor.Restarting, *actor.Stopped, nudge:
	case laneTurn:
		n.takeTurn(msg.peer)
	case traced:
		if !n.diverted(msg.msg) {
			n.handle(msg.from, msg.msg)
		}
	default:
		if !n.diverted(msg) {
			n.handle(nil, msg)
		}
	}
}

// started is the message that a behavior never sees. Handling it runs AfterMessage and refreshes the vitals.
type started struct{}

// start builds the behavior, and gives it the calls that are parked: its first ones, or those of the last behavior.
func (n *Node) start() {
	restarted := n.generation > 0
	n.dropTasks()
	n.resumeLanes()
	n.setBehavior(nil)
	var current any = started{}
	defer func() { n.escalate(recover(), current, true) }()
	n.crashAgainIfAsked()
	n.setBehavior(n.options.Build(n))

	calls := n.parkedCalls()
	for _, p := range calls {
		switch call := p.call; {
		case call.Answered():
		case restarted && !call.Action.Is(messages.Query|messages.Repeatable):
			call.Fail(n.PanicError())
		default:
			current = call
			n.deliver(call)
		}
	}
	// This comes after the calls, or an actor that lives only for them would find nothing to do, and stop.
	if restarted || len(calls) == 0 {
		current = started{}
		n.deliver(current)
	}
	n.answerCrashes()
}

func (n *Node) setBehavior(behavior Behavior) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.behavior = behavior
}

func (n *Node) handle(from *Node, msg any) {
	if call := callIn(msg); call != nil && n.options.Role != Router {
		defer n.noteWork(call.Peer, time.Now())
	}
	if tracers := n.system.tracers.Load(); tracers != nil {
		defer n.trace(*tracers, from, msg, time.Now())
	}
	defer func() { n.escalate(recover(), msg, false) }()
	n.deliver(msg)
}

func (n *Node) deliver(msg any) {
	switch msg := msg.(type) {
	case started:
	case resumed:
		defer n.answerCrashes()
	case crash:
		msg.strike()
	case *Task:
		if msg.generation == n.generation && msg.claim() {
			msg.run()
		}
	default:
		n.admit(msg)
	}
	if b, ok := n.behavior.(afterMessage); ok {
		b.AfterMessage()
	}
	vitals := n.behavior.Vitals()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.vitals = vitals
	n.processed++
}

// admit gives the behavior a message, unless that is a request which should not be worked on.
func (n *Node) admit(msg any) {
	switch call := callIn(msg); {
	case call == nil || n.options.Role == Router:
	case n.GaveUp() && !call.Action.Is(messages.Stops):
		call.Fail(n.PanicError())
		return
	case call.Action.Is(messages.Query) && cancelIfLeft(call):
		return
	}
	n.behavior.Receive(msg)
}

func (n *Node) finish() {
	n.system.unregister(n)
	n.dropTasks()
	gone := messages.NotFound.Errorf("the %s is gone", n.options.Kind)
	for _, p := range n.parkedCalls() {
		p.call.Fail(gone)
	}
	for _, l := range n.lanes {
		for _, msg := range l.queue {
			callIn(msg).Fail(gone)
		}
	}
	n.mu.Lock()
	n.health.stopped = true
	n.mu.Unlock()
	n.answerCrashes()
	if b, ok := n.behavior.(onStop); ok {
		b.OnStop()
	}
}
