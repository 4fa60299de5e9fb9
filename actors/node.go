package actors

import (
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/deskbrid/deskbrid/messages"
)

// Behavior is what an actor does.
type Behavior interface {
	Receive(msg any)
	// Vitals is asked after each message.
	Vitals() messages.Vitals
}

// What a Behavior may do besides.
type (
	// A settler is called after each message and each timer.
	settler interface{ Settle() }
	// A closer is called when the actor stops for good.
	closer interface{ close() }
	// A buffered describes its buffers, in any goroutine.
	buffered interface{ Buffers() []messages.Buffer }
)

// Role says where an actor runs, and what a panic costs it.
type Role int

// The roles.
const (
	// A Router only passes messages on, so it runs in its sender's goroutine, which spares a request
	// a hand-off at each step. After a panic it resumes, since a restart would stop its children.
	Router Role = iota
	// A Worker may take its time, so it has a goroutine for all but brief messages. It resumes too.
	Worker
	// A Leaf is a Worker that is built anew after a panic, from what outlives it.
	Leaf
)

// Node is an actor's place in the tree: all of it that survives a restart.
// Tell and Stop are safe anywhere; the other methods are for the actor itself.
type Node struct {
	system     *System
	parent     *Node
	path, kind string
	serial     uint64
	role       Role
	quick      bool // it is built in no time
	build      func(*Node) Behavior

	context actor.Context
	mailbox mailbox

	// Others read what follows, so that even an actor that is stuck can be inspected.
	mu        sync.Mutex
	behavior  Behavior // nil until it is built
	vitals    messages.Vitals
	processed int64
	restarts  int
	incident  *messages.Incident
	tasks     map[*task]struct{}
	parked    []parked // the calls that a Leaf has taken; some may be answered by now
	sweepAt   int      // the length of parked at which the answered ones are dropped
	crashes   []*messages.Call
	stopped   bool
}

type parked struct {
	call  *messages.Call
	since time.Time
}

// Spawn starts a child.
func (n *Node) Spawn(name, kind string, role Role, build func(*Node) Behavior) *Node {
	return n.spawn(name, &Node{kind: kind, role: role, build: build})
}

// spawn starts a child, which handles the calls before any message.
func (n *Node) spawn(name string, child *Node, calls ...*messages.Call) *Node {
	child.system, child.parent, child.path = n.system, n, n.path+"/"+name
	child.vitals.State = "starting"
	for _, call := range calls {
		child.track(call)
	}
	n.context.Spawn(child.props())
	return child
}

func (n *Node) props() *actor.Props {
	n.mailbox.brief = n.brief
	return actor.PropsFromFunc(n.receive,
		actor.WithMailbox(func() actor.Mailbox { return &n.mailbox }),
		actor.WithSupervisor(actor.NewRestartingStrategy()),
		actor.WithOnInit(func(context actor.Context) {
			n.context = context
			n.system.register(n)
		}),
	)
}

// brief reports whether the actor may handle a message in its sender's goroutine.
func (n *Node) brief(msg any) bool {
	if _, first := msg.(*actor.Started); first {
		return n.role == Router || n.quick
	}
	b, ok := n.behavior.(interface{ brief(any) bool })
	return n.role == Router || ok && b.brief(msg)
}

// Tell sends the actor a message from outside the tree.
func (n *Node) Tell(msg any) { n.system.actors.Root.Send(n.context.Self(), msg) }

// Send sends a message to another actor.
func (n *Node) Send(to *Node, msg any) {
	if n.system.tracers.Load() != nil {
		msg = signed{n, msg}
	}
	to.Tell(msg)
}

// Stop ends the actor once it has handled what was sent before. A call sent later would get no answer,
// so whoever routes to it must have forgotten it.
func (n *Node) Stop() { n.system.actors.Root.Poison(n.context.Self()) }

// Idle reports whether no message is waiting.
func (n *Node) Idle() bool { return n.mailbox.UserMessageCount() == 0 }

func (n *Node) receive(context actor.Context) {
	switch msg := context.Message().(type) {
	case *actor.Started:
		n.start()
	case *actor.Stopping:
		n.finish()
	case *actor.Restarting, *actor.Stopped, *actor.Terminated:
	case signed:
		n.handle(msg.from, msg.msg)
	default:
		n.handle(nil, msg)
	}
}

// start builds the behavior, and gives it the calls that the last one had parked.
func (n *Node) start() {
	n.mu.Lock()
	calls, again := n.parked, n.restarts > 0
	n.parked, n.behavior = nil, nil
	for t := range n.tasks {
		t.halt()
	}
	clear(n.tasks)
	n.mu.Unlock()

	// A panic here restarts nothing, or it would do so for ever.
	for _, p := range calls {
		switch {
		case p.call.Answered():
		case again && !repeatable(p.call):
			p.call.Fail(n.failure())
		default:
			n.guard(p.call)
		}
	}
	// After the calls, or an actor that lives only for them would find nothing to do, and stop.
	if again || len(calls) == 0 {
		n.guard(started{})
	}
	n.answerCrashes()
}

