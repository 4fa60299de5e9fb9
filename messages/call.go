package messages

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Peer is the connection that a call came from, as actors see it.
// Its methods never block and are safe in any goroutine.
type Peer interface {
	// Credentials returns the client's pid and uid.
	Credentials() (pid, uid int)
	// Context ends when the client is gone, or the daemon is about to hang up.
	Context() context.Context
	// Gone reports whether the client has left. It asks the kernel, which knows a moment before Context does.
	Gone() bool
	// Congested reports whether the client is too far behind to be sent more
	// output. If so, resume is called once it has caught up or is gone.
	Congested(resume func()) bool
	// Notify queues an event, or counts it as dropped.
	Notify(Event)
}

// Answer is the outcome of a call.
type Answer struct {
	Result  any // the action's reply, unless there is a Failure
	Failure *Error
	// Commit, if set, runs just before the reply's last bytes are sent.
	Commit func()
}

// Call is a request on its way through the daemon. However many actors try to
// answer it, its client gets exactly one reply: the first.
type Call struct {
	Request Request
	Action  *Action
	Peer    Peer
	Origin  Origin
	// Began is when its timeouts start to count: on arrival, or on confirmation.
	Began time.Time
	// RequireConfirmation holds the call for confirmation, whatever its action, unless Confirmed is set.
	RequireConfirmation, Confirmed bool
	// OnHold, if set, is called with the confirmation's id when the call is held.
	OnHold func(confirmationID string)

	// OnEffect, if set, is called by the first TookEffect.
	OnEffect func(result any)
	// HeldAs is the id of its confirmation, once it has one.
	HeldAs atomic.Pointer[string]
	// Reached is the workspace of what the call acts on, once that is known, unless it is the unnamed one.
	Reached atomic.Pointer[string]
	// Secret is true if the call arrived while its terminal was asking for a password.
	Secret atomic.Bool

	tookEffect atomic.Bool
	answered   atomic.Bool
	deliver    func(Answer)
	observer   atomic.Pointer[func(Answer)]
	delay      atomic.Pointer[func(send func())]
}

// NewCall returns a call whose one answer goes to deliver.
func NewCall(request Request, peer Peer, deliver func(Answer)) *Call {
	return &Call{Request: request, Action: ActionOf(request), Peer: peer, Began: time.Now(), deliver: deliver}
}

// About returns what the audit log and a confirmation show: the client that asks, and the workspace that it acts on.
func (c *Call) About() Origin {
	origin := c.Origin
	if stop, ok := c.Request.(*WorkspaceStop); ok {
		origin.Workspace = *stop.Name
	} else if reached := c.Reached.Load(); reached != nil {
		origin.Workspace = *reached
	}
	return origin
}

// Observe shows the answer to f, after earlier observers and before the client. It is safe in any goroutine.
// If the call has been answered already, f is not called.
func (c *Call) Observe(f func(Answer)) {
	for {
		earlier, both := c.observer.Load(), f
		if earlier != nil {
			both = func(a Answer) {
				(*earlier)(a)
				f(a)
			}
		}
		if c.observer.CompareAndSwap(earlier, &both) {
			return
		}
	}
}

// DelayReply lets delay decide when the reply is sent. The audit log uses it to write its line first.
func (c *Call) DelayReply(delay func(send func())) { c.delay.Store(&delay) }

// WhenSendable calls send as soon as the reply may go to the client.
func (c *Call) WhenSendable(send func()) {
	if delay := c.delay.Load(); delay != nil {
		(*delay)(send)
		return
	}
	send()
}

// TookEffect says that the call has made its change, such as a start, and now only waits for the outcome.
// The result, which may be nil, is as much of a reply as is known.
func (c *Call) TookEffect(result any) {
	if !c.tookEffect.Swap(true) && c.OnEffect != nil {
		c.OnEffect(result)
	}
}

// Pending reports whether the call has neither taken effect nor been answered.
func (c *Call) Pending() bool { return !c.tookEffect.Load() && !c.Answered() }

// Answered reports whether the call has its answer.
func (c *Call) Answered() bool { return c.answered.Load() }

// Settle answers the call, unless it has been answered.
func (c *Call) Settle(a Answer) {
	if c.answered.Swap(true) {
		return
	}
	if observe := c.observer.Load(); observe != nil {
		(*observe)(a)
	}
	c.deliver(a)
}

// Reply answers the call with its action's reply.
func (c *Call) Reply(result any) { c.Settle(Answer{Result: result}) }

// Fail answers the call with an error.
func (c *Call) Fail(err error) { c.Settle(Answer{Failure: AsError(err)}) }

// Finish fails the call if there is an error, and otherwise replies.
func (c *Call) Finish(result any, err error) {
	if err != nil {
		c.Fail(err)
		return
	}
	c.Reply(result)
}

// Unhandled fails a call that has reached an actor with no code for its action.
func (c *Call) Unhandled() {
	c.Fail(Internal.Errorf("%s is in the action table, but the %s actor does not handle it",
		c.Action.Name, c.Action.Handler))
}

// Cancel settles a call whose connection is ending.
func (c *Call) Cancel() {
	cause, ok := errors.AsType[*Error](context.Cause(c.Peer.Context()))
	if !ok {
		cause = Unavailable.Errorf("cancelled: the client is gone")
	}
	c.Fail(cause)
}
