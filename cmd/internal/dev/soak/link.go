package soak

import (
	"bufio"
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

// link is a connection and its ledger: each request gets exactly one reply, unless an outage
// ends the connection. It does without client.Conn, which would pass over a surplus reply.
type link struct {
	u       *user
	conn    *net.UnixConn
	lines   *bufio.Reader
	since   int64 // the outages that were over before it was opened
	lastID  int
	owed    map[string]*answer // by request_id
	writing sync.WaitGroup
	release func() bool
	lost    bool
}

// answer is the fate of a request.
type answer struct {
	request []byte
	line    []byte
	err     error
}

func (a *answer) String() string { return string(a.request[:min(300, len(a.request)-1)]) }

func (u *user) dial() *link {
	since := u.outages.over.Load()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: u.daemon.Socket})
	if err != nil {
		u.failf("a connection was refused: %v", err)
	}
	return &link{
		u: u, conn: conn, lines: bufio.NewReader(conn), since: since, owed: map[string]*answer{},
		release: context.AfterFunc(u.ctx, func() { conn.Close() }),
	}
}

// write does not wait, since the daemon may not read on until replies are taken.
func (l *link) write(lines []byte) {
	l.writing.Wait()
	l.writing.Go(func() { _, _ = l.conn.Write(lines) }) // the reader learns of a lost connection
}

// send pipelines requests. Their answers are filled in by collect.
func (l *link) send(requests ...messages.Request) (answers []*answer) {
	var lines []byte
	for _, request := range requests {
		l.lastID++
		id := strconv.Itoa(l.lastID)
		a := &answer{request: messages.AppendRequest(nil, messages.Envelope{Request: request, ID: []byte(id)}), err: client.ErrLost}
		l.owed[id], answers, lines = a, append(answers, a), append(lines, a.request...)
	}
	l.write(lines)
	return answers
}

// next returns the next reply, or nil at the end of the connection.
func (l *link) next() ([]byte, messages.Header) {
	l.u.check(l.conn.SetReadDeadline(time.Now().Add(testdaemon.Patience)))
	for {
		var header messages.Header
		line, err := l.lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
			return nil, header
		case errors.Is(err, os.ErrDeadlineExceeded):
			owed := slices.Collect(maps.Values(l.owed))
			l.u.failf("no reply in %v; %d are owed, such as %v", testdaemon.Patience, len(owed), owed[:min(3, len(owed))])
		}
		l.u.check(err)
		if err := json.Unmarshal(line, &header); err != nil {
			l.u.failf("%v in the line %.300q", err, line)
		}
		if header.OK != nil {
			l.u.count("replies", 1)
			return line, header
		}
		l.u.count("events", 1)
	}
}

// collect reads until each of the answers has come, or the connection is lost.
func (l *link) collect(answers ...*answer) {
	for _, wanted := range answers {
		for wanted.line == nil && !l.lost {
			l.settle(l.next())
		}
	}
}

func (l *link) settle(line []byte, header messages.Header) {
	if line == nil {
		l.interrupt("the connection was closed")
		return
	}
	a := l.owed[string(header.RequestID)]
	if a == nil {
		l.u.failf("a reply that was not owed: %.300s", line)
		return
	}
	delete(l.owed, string(header.RequestID))
	a.line, a.err = line, nil
	if !*header.OK {
		a.err = header.Error
		l.u.count("errors: "+string(header.Error.Code), 1)
		if l.u.ourDoing(header.Error) {
			a.err = client.ErrLost // as with a lost reply, it may have run
		}
	}
	if errors.Is(a.err, messages.Unavailable) {
		l.interrupt(header.Error.Message)
	}
}

// interrupt gives up the connection, which only an outage may cause.
func (l *link) interrupt(what string) {
	if !l.u.outages.since(l.since) {
		l.u.failf("%s, with no outage to explain it", what)
	}
	l.u.count("connections lost in an outage", 1)
	l.abandon()
}

// abandon vanishes without a word.
func (l *link) abandon() {
	l.lost = true
	l.release()
	l.conn.Close()
	l.writing.Wait()
}

// finish shuts the sending side, and requires all that is owed and then nothing more.
func (l *link) finish() {
	l.writing.Wait()
	_ = l.conn.CloseWrite() // it fails only on a connection that is lost
	for !l.lost {
		if line, header := l.next(); line != nil || len(l.owed) > 0 {
			l.settle(line, header)
		} else {
			l.abandon()
		}
	}
}