type started struct{}

// repeatable reports whether a call that was parked does no harm if it is handled again.
func repeatable(call *messages.Call) bool {
	switch call.Request.(type) {
	case *messages.ProcessWrite, *messages.TerminalWrite, *messages.TerminalRun, *messages.ServiceRestart:
		return false
	}
	return true
}

func (n *Node) handle(from *Node, msg any) {
	if tracers := n.system.tracers.Load(); tracers != nil {
		defer n.trace(*tracers, from, msg, time.Now())
	}
	if n.guard(msg) {
		return
	}
	if n.role == Leaf {
		panic("restart") // for its supervisor's strategy
	}
	n.guard(started{})
	n.answerCrashes()
}

// guard delivers a message, and reports whether the actor survived it.
func (n *Node) guard(msg any) (survived bool) {
	defer func() {
		if reason := recover(); reason != nil {
			n.panicked(msg, reason)
		}
	}()
	if n.behavior == nil {
		behavior := n.build(n)
		n.mu.Lock()
		n.behavior = behavior
		n.mu.Unlock()
	}
	n.deliver(msg)
	if s, ok := n.behavior.(settler); ok {
		s.Settle()
	}
	vitals := n.behavior.Vitals()
	n.mu.Lock()
	n.vitals = vitals
	n.processed++
	n.mu.Unlock()
	return true
}

func (n *Node) deliver(msg any) {
	switch msg := msg.(type) {
	case started:
	case crash:
		panic("debug.crash asked for this")
	case *task:
		if n.take(msg) {
			msg.run()
		}
	case *messages.Call:
		if n.role != Leaf {
			n.behavior.Receive(msg)
			return
		}
		n.track(msg)
		n.admit(msg)
	case admitted:
		n.admit(msg.call)
	default:
		n.behavior.Receive(msg)
	}
}

// admitted is a call whose client has caught up.
type admitted struct{ call *messages.Call }

// admit puts off a query while its client is not reading its replies, so that they cannot pile up.
func (n *Node) admit(call *messages.Call) {
	if call.Action.Is(messages.Query) {
		if cancelIfLeft(call) || call.Peer.Congested(func() { n.Tell(admitted{call}) }) {
			return
		}
	}
	n.behavior.Receive(call)
}

// cancelIfLeft drops a query whose client has left, since it may have left thousands for others to wait behind.
func cancelIfLeft(call *messages.Call) bool {
	// The context alone also ends at a restart, when a query that can be answered still is.
	left := call.Peer.Context().Err() != nil && call.Peer.Gone()
	if left {
		call.Cancel()
	}
	return left
}

func (n *Node) panicked(msg, reason any) {
	incident := &messages.Incident{Time: messages.Timestamp(time.Now()), Message: nameOf(msg), Reason: fmt.Sprint(reason)}
	n.system.log.Error().Str("actor", n.path).Str("handling", incident.Message).Str("reason", incident.Reason).
		Bytes("stack", debug.Stack()).Msg("actor panicked")
	n.mu.Lock()
	n.restarts++
	n.incident = incident
	n.mu.Unlock()
	switch msg := msg.(type) {
	case *messages.Call:
		msg.Fail(n.failure())
	case admitted:
		msg.call.Fail(n.failure())
	}
}

func (n *Node) failure() error {
	return messages.Internal.Errorf("the actor %s failed while it had this request; its child and output are intact", n.path)
}

// track remembers a call until it is answered, so that neither a restart nor a stop can lose it.
func (n *Node) track(call *messages.Call) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.parked) >= n.sweepAt {
		n.parked = slices.DeleteFunc(n.parked, func(p parked) bool { return p.call.Answered() })
		n.sweepAt = 2 * len(n.parked)
	}
	n.parked = append(n.parked, parked{call, call.Began})
}

// forward makes a call that a Leaf has taken another actor's to answer.
func (n *Node) forward(to *Node, call *messages.Call) {
	n.mu.Lock()
	n.parked = slices.DeleteFunc(n.parked, func(p parked) bool { return p.call == call })
	n.mu.Unlock()
	n.Send(to, call)
}

func (n *Node) finish() {
	n.system.unregister(n)
	n.mu.Lock()
	n.stopped = true
	for t := range n.tasks {
		t.halt()
	}
	n.mu.Unlock()
	for _, p := range n.parked {
		p.call.Fail(messages.NotFound.Errorf("the %s is gone", n.kind))
	}
	n.answerCrashes()
	if c, ok := n.behavior.(closer); ok {
		c.close()
	}
}
