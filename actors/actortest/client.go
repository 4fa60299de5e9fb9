package actortest

import (
	"context"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// Client is a connection that reads every reply at once. It implements messages.Peer.
type Client struct {
	clock *Clock
	ctx   context.Context
	// Leave ends the connection.
	Leave func()
}

// NewClient returns a client whose calls begin at the clock's time.
func NewClient(clock *Clock) *Client {
	ctx, cancel := context.WithCancel(context.Background())
	return &Client{clock: clock, ctx: ctx, Leave: cancel}
}

// Credentials implements messages.Peer.
func (*Client) Credentials() (pid, uid int) { return os.Getppid(), os.Geteuid() }

// Context implements messages.Peer.
func (c *Client) Context() context.Context { return c.ctx }

// Gone implements messages.Peer.
func (c *Client) Gone() bool { return c.ctx.Err() != nil }

// Congested implements messages.Peer.
func (*Client) Congested(func()) bool { return false }

// Notify implements messages.Peer.
func (*Client) Notify(messages.Event) {}

// Call is a call and, once it has one, its answer.
type Call struct {
	*messages.Call
	answer atomic.Pointer[messages.Answer]
}

// NewCall decodes a request line, so that the request has its defaults.
func (c *Client) NewCall(t testing.TB, line string) *Call {
	t.Helper()
	envelope, err := messages.Decode([]byte(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	call := &Call{}
	call.Call = messages.NewCall(envelope.Request, c, func(a messages.Answer) { call.answer.Store(&a) })
	call.Began, call.RequireConfirmation = c.clock.Now(), envelope.RequireConfirmation
	call.Origin = envelope.Origin
	return call
}

// Outcome returns "ok" or the error's code, or "" if there is no answer yet.
func (c *Call) Outcome() string {
	switch answer := c.answer.Load(); {
	case answer == nil:
		return ""
	case answer.Failure != nil:
		return string(answer.Failure.Code)
	}
	return "ok"
}

// Await waits for the answer.
func (c *Call) Await(t testing.TB) messages.Answer {
	t.Helper()
	Await(t, "an answer to "+c.Action.Name, func() bool { return c.answer.Load() != nil })
	return *c.answer.Load()
}

// Await polls until a condition holds, in real time. Its deadline is long because only a failing test reaches it.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
