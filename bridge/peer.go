package bridge

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	// Past either of these, a connection is not read until it catches up.
	maxInFlight = 4096
	maxBytes    = 16 << 20
	// Past maxBytes no more replies are made either, unless fewer than minUnsent bytes wait to be sent: queued
	// requests free their memory only by being answered.
	minUnsent = 1 << 20
	// maxEvents is how many events wait for a client that is not reading. Further ones are only counted.
	maxEvents = 1024
)

// peer is the part of a connection that any goroutine may use. It implements messages.Peer.
type peer struct {
	conn   *conn
	socket *net.UnixConn
	raw    syscall.RawConn
	cred   *syscall.Ucred
	ctx    context.Context
	cancel context.CancelCauseFunc

	requests, requestBytes, unsent atomic.Int64
	closeReason                    atomic.Pointer[messages.Error]
	room                           chan struct{} // tells the reader to look at the counts again
	closed                         atomic.Bool
	file                           atomic.Pointer[int] // the descriptor that the client has passed

	mu      sync.Mutex
	resumes []func()
	events  [][]byte
	dropped int
}

func (p *peer) Credentials() (pid, uid int) { return int(p.cred.Pid), int(p.cred.Uid) }

func (p *peer) Context() context.Context { return p.ctx }

func (p *peer) Gone() bool {
	gone := true
	_ = p.raw.Control(func(fd uintptr) { gone = pollReady(fd, unix.POLLHUP) }) // fails once it is closed
	return gone
}

func (p *peer) congested() bool {
	return p.unsent.Load() >= max(minUnsent, maxBytes-p.requestBytes.Load()) && !p.closed.Load()
}

func (p *peer) Congested(resume func()) bool {
	if !p.congested() {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	congested := p.congested() // checked again, because wakeWaiters may just have run
	if congested {
		p.resumes = append(p.resumes, resume)
	}
	return congested
}

// Reserve counts a reply that is being made as unsent, until release is called.
func (p *peer) Reserve(size int64) (release func()) {
	p.unsent.Add(size)
	return func() {
		p.unsent.Add(-size)
		p.conn.node.Tell(released{})
	}
}

func (p *peer) overloaded() bool {
	return p.requests.Load() >= maxInFlight || p.requestBytes.Load()+p.unsent.Load() >= maxBytes
}

// wakeWaiters wakes the reader and, unless the client is still congested, the calls that wait for it to catch up.
func (p *peer) wakeWaiters() {
	select {
	case p.room <- struct{}{}:
	default:
	}
	if p.congested() {
		return
	}
	p.mu.Lock()
	resumes := p.resumes
	p.resumes = nil
	p.mu.Unlock()
	for _, resume := range resumes {
		resume()
	}
}

func (p *peer) close() {
	p.closed.Store(true)
	p.socket.Close()
	unix.Close(p.TakeFile())
	p.wakeWaiters()
}

func (p *peer) Notify(event messages.Event) {
	p.mu.Lock()
	first := len(p.events) == 0
	if len(p.events) < maxEvents {
		p.events = append(p.events, p.conn.dialect.Event(event))
	} else {
		p.dropped++
	}
	p.mu.Unlock()
	if first {
		p.conn.node.Tell(notified{})
	}
}

func (p *peer) takeEvents() [][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	lines := p.events
	if p.dropped > 0 {
		gap := messages.Event{Event: messages.EventDropped, Time: messages.Timestamp(time.Now()), Count: p.dropped}
		lines = append(lines, p.conn.dialect.Event(gap))
	}
	p.events, p.dropped = nil, 0
	return lines
}

// send writes what the socket takes now, without waiting for room.
func (p *peer) send(data []byte) (n int, err error) {
	closed := p.raw.Control(func(fd uintptr) { n, err = unix.SendmsgN(int(fd), data, nil, nil, unix.MSG_NOSIGNAL) })
	return n, cmp.Or(closed, err)
}

// pollReady reports whether the socket is ready for events, or has hung up.
func pollReady(fd uintptr, events int16) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
	for {
		if _, err := unix.Poll(fds, 0); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents != 0
		}
	}
}
