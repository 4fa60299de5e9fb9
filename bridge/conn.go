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

// conn is the actor of one connection. It starts requests in order, and sends what comes of them.
type conn struct {
	node    Node
	bridge  *Bridge
	dialect wire.Dialect
	peer    *peer

	queue   []*exchange // read, and not yet started
	open    map[*exchange]struct{}
	barrier *exchange // the one that must finish before the next starts
	out     outbox

	spoke     bool        // it has sent a request
	mute      bool        // it will send no more
	gone      bool        // nor read any more
	listening atomic.Bool // it has asked for events, so it has a reason to stay once it is mute

	why       *messages.Error // the daemon is hanging up
	overdue   bool            // and waits no longer
	abandoned bool            // even the last replies are no longer waited for
	done      bool            // the client has said goodbye
	closed    bool
}

// What a conn is told.
type (
	received []*exchange
	finished struct {
		x     *exchange
		reply wire.Reply
	}
	muted     struct{}
	hungUp    struct{}
	closing   struct{ why *messages.Error }
	overdue   struct{}
	abandoned struct{}
	writable  struct{}
	notified  struct{}
)

// Untraced keeps the messages that send a trace out of it.
func (writable) Untraced() {}
func (notified) Untraced() {}

func newConn(n Node, b *Bridge, socket *net.UnixConn, cred *syscall.Ucred, dialect wire.Dialect) *conn {
	c := &conn{node: n, bridge: b, dialect: dialect, open: map[*exchange]struct{}{}}
	raw, _ := socket.SyscallConn() // fails only for a nil socket
	c.peer = &peer{conn: c, socket: socket, raw: raw, cred: cred, room: make(chan struct{}, 1)}
	c.peer.ctx, c.peer.cancel = context.WithCancelCause(context.Background())
	c.out.peer = c.peer
	if greeting := dialect.Greeting(c.peer); greeting != nil {
		c.say(greeting)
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
		c.queue, c.spoke = append(c.queue, msg...), true
	case finished:
		c.finish(msg.x, msg.reply)
	case muted:
		c.mute = true
	case hungUp:
		c.lose()
	case writable:
		c.out.stalled = false
	case closing:
		c.why = msg.why
		c.peer.cancel(msg.why)
		time.AfterFunc(lastCall, func() { c.node.Tell(overdue{}) })
	case overdue:
		c.abort()
		time.AfterFunc(lastCall, func() { c.node.Tell(abandoned{}) })
	case abandoned:
		c.abandoned = true
	}
}

// AfterMessage does what the last message has made possible. It is also called after a panic.
func (c *conn) AfterMessage() {
	if c.closed {
		return
	}
	c.advance()
	// What waits in the mailbox is mostly more replies, which then go out in one write.
	if !c.node.Idle() && c.out.size < batch {
		return
	}
	c.flush()
	c.advance()
	if c.over() {
		c.close()
	}
}

func (c *conn) advance() {
	for len(c.queue) > 0 && c.barrier == nil && !c.done && !c.peer.congested() {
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
		c.done = true
	}
}

func (c *conn) say(line []byte) {
	c.peer.unsent.Add(int64(len(line)))
	c.out.add(line, nil)
}

func (c *conn) flush() {
	if !c.out.stalled {
		for _, line := range c.peer.takeEvents() {
			c.say(line)
		}
	}
	if !c.gone && !c.out.flush() {
		c.lose()
	}
	if c.gone {
		c.out.discard()
	}
	c.peer.relieve()
}

// lose takes the client's departure. What it has sent still runs, but nothing waits for it.
func (c *conn) lose() {
	c.gone = true
	c.peer.cancel(nil)
}

func (c *conn) over() bool {
	switch done := len(c.queue) == 0 && len(c.open) == 0 && c.out.size == 0; {
	case c.overdue:
		// An answer may still be waiting for its line in the audit log.
		return c.node.Idle() && (len(c.open) == 0 || c.abandoned)
	case c.done:
		return c.out.size == 0
	case c.gone && c.mute:
		return len(c.queue) == 0
	case c.why != nil:
		return done && (c.spoke || c.mute)
	default:
		return done && c.mute && !c.listening.Load()
	}
}

// abort answers whatever is left with the reason for hanging up.
func (c *conn) abort() {
	c.overdue = true
	c.peer.refusing.Store(c.why)
	for x := range c.open {
		if call := x.call.Load(); call != nil {
			call.Fail(c.why)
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

// exchange is one request on its way. It implements wire.Exchange.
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
		c.listening.Store(true)
	}
	if why := c.peer.refusing.Load(); why != nil {
		call.Fail(why)
		return
	}
	c.bridge.submit(call)
}

func (x *exchange) Finish(reply wire.Reply) {
	// Counted here and now, so that the next answer finds the client congested if this one made it so.
	x.conn.peer.unsent.Add(int64(len(reply.Line)))
	send := func() { x.conn.node.Tell(finished{x, reply}) }
	if call := x.call.Load(); call != nil {
		call.WhenSendable(send)
	} else {
		send()
	}
}
