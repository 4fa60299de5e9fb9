package e2e

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// try makes a call. Unlike the helpers below, it is safe in any goroutine.
func try[R any](d *daemon, request messages.RequestFor[R]) (*R, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return client.Do(ctx, d.client, request)
}

// must makes a call that has to succeed.
func must[R any](d *daemon, request messages.RequestFor[R]) *R {
	d.t.Helper()
	reply, err := try(d, request)
	if err != nil {
		d.t.Fatalf("%s: %v", messages.ActionOf(request).Name, err)
	}
	return reply
}

// mustFail makes a call that has to fail with this code.
func mustFail[R any](d *daemon, code messages.Code, request messages.RequestFor[R]) *messages.Error {
	d.t.Helper()
	reply, err := try(d, request)
	if !errors.Is(err, code) {
		d.t.Fatalf("%s: got %+v, %#v; want %s", messages.ActionOf(request).Name, reply, err, code)
	}
	return messages.AsError(err)
}

// connect opens a connection of the test's own, for pipelining or events.
func (d *daemon) connect() *client.Conn {
	d.t.Helper()
	conn, err := d.client.Connect(d.ctx())
	check(d.t, err)
	d.t.Cleanup(func() { conn.Close() })
	return conn
}

// inFlight is a request whose reply has not been taken. Closing conn abandons it.
type inFlight[R any] struct {
	d    *daemon
	conn *client.Conn
	sent *client.Pending
}

// begin sends a request on a new connection, and returns once the daemon has taken it in.
func begin[R any](d *daemon, request messages.RequestFor[R]) inFlight[R] {
	d.t.Helper()
	conn := d.connect()
	sent, err := conn.Send(d.ctx(), messages.Envelope{Request: request}, messages.Envelope{Request: &messages.Ping{}})
	check(d.t, err)
	_, err = sent[1].Wait(d.ctx())
	check(d.t, err)
	return inFlight[R]{d, conn, sent[0]}
}

func (f inFlight[R]) wait() (*R, error) { return client.Decode[R](f.sent.Wait(f.d.ctx())) }

func (f inFlight[R]) must() *R {
	f.d.t.Helper()
	reply, err := f.wait()
	check(f.d.t, err)
	return reply
}

// rawConn speaks lines, for what the client would never send.
type rawConn struct {
	*net.UnixConn
	d     *daemon
	lines *bufio.Reader
}

func (d *daemon) raw() *rawConn { return d.rawAt(d.socket) }

func (d *daemon) rawAt(socket string) *rawConn {
	d.t.Helper()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
	check(d.t, err)
	d.t.Cleanup(func() { conn.Close() })
	return &rawConn{conn, d, bufio.NewReader(conn)}
}

// Close hangs up at once, even if a child that another test is starting still has a copy of the socket.
func (c *rawConn) Close() error {
	return errors.Join(c.CloseWrite(), c.CloseRead(), c.UnixConn.Close())
}

// send writes each line and a newline.
func (c *rawConn) send(lines ...string) {
	c.d.t.Helper()
	check(c.d.t, c.SetWriteDeadline(time.Now().Add(patience)))
	_, err := io.WriteString(c, strings.Join(lines, "\n")+"\n")
	check(c.d.t, err)
}

// receive returns the next line, without its newline.
func (c *rawConn) receive() string {
	c.d.t.Helper()
	check(c.d.t, c.SetReadDeadline(time.Now().Add(patience)))
	line, err := c.lines.ReadString('\n')
	check(c.d.t, err)
	return strings.TrimSuffix(line, "\n")
}

func (c *rawConn) ask(line string) string {
	c.d.t.Helper()
	c.send(line)
	return c.receive()
}

// Shorthands for the parts of requests.

func launch(command string, args ...string) messages.Launch {
	return messages.Launch{Command: command, Environment: messages.Environment{Args: args}}
}

func process(pid int) messages.Process { return messages.Process{Pid: pid} }

func terminal(id string) messages.Terminal { return messages.Terminal{ID: id} }

func millis(n messages.Millis) *messages.Millis { return &n }

// createTerminal opens an 80x24 terminal and returns its id.
func (d *daemon) createTerminal(command string, args ...string) string {
	d.t.Helper()
	return must(d, &messages.TerminalCreate{Command: command, Environment: messages.Environment{Args: args}}).ID
}

// write sends data to a terminal, and then keys.
func (d *daemon) write(id, data string, keys ...string) {
	d.t.Helper()
	must(d, &messages.TerminalWrite{Terminal: terminal(id), Write: messages.Write{Data: data}, Keys: keys})
}

// screen returns a terminal's rows, joined by newlines, without the blank ones at the end.
func (d *daemon) screen(id string) string {
	d.t.Helper()
	return strings.TrimRight(strings.Join(must(d, &messages.TerminalScreen{Terminal: terminal(id)}).Lines, "\n"), "\n")
}

// awaitScreen waits until a terminal's screen matches, and returns the match.
func (d *daemon) awaitScreen(id string, pattern messages.Pattern) string {
	d.t.Helper()
	waited := must(d, &messages.TerminalWait{
		Terminal: terminal(id), Screen: pattern, Timeout: new(messages.MillisOf(patience / 2)),
	})
	if waited.Reason != messages.ReasonScreen {
		d.t.Fatalf("waiting for %q ended in %s; the screen is:\n%s", pattern, waited.Reason, d.screen(id))
	}
	return waited.Match
}
