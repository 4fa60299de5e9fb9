package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/deskbrid/deskbrid/messages"
)

// Conn is one connection, on which any number of goroutines can have requests
// in flight. It does not reconnect.
//
// Hanging up is the only way to cancel a wait in the daemon, so when the
// context of a call ends, the Conn hangs up and its other calls fail with ErrLost.
//
// A Conn has no goroutine. One of the waiting callers reads for all of them, so a lone caller gets its reply without
// a switch between goroutines.
type Conn struct {
	socket *net.UnixConn
	origin messages.Origin
	reader chan *bufio.Reader // taken by the caller whose turn it is to read
	lastID atomic.Uint64

	mu      sync.Mutex
	pending map[uint64]*Pending // by request_id; 0 is a request without one
	events  eventQueue
	failure error
	failed  chan struct{}
}

func newConn(socket *net.UnixConn, origin messages.Origin) *Conn {
	c := &Conn{
		socket: socket, origin: origin, reader: make(chan *bufio.Reader, 1), pending: map[uint64]*Pending{},
		events: eventQueue{arrived: make(chan struct{}, 1)}, failed: make(chan struct{}),
	}
	c.reader <- bufio.NewReaderSize(socket, 32<<10)
	return c
}

// Pending is a request that has been sent.
type Pending struct {
	conn *Conn
	id   uint64
	done chan struct{}
	line []byte
	err  error
}

func (c *Conn) newPending(id uint64) *Pending {
	return &Pending{conn: c, id: id, done: make(chan struct{})}
}

// Wait returns the reply, as Call does.
func (p *Pending) Wait(ctx context.Context) ([]byte, error) {
	defer p.conn.hangUpOn(ctx)()
	return p.wait(ctx)
}

func (p *Pending) wait(ctx context.Context) ([]byte, error) {
	p.conn.readUntil(p.done)
	<-p.done
	if p.line == nil {
		return nil, cmp.Or(ctx.Err(), p.err)
	}
	return p.line, p.err
}

// Call implements Caller. It sets the request_id itself.
func (c *Conn) Call(ctx context.Context, env messages.Envelope) ([]byte, error) {
	sent, err := c.Send(ctx, env)
	if err != nil {
		return nil, err
	}
	return sent[0].Wait(ctx)
}

// Send writes requests in one piece and does not wait for their replies. They
// start in this order, and none holds up the next.
func (c *Conn) Send(ctx context.Context, requests ...messages.Envelope) (sent []*Pending, err error) {
	var lines []byte
	for _, env := range requests {
		p := c.newPending(c.lastID.Add(1))
		env.ID, env.Origin = strconv.AppendUint(nil, p.id, 10), cmp.Or(env.Origin, c.origin)
		if lines, err = appendRequest(lines, env); err != nil {
			return nil, err
		}
		sent = append(sent, p)
	}
	defer c.hangUpOn(ctx)()
	if err := c.send(ctx, lines, sent...); err != nil {
		return nil, err
	}
	return sent, nil
}

// PassFile gives the daemon a copy of a descriptor, to be the stdin of a process.exec. It must come before any request.
// Across ssh or a proxy, the descriptor is dropped.
func (c *Conn) PassFile(fd int) error {
	_, _, err := c.socket.WriteMsgUnix([]byte{'\n'}, syscall.UnixRights(fd), nil) // The daemon skips a blank line.
	return err
}

// exchange makes a call without a request_id, for a caller that has the connection to itself.
func (c *Conn) exchange(ctx context.Context, line []byte) ([]byte, error) {
	defer c.hangUpOn(ctx)()
	p := c.newPending(0)
	if err := c.send(ctx, line, p); err != nil {
		return nil, err
	}
	return p.wait(ctx)
}

func appendRequest(buf []byte, env messages.Envelope) ([]byte, error) {
	start := len(buf)
	buf = messages.AppendRequest(buf, env)
	line := buf[start:]
	if len(line)-1 > messages.MaxLine {
		return nil, messages.TooLarge.Errorf("the request is %d bytes long; the limit is %d",
			len(line)-1, messages.MaxLine)
	}
	// encoding/json writes this escape only in place of a byte that is not UTF-8.
	lossy := []byte(`\ufffd`)
	if bytes.Contains(line, lossy) && bytes.Contains(bytes.ReplaceAll(line, []byte(`\\`), nil), lossy) {
		return nil, messages.InvalidParams.Errorf(
			"a string in the request is not UTF-8; send other bytes with format base64")
	}
	return buf, nil
}

