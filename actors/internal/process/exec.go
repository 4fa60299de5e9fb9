package process

import (
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// reconnectTime is how long the client of a process.exec has to come back after the worker has restarted.
const reconnectTime = 10 * time.Second

// execClient is the one connection that a process.exec belongs to. The process waits while that client is behind with
// its output, and is stopped if the client leaves first.
type execClient struct {
	*actor
	watch    *node.Task // fires when the client disconnects, or fails to reconnect in time
	gone     bool       // it has left for good
	signaled bool       // it has passed on a signal that asks the process to end
	ends     []int64    // the length of each stream at the exit
	pulled   [2]bool    // the streams that the client has read to their end
}

func newExecClient(a *actor) *execClient {
	c := &execClient{actor: a}
	a.self.Handle.Ledger.Recall(host.SlotRun, &c.gone)
	if c.gone {
		c.unpin()
		return c
	}
	// Nothing that the client has yet to pull was freed, and its next pull says where it is.
	for _, stream := range a.self.Handle.Streams {
		stream.Pace(0)
	}
	c.attach(a.self.Owner)
	return c
}

func (c *execClient) attach(peer messages.Peer) {
	c.self.Owner = peer
	c.watch.Cancel()
	if peer == nil {
		c.watch = c.self.Node.After(reconnectTime, "reconnect", c.leave)
		return
	}
	c.watch = c.self.Node.WhenDone(peer.Context(), "left", func() {
		if !node.HungUpOn(peer) { // Otherwise the client will come back to the next worker.
			c.leave()
		}
	})
}

// leave gives up on the client, and stops the process if it still runs. Output no longer waits to be pulled, so the
// descendants of a process that has ended can go on printing.
func (c *execClient) leave() {
	c.gone = true
	c.unpin()
	for _, stream := range c.self.Handle.Streams {
		stream.Unpace()
	}
	c.output.Trim()
	c.life.CatchUp()
	if !c.life.Exited() {
		c.life.stopPolitely()
	}
	c.self.Handle.Ledger.Save(host.SlotRun, c.gone)
}

// unpin lets the supervisor drop the process's record like any other.
func (c *execClient) unpin() { c.self.TellSupervisor(child.Unpin{Key: c.self.Handle.Key}) }

// admit makes a call's connection the client, unless there is another. It reports whether the call may go on.
func (c *execClient) admit(call *messages.Call) bool {
	switch pid := c.self.Handle.Pid; {
	case c.gone:
		call.Fail(messages.Exited.Errorf("process %d was given up, because its client had left", pid))
	case c.self.Owner == nil:
		c.attach(call.Peer)
	case c.self.Owner != call.Peer:
		call.Fail(messages.Busy.Errorf("process %d belongs to another connection", pid))
	}
	return !call.Answered()
}

// request answers the requests that only the client may make. It reports whether the call is one of them.
func (c *execClient) request(call *messages.Call) bool {
	switch r := call.Request.(type) {
	case *messages.ProcessExec:
		c.start(call)
	case *messages.ProcessPull:
		if c.admit(call) {
			c.pull(call, r)
		}
	case *messages.ProcessControl:
		if c.admit(call) {
			call.Finish(messages.Done{}, c.control(r))
		}
	default:
		return false
	}
	return true
}

func (c *execClient) start(call *messages.Call) {
	h := c.self.Handle
	c.attach(call.Peer)
	call.Reply(&messages.Executed{
		Started: messages.Started{Pid: h.Pid, RunID: c.self.Spec.RunID}, TakesInput: h.Writable(),
	})
}

// noteExit fixes where the client's output ends. What descendants print later goes only to the history.
func (c *execClient) noteExit() {
	if c.ends != nil || !c.life.Exited() {
		return
	}
	h := c.self.Handle
	for _, stream := range h.Streams {
		c.ends = append(c.ends, stream.End())
	}
	h.CloseTerminal()
	if c.signaled && *child.Status(h).ExitCode > 128 { // The signal killed it, so it has not cleaned up.
		c.life.stopPolitely()
	}
	c.waiters.TryAll()
}

func (c *execClient) pull(call *messages.Call, r *messages.ProcessPull) {
	i := slices.Index(child.StreamNames, r.Stream)
	stream := c.self.Handle.Streams[i]
	if r.Offset > stream.End() || !stream.Pace(r.Offset) {
		call.Fail(messages.InvalidParams.Errorf(`parameter "offset" must be where the last pull began or ended`))
		return
	}
	c.output.Trim()
	c.waiters.Add(&child.Waiter{Call: call, Paced: true, Try: func(bool) bool {
		last := int64(math.MaxInt64)
		if c.ends != nil {
			last = c.ends[i]
		}
		reply := &messages.Pulled{Data: make([]byte, max(0, min(min(stream.End(), last)-r.Offset, host.PaceWindow)))}
		reply.EOF = r.Offset+int64(len(reply.Data)) >= last && !c.life.Stopping()
		switch {
		case len(reply.Data) > 0:
			_, err := stream.ReadAt(reply.Data, r.Offset)
			call.Finish(reply, err)
		case reply.EOF:
			call.Reply(reply)
		}
		c.pulled[i] = reply.EOF
		if c.pulled[0] && c.pulled[1] {
			c.unpin()
		}
		return call.Answered()
	}}, nil)
}

func (c *execClient) control(r *messages.ProcessControl) error {
	h := c.self.Handle
	for i, closed := range []bool{r.CloseStdout, r.CloseStderr} {
		if closed {
			h.Streams[i].Break()
		}
	}
	switch {
	case c.life.Exited():
		return nil
	case r.Size != nil && h.PTY != nil:
		_ = h.PTY.Resize(host.Size(*r.Size)) // It fails only once the terminal is closed.
	}
	if r.Signal == "" {
		return nil
	}
	return c.signal(r.Signal.Number())
}

var (
	// groupSignals are those that a terminal or a shell sends to all of a job.
	groupSignals = []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGSTOP, unix.SIGCONT, unix.SIGWINCH}
	endSignals   = []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}
)

func (c *execClient) signal(signal unix.Signal) error {
	h := c.self.Handle
	c.signaled = c.signaled || slices.Contains(endSignals, signal)
	send := h.Process.Signal
	if slices.Contains(groupSignals, signal) {
		send = h.Process.SignalGroup
	}
	if err := send(signal); !errors.Is(err, proc.ErrNotFound) {
		return Refusal("signal", h.Pid, err)
	}
	return nil
}
