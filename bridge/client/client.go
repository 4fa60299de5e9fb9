// Package client talks to a deskbrid daemon.
//
// A Client suits most callers. It gives each call a connection to itself, so
// cancelling one call's context cancels its wait in the daemon and disturbs no
// other, and it carries on after the worker restarts. A Conn is one connection,
// for pipelining and for events.
//
// A failure reply is a *messages.Error, and errors.Is(err, messages.NotFound)
// tests its code. ErrNoDaemon means that the request was not sent, and ErrLost
// that it may have run.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// The ways in which a call ends without a reply.
var (
	ErrNoDaemon  = errors.New("no daemon answers")
	ErrUntrusted = errors.New("the socket is served by another user")
	ErrLost      = errors.New("the connection to the daemon was lost; the request may have run")

	// errUnsent is a connection that was found closed before a byte of the request went out.
	errUnsent = fmt.Errorf("%w: the connection is closed", ErrNoDaemon)
)

// Interrupted reports whether err is what a restart of the worker does to a call.
func Interrupted(err error) bool {
	return errors.Is(err, ErrLost) || errors.Is(err, errUnsent) || errors.Is(err, messages.Unavailable)
}

// Caller is a Client or a Conn.
type Caller interface {
	// Call sends a request and returns its reply's line, without the newline.
	// A failure reply gives both its line and a *messages.Error.
	Call(context.Context, messages.Envelope) ([]byte, error)
}

// Do sends a request and returns its reply.
func Do[R any](ctx context.Context, c Caller, request messages.RequestFor[R]) (*R, error) {
	return Decode[R](c.Call(ctx, messages.Envelope{Request: request}))
}

// Decode turns the results of Call or Wait into a typed reply.
func Decode[R any](line []byte, err error) (*R, error) {
	if err != nil {
		return nil, err
	}
	reply := new(R)
	if err := json.Unmarshal(line, reply); err != nil {
		return nil, fmt.Errorf("cannot read the daemon's reply: %w", err)
	}
	return reply, nil
}

// Retry is Do for a request that the caller knows is safe to repeat, such as a
// read with an offset. It asks again when the call is Interrupted, and gives up
// after about ten seconds in which every attempt failed at once.
func Retry[R any](ctx context.Context, c *Client, request messages.RequestFor[R]) (*R, error) {
	const first, last = 5 * time.Millisecond, 6 * time.Second
	for pause := first; ; pause *= 2 {
		began := time.Now()
		reply, err := Do(ctx, c, request)
		if time.Since(began) > 100*time.Millisecond {
			pause = first
		}
		if !Interrupted(err) || pause > last {
			return reply, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// maxIdle bounds the connections that a Client keeps between calls.
const maxIdle = 8

// Client is a pool of connections to one daemon. It is safe for concurrent use.
type Client struct {
	// Origin goes with each Envelope that has none, also on the client's Conns. Set it before the first call.
	Origin messages.Origin

	dialer Dialer

	mu     sync.Mutex
	idle   []*Conn
	closed bool
}

// New returns a client that connects when it is first used. An empty socket means the default one.
func New(socket string) *Client { return Via(socketDialer(socket)) }

// Via returns a client whose connections come from dialer. Closing the client closes the dialer.
func Via(dialer Dialer) *Client { return &Client{dialer: dialer} }

// Dial is New, but it connects at once.
func Dial(ctx context.Context, socket string) (*Client, error) {
	conn, err := Connect(ctx, socket)
	if err != nil {
		return nil, err
	}
	return &Client{dialer: socketDialer(socket), idle: []*Conn{conn}}, nil
}

// Connect opens a connection to the client's daemon, which the caller must close.
func (c *Client) Connect(ctx context.Context) (*Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	socket, err := c.dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	return newConn(socket, c.Origin), nil
}

// Call implements Caller. If ctx ends after the reply has arrived, the reply
// is returned all the same, since it may hold output that was consumed.
func (c *Client) Call(ctx context.Context, env messages.Envelope) ([]byte, error) {
	env.ID, env.Origin = nil, cmp.Or(env.Origin, c.Origin)
	line, err := appendRequest(nil, env)
	if err != nil {
		return nil, err
	}
	if messages.ActionOf(env.Request).Is(messages.Subscribes) {
		return nil, errors.New("events need a connection of their own: use Connect")
	}
	switch env.Request.(type) {
	case *messages.DaemonRestart, *messages.DaemonStop:
		defer c.closeIdle() // the worker is about to close its connections
	}
	return c.CallLine(ctx, line)
}

// CallLine is Call for a request that is already one line of JSON, with its newline and no request_id.
func (c *Client) CallLine(ctx context.Context, request []byte) ([]byte, error) {
	for {
		conn, reused, err := c.take(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := conn.exchange(ctx, request)
		if Interrupted(err) || ctx.Err() != nil {
			conn.Close()
		} else {
			c.release(conn)
		}
		// A connection that was idle during a restart refuses the first byte, so trying again repeats nothing.
		if !reused || !errors.Is(err, errUnsent) {
			return reply, err
		}
	}
}

func (c *Client) take(ctx context.Context) (conn *Conn, reused bool, err error) {
	c.mu.Lock()
	closed := c.closed
	if last := len(c.idle) - 1; last >= 0 {
		conn, c.idle = c.idle[last], c.idle[:last]
	}
	c.mu.Unlock()
	switch {
	case closed:
		return nil, false, net.ErrClosed
	case conn != nil:
		return conn, true, nil
	}
	conn, err = c.Connect(ctx)
	return conn, false, err
}

func (c *Client) release(conn *Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || len(c.idle) == maxIdle {
		conn.Close()
		return
	}
	c.idle = append(c.idle, conn)
}

func (c *Client) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle = nil
}

// Close refuses further calls. Those in flight run on until they end or are cancelled, unless closing the
// Dialer cuts them off.
func (c *Client) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.closeIdle()
	return c.dialer.Close()
}
