package bridge

import (
	"errors"

	"golang.org/x/sys/unix"
)

// batchSize is how many bytes are gathered for one write. A socket that its client keeps empty accepts that many at
// once.
const batchSize = 32 << 10

// outbox is the lines that a client has yet to be sent. Writing them never blocks.
type outbox struct {
	peer          *peer
	chunks        []chunk
	size          int
	stalled       bool // the socket is full, until a writable message arrives
	sentSincePoll int  // roughly the bytes written since the socket was last seen to have room
}

type chunk struct {
	data    []byte
	commits []func() // run just before it is written
}

func (o *outbox) add(line []byte, commit func()) {
	o.size += len(line)
	if len(line) > batchSize {
		// All but the closing brace goes out before the commit, so a crash in mid-reply consumes nothing.
		body := len(line) - len("}\n")
		o.chunks, line = append(o.chunks, chunk{data: line[:body:body]}), line[body:]
	}
	if last := len(o.chunks) - 1; last >= 0 && len(o.chunks[last].data)+len(line) <= batchSize {
		o.chunks[last].data = append(o.chunks[last].data, line...)
	} else {
		o.chunks = append(o.chunks, chunk{data: line})
	}
	if last := &o.chunks[len(o.chunks)-1]; commit != nil {
		last.commits = append(last.commits, commit)
	}
}

// flush writes what the socket takes now, and reports whether the client is still there.
func (o *outbox) flush() bool {
	for len(o.chunks) > 0 && !o.stalled {
		head := &o.chunks[0]
		if head.commits != nil && !o.hasRoom() {
			o.stall()
			break
		}
		head.commit()
		switch n, err := o.peer.send(head.data); {
		case err == nil:
			o.consume(n)
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EAGAIN):
			o.stall()
		default:
			return false
		}
	}
	return true
}

// hasRoom reports whether the socket will take a whole chunk, so that no chunk is committed and then left waiting.
// A socket polls as writable only while it is three quarters empty, which is room for several chunks.
func (o *outbox) hasRoom() bool {
	if o.sentSincePoll > batchSize {
		_ = o.peer.raw.Control(func(fd uintptr) { // if it is closed, so is the connection
			if pollReady(fd, unix.POLLOUT) {
				o.sentSincePoll = 0
			}
		})
	}
	return o.sentSincePoll <= batchSize
}

func (o *outbox) stall() {
	o.stalled = true
	go o.peer.awaitRoom()
}

func (c *chunk) commit() {
	for _, commit := range c.commits {
		commit()
	}
	c.commits = nil
}

func (o *outbox) consume(n int) {
	const overhead = 1 << 10 // what the kernel charges for a write, however short
	o.size, o.sentSincePoll = o.size-n, o.sentSincePoll+n+overhead
	o.peer.unsent.Add(int64(-n))
	o.chunks[0].data = o.chunks[0].data[n:]
	if len(o.chunks[0].data) == 0 {
		o.chunks[0], o.chunks = chunk{}, o.chunks[1:]
	}
}

func (o *outbox) discard() {
	o.peer.unsent.Add(int64(-o.size))
	o.chunks, o.size = nil, 0
}

func (p *peer) awaitRoom() {
	if p.raw.Write(func(fd uintptr) bool { return pollReady(fd, unix.POLLOUT) }) == nil {
		p.conn.node.Tell(writable{})
	}
}