// send fails only if nothing was written. After that, each Pending reports its own result.
func (c *Conn) send(ctx context.Context, lines []byte, requests ...*Pending) error {
	if err := ctx.Err(); err != nil || len(requests) == 0 {
		return err
	}
	raw, err := c.socket.SyscallConn()
	c.mu.Lock()
	if err != nil || c.failure != nil {
		c.mu.Unlock()
		return errUnsent
	}
	for _, p := range requests {
		c.pending[p.id] = p
	}
	c.mu.Unlock()

	written, reading := 0, false
	_ = raw.Write(func(fd uintptr) bool { // written shows whether the write succeeded
		for written < len(lines) {
			n, err := syscall.SendmsgN(int(fd), lines[written:], nil, nil, syscall.MSG_NOSIGNAL)
			if err != nil {
				full := errors.Is(err, syscall.EAGAIN)
				// The daemon stops reading from a client that does not take its replies.
				if full && !reading {
					reading = true
					go c.readUntil(requests[len(requests)-1].done)
				}
				return !full
			}
			written += n
		}
		return true
	})
	if written < len(lines) {
		c.hangUp()
	}
	if written > 0 {
		return nil
	}
	// A daemon that turns a connection away says why before it hangs up.
	if _, err := requests[0].wait(ctx); !errors.Is(err, ErrLost) {
		return cmp.Or(err, errUnsent)
	}
	return errUnsent
}

// readUntil takes turns at reading until ready can be received from or the connection has failed.
func (c *Conn) readUntil(ready <-chan struct{}) {
	for {
		select {
		case <-ready:
			return
		case <-c.failed:
			return
		case reader := <-c.reader:
			select {
			case <-ready: // the previous reader delivered what this caller waits for
				c.reader <- reader
				return
			default:
			}
			if line, err := reader.ReadBytes('\n'); err != nil {
				c.fail(ErrLost)
			} else if err := c.deliver(bytes.TrimSpace(line)); err != nil {
				c.fail(err)
			}
			c.reader <- reader
		}
	}
}

// deliver hands a line to whoever waits for it.
func (c *Conn) deliver(line []byte) error {
	header, err := headerOf(line)
	if err != nil {
		return fmt.Errorf("%w: it sent a line that is no reply: %w", ErrLost, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if header.OK == nil {
		c.events.push(line)
		return nil
	}
	var failure error
	if !*header.OK {
		coded := cmp.Or(header.Error, messages.Internal.Errorf("the daemon gave no reason"))
		coded.Partial = header.Partial
		failure = coded
	}
	id, _ := strconv.ParseUint(string(header.RequestID), 10, 64)
	p := c.pending[id]
	if p == nil {
		return failure // a failure that matches no request is about the connection itself
	}
	delete(c.pending, id)
	p.line, p.err = line, failure
	close(p.done)
	return nil
}

// headerOf returns a line's header. It recognizes how the daemon begins a success, so that a long reply is not parsed
// twice.
func headerOf(line []byte) (header messages.Header, err error) {
	if rest, ok := bytes.CutPrefix(line, []byte(`{"ok":true`)); ok {
		if id, ok := bytes.CutPrefix(rest, []byte(`,"request_id":`)); ok {
			return messages.Header{OK: new(true), RequestID: id[:max(0, bytes.IndexAny(id, ",}"))]}, nil
		}
		if !bytes.Contains(rest, []byte(`"request_id"`)) {
			return messages.Header{OK: new(true)}, nil
		}
	}
	err = json.Unmarshal(line, &header)
	return header, err
}

func (c *Conn) hangUpOn(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, c.hangUp)
}

// hangUp tells the daemon that we are gone. Unlike Close, it leaves the replies that have arrived readable.
func (c *Conn) hangUp() {
	if raw, err := c.socket.SyscallConn(); err == nil {
		// It fails only on a socket that is closed already.
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
}

func (c *Conn) fail(err error) {
	// A child that this program is starting has a copy of the socket until its exec. Closing ours alone would leave
	// the daemon to spend output on a read that nobody awaits.
	_, _ = c.socket.CloseWrite(), c.socket.CloseRead() // They fail only if it is closed already.
	c.socket.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil {
		return
	}
	c.failure = err
	for _, p := range c.pending {
		p.err = err
		close(p.done)
	}
	clear(c.pending)
	close(c.failed)
}

// Close ends the connection, which cancels its reads and waits. Calls in flight fail with ErrLost.
func (c *Conn) Close() error {
	c.fail(ErrLost)
	return nil
}
