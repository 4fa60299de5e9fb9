package bridge

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/bridge/internal/wire"
	"github.com/deskbrid/deskbrid/messages"
)

// conn is the actor of one connection. It starts requests in order, and sends their replies.
type conn struct {
	node    Node
	bridge  *Bridge
	dialect wire.Dialect
	peer    *peer

	queue   []*exchange // read, and not yet started
	open    map[*exchange]struct{}
	barrier *exchange // the one that must finish before the next starts
	out     outbox

	sentRequest bool        // the client has sent a request
	inputEnded  bool        // the client will send no more
	gone        bool        // the client will read no more
	subscribed  atomic.Bool // the client wants events, so the connection stays open after its input ends

	reason        *messages.Error // set once the daemon is closing the connection
	overdue       bool            // closeGrace has passed, so the remaining requests fail
	abandoned     bool            // closeGrace has passed twice, so the last replies are not waited for
	disconnecting bool            // the client has asked to disconnect
	closed        bool
}

// These are the messages that a conn receives. Their type names appear in debug.trace.
type (
	received []*exchange
	finished struct {
		x     *exchange
		reply wire.Reply
	}
	muted     struct{} // the client will send no more
	hungUp    struct{}
	closing   struct{ reason *messages.Error }
	overdue   struct{}
	abandoned struct{}
	writable  struct{}
	notified  struct{}
	released  struct{} // a reply that was being made no longer counts against the limit
)

// Untraced leaves these messages out of a trace, because sending the trace causes them.
func (writable) Untraced() {}
func (notified) Untraced() {}

func newConn(n Node, b *Bridge, socket *net.UnixConn, cred *syscall.Ucred, dialect wire.Dialect) *conn {
	c := &conn{node: n, bridge: b, dialect: dialect, open: map[*exchange]struct{}{}}
	raw, _ := socket.SyscallConn() // fails only for a nil socket
	c.peer = &peer{conn: c, socket: socket, raw: raw, cred: cred, room: make(chan struct{}, 1)}
	c.peer.ctx, c.peer.cancel = context.WithCancelCause(context.Background())
	c.out.peer = c.peer
	if greeting := dialect.Greeting(c.peer); greeting != nil {
		c.queueLine(greeting)
		c.flush()
	}
	go c.read()
	return c
}

func (c *conn) Vitals() messages.Vitals {
	state := "idle"
	switch {
	case c.out.stalled:
		state = "stalled"
	case len(c.open) > 0:
		state = "waiting"
	}
	return messages.Vitals{State: state, Pid: int(c.peer.cred.Pid)}
}

// Buffers describes the connection's memory, in any goroutine.
func (c *conn) Buffers() []messages.Buffer {
	return []messages.Buffer{
		{Name: "requests", Used: c.peer.requests.Load(), Capacity: maxInFlight},
		{Name: "bytes", Used: c.peer.requestBytes.Load() + c.peer.unsent.Load(), Capacity: maxBytes},
	}
}

func (c *conn) Receive(msg any) {
	switch msg := msg.(type) {
	case received:
		c.queue, c.sentRequest = append(c.queue, msg...), true
	case finished:
		c.finish(msg.x, msg.reply)
	case muted:
		c.inputEnded = true
	case hungUp:
		c.markGone()
	case released: // AfterMessage starts whatever had to wait.
	case writable:
		c.out.stalled = false
	case closing:
		c.reason = msg.reason
		c.peer.cancel(msg.reason)
		time.AfterFunc(closeGrace, func() { c.node.Tell(overdue{}) })
	case overdue:
		c.abort()
		time.AfterFunc(closeGrace, func() { c.node.Tell(abandoned{}) })
	case abandoned:
		c.abandoned = true
	}
}

// AfterMessage starts queued requests, writes replies and closes the connection once it is finished. It is also
// called after a panic.
func (c *conn) AfterMessage() {
	if c.closed {
		return
	}
	c.startQueued()
	// Waiting messages are mostly more replies, so the flush is put off to send them all in one write.
	if !c.node.Idle() && c.out.size < batchSize {
		return
	}
	c.flush()
	c.startQueued()
	if c.shouldClose() {
		c.close()
	}
}

func (c *conn) startQueued() {
	for len(c.queue) > 0 && c.barrier == nil && !c.disconnecting && !c.peer.congested() {
		x := c.queue[0]
		c.queue[0], c.queue = nil, c.queue[1:]
		c.open[x] = struct{}{}
		if x.request.Ordered() {
			c.barrier = x
		}
		x.request.Start(x)
	}
}

func (c *conn) finish(x *exchange, reply wire.Reply) {
	delete(c.open, x)
	if c.barrier == x {
		c.barrier = nil
	}
	c.peer.requests.Add(-1)
	c.peer.requestBytes.Add(-x.size)
	c.out.add(reply.Line, reply.Commit)
	if reply.HangUp {
		c.disconnecting = true
	}
}

func (c *conn) queueLine(line []byte) {
	c.peer.unsent.Add(int64(len(line)))
	c.out.add(line, nil)
}

func (c *conn) flush() {
	if !c.out.stalled {
		for _, line := range c.peer.takeEvents() {
			c.queueLine(line)
		}
	}
	if !c.gone && !c.out.flush() {
		c.markGone()
	}
	if c.gone {
		c.out.discard()
	}
	c.peer.wakeWaiters()
}

// markGone records that the client has left. The requests that it has sent still run, but their waits are
// cancelled.
func (c *conn) markGone() {
	c.gone = true
	c.peer.cancel(nil)
}

func (c *conn) shouldClose() bool {
	switch done := len(c.queue) == 0 && len(c.open) == 0 && c.out.size == 0; {
	case c.overdue:
		// An answer may still be waiting for its line in the audit log.
		return c.node.Idle() && (len(c.open) == 0 || c.abandoned)
	case c.disconnecting:
		return c.out.size == 0
	case c.gone && c.inputEnded:
		return len(c.queue) == 0
	case c.reason != nil:
		return done && (c.sentRequest || c.inputEnded)
	default:
		return done && c.inputEnded && !c.subscribed.Load()
	}
}

// abort answers whatever is left with the reason for hanging up.
func (c *conn) abort() {
	c.overdue = true
	c.peer.closeReason.Store(c.reason)
	for x := range c.open {
		if call := x.call.Load(); call != nil {
			call.Fail(c.reason)
		}
	}
}

func (c *conn) close() {
	c.closed = true
	c.peer.cancel(nil)
	c.out.discard()
	c.peer.close()
	c.node.Stop()
	c.bridge.node.Tell(closed{c})
}

// exchange is one request in progress. It implements wire.Exchange.
type exchange struct {
	conn    *conn
	request wire.Request
	size    int64
	call    atomic.Pointer[messages.Call]
}

func (x *exchange) Peer() messages.Peer { return x.conn.peer }

func (x *exchange) Submit(call *messages.Call) {
	c := x.conn
	x.call.Store(call)
	if call.Action.Is(messages.Subscribes) {
		c.subscribed.Store(true)
	}
	if reason := c.peer.closeReason.Load(); reason != nil {
		call.Fail(reason)
		return
	}
	c.bridge.submit(call)
}

func (x *exchange) Finish(reply wire.Reply) {
	// The reply is counted at once, so that the next answer finds the client congested if this one made it so.
	x.conn.peer.unsent.Add(int64(len(reply.Line)))
	send := func() { x.conn.node.Tell(finished{x, reply}) }
	if call := x.call.Load(); call != nil {
		call.WhenSendable(send)
	} else {
		send()
	}
}
