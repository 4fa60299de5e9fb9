package soak

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// trackedConn is a connection that checks that each request gets exactly one reply, unless an outage ends the
// connection. It does not use client.Conn, which would ignore a surplus reply.
type trackedConn struct {
	u             *user
	socket        *net.UnixConn
	lines         *bufio.Reader
	outagesBefore int64 // the outages that were over before it was opened
	lastID        int
	pending       map[string]*call // by request_id
	writing       sync.WaitGroup
	release       func() bool
	lost          bool
}

// call is a request, and its reply or error.
type call struct {
	request []byte
	line    []byte
	err     error
}

func (c *call) String() string { return string(c.request[:min(300, len(c.request)-1)]) }

func (u *user) dial() *trackedConn {
	outagesBefore := u.outages.over.Load()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: u.daemon.Socket})
	if err != nil {
		u.failf("a connection was refused: %v", err)
	}
	return &trackedConn{
		u: u, socket: conn, lines: bufio.NewReader(conn), outagesBefore: outagesBefore, pending: map[string]*call{},
		release: context.AfterFunc(u.ctx, func() { conn.Close() }),
	}
}

// write does not wait, since the daemon may stop reading until its replies are taken.
func (c *trackedConn) write(lines []byte) {
	c.writing.Wait()
	c.writing.Go(func() { _, _ = c.socket.Write(lines) }) // the reader learns of a lost connection
}

// send pipelines requests. Their replies are filled in by collect.
func (c *trackedConn) send(requests ...messages.Request) (calls []*call) {
	var lines []byte
	origin := messages.Origin{Workspace: c.u.workspace}
	for _, request := range requests {
		c.lastID++
		id := strconv.Itoa(c.lastID)
		line := messages.AppendRequest(nil, messages.Envelope{Request: request, ID: []byte(id), Origin: origin})
		sent := &call{request: line, err: client.ErrLost}
		c.pending[id], calls, lines = sent, append(calls, sent), append(lines, sent.request...)
	}
	c.write(lines)
	return calls
}

// next returns the next reply, or nil at the end of the connection.
func (c *trackedConn) next() ([]byte, messages.Header) {
	c.u.check(c.socket.SetReadDeadline(time.Now().Add(testdaemon.Patience)))
	for {
		var header messages.Header
		line, err := c.lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
			return nil, header
		case errors.Is(err, os.ErrDeadlineExceeded):
			pending := slices.Collect(maps.Values(c.pending))
			c.u.failf("no reply in %v; %d are owed, such as %v",
				testdaemon.Patience, len(pending), pending[:min(3, len(pending))])
		}
		c.u.check(err)
		if err := json.Unmarshal(line, &header); err != nil {
			c.u.failf("%v in the line %.300q", err, line)
		}
		if bytes.Contains(line, []byte(hiddenAnswer)) {
			c.u.failf("a hidden answer is in the line %.600s", line)
		}
		if header.OK != nil {
			c.u.count("replies", 1)
			return line, header
		}
		c.u.count("events", 1)
	}
}

// collect reads until each of the calls has its reply, or the connection is lost.
func (c *trackedConn) collect(calls ...*call) {
	for _, wanted := range calls {
		for wanted.line == nil && !c.lost {
			c.recordReply(c.next())
		}
	}
}

func (c *trackedConn) recordReply(line []byte, header messages.Header) {
	if line == nil {
		c.interrupt("the connection was closed")
		return
	}
	sent := c.pending[string(header.RequestID)]
	if sent == nil {
		c.u.failf("a reply that was not owed: %.300s", line)
		return
	}
	delete(c.pending, string(header.RequestID))
	sent.line, sent.err = line, nil
	if !*header.OK {
		sent.err = header.Error
		c.u.count("errors: "+string(header.Error.Code), 1)
		if c.u.causedByInjectedCrash(header.Error) {
			sent.err = client.ErrLost // as with a lost reply, it may have run
		}
	}
	if errors.Is(sent.err, messages.Unavailable) {
		c.interrupt(header.Error.Message)
	}
}

// interrupt gives up the connection, which only an outage may cause.
func (c *trackedConn) interrupt(what string) {
	if !c.u.outages.anySince(c.outagesBefore) {
		c.u.failf("%s, with no outage to explain it", what)
	}
	c.u.count("connections lost in an outage", 1)
	c.abandon()
}

// abandon closes the connection without waiting for replies.
func (c *trackedConn) abandon() {
	c.lost = true
	c.release()
	c.socket.Close()
	c.writing.Wait()
}

// finish shuts the sending side, and requires a reply to every pending request and then nothing more.
func (c *trackedConn) finish() {
	c.writing.Wait()
	_ = c.socket.CloseWrite() // it fails only on a connection that is lost
	for !c.lost {
		if line, header := c.next(); line != nil || len(c.pending) > 0 {
			c.recordReply(line, header)
		} else {
			c.abandon()
		}
	}
}
