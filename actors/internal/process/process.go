// Package process is the actor of one process: one that the daemon started, one run of a service, or a stranger
// that a request is about. Its Lifecycle is also part of the terminal actor.
package process

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

type actor struct {
	self    *child.Self
	output  *child.Output
	waiters *child.Waiters
	input   *child.Input
	life    *Lifecycle
	client  *execClient // nil unless it was started by process.exec
}

// New returns the actor's behavior.
func New(self *child.Self) node.Behavior {
	a := &actor{self: self, output: child.NewOutput(self), waiters: child.NewWaiters(self)}
	a.input = child.NewInput(self, &stdin{self: self})
	a.life = NewLifecycle(self, a.output, a.waiters, a.input.Close)
	if self.Spec.Exec {
		a.client = newExecClient(a)
	}
	return a
}

func (a *actor) Vitals() messages.Vitals    { return a.life.Vitals() }
func (a *actor) Buffers() []messages.Buffer { return a.output.Buffers() }
func (a *actor) OnStop()                    { a.self.Discard() }

func (a *actor) CanRunInline(msg any) bool {
	_, woken := msg.(child.Woken)
	return woken && a.client == nil && a.input.Empty() && a.life.CanWakeInline()
}

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		a.request(msg)
	case approval.Result:
		a.input.HoldEnded(msg)
	default:
		a.life.Receive(msg)
	}
}

func (a *actor) AfterMessage() {
	if a.client != nil {
		a.client.noteExit()
	}
	a.input.Flush()
	a.output.Arm(a.input.Blocked())
	a.life.CloseIfDone()
}

func (a *actor) request(call *messages.Call) {
	// A run's collectors are attached before any output is taken in, or what overflows the ring would be lost.
	if r, ok := call.Request.(*messages.ProcessRun); ok {
		a.run(call, r)
		return
	}
	a.life.CatchUp()
	if a.client != nil && a.client.request(call) {
		return
	}
	switch r := call.Request.(type) {
	case *messages.ProcessWrite:
		a.input.Add(call, r.Timeout)
	case *messages.ProcessRead:
		a.read(call, r)
	default:
		a.life.Request(call)
	}
}

func (a *actor) read(call *messages.Call, r *messages.ProcessRead) {
	h := a.self.Handle
	if len(h.Streams) == 0 {
		call.Fail(uncaptured(h.Pid))
		return
	}
	stream := child.Stream(h, r.Streamed)
	ended := func() bool {
		if one, ok := stream.(*host.Stream); ok {
			return a.life.Exited() && !one.Open()
		}
		return a.life.Exited() && !slices.ContainsFunc(h.Streams, (*host.Stream).Open)
	}
	a.waiters.Read(call, &r.Read, child.Source{Stream: stream, RunID: a.self.Spec.RunID, Ended: ended})
}
