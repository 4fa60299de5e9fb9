package bridge

import (
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge/internal/wire"
)

// read is the connection's one goroutine. It decodes requests, and the actors that only route them run in it too.
func (c *conn) read() {
	p, lines := c.peer, wire.NewLines(io.MultiReader(c.peer.readFirst(), c.peer.socket))
	var batch received
	for {
		if len(batch) > 0 && (!lines.Ready() || p.overloaded()) {
			c.node.Tell(batch)
			batch = nil
		}
		if p.overloaded() && !c.pause() {
			return
		}
		line, err := lines.Next()
		x := &exchange{conn: c, size: int64(len(line))}
		switch {
		case err == wire.ErrTooLarge: //nolint:errorlint // it is never wrapped
			x.request = c.dialect.Refuse(wire.ErrTooLarge)
		case err != nil:
			c.node.Tell(muted{})
			c.awaitHangUp()
			return
		case len(line) == 0:
			continue
		default:
			x.request = c.dialect.Parse(line)
		}
		p.requests.Add(1)
		p.requestBytes.Add(x.size)
		batch = append(batch, x)
	}
}

// awaitHangUp waits until the client is gone, as opposed to having only shut its sending side. It also returns when
// the socket is closed, or its read deadline passes.
func (c *conn) awaitHangUp() {
	if c.peer.raw.Read(func(fd uintptr) bool { return pollReady(fd, unix.POLLHUP) }) == nil {
		c.node.Tell(hungUp{})
	}
}

// pause waits until the connection is no longer overloaded, and reports whether it is still open.
func (c *conn) pause() bool {
	p, watched := c.peer, make(chan struct{})
	// Keep watching for a hang-up: the requests in flight may be waits that end only when the client leaves.
	go func() {
		defer close(watched)
		c.awaitHangUp()
	}()
	for p.overloaded() && !p.closed.Load() {
		<-p.room
	}
	_ = p.socket.SetReadDeadline(time.Unix(1, 0)) // if it is closed, the watch has ended as well
	<-watched
	return p.socket.SetReadDeadline(time.Time{}) == nil
}
