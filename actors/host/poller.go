package host

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// poller waits for every PTY and pipe in one goroutine, which holds no thread.
// Each wait is one-shot, so a stream has at most one wake-up on its way.
type poller struct {
	fd   int
	file *os.File

	mu  sync.Mutex
	fds map[int32]*pollFD
}

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// NewFile hands a non-blocking descriptor to the runtime's own poller.
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	p := &poller{fd: fd, file: os.NewFile(uintptr(fd), "epoll"), fds: map[int32]*pollFD{}}
	raw, err := p.file.SyscallConn()
	if err != nil {
		return nil, err
	}
	events := make([]unix.EpollEvent, 128)
	go raw.Read(func(uintptr) bool { //nolint:errcheck // it ends only when the file is closed
		for p.dispatch(events) {
		}
		return false
	})
	return p, nil
}

// dispatch wakes the owners of ready descriptors, and reports whether there may be more.
func (p *poller) dispatch(events []unix.EpollEvent) bool {
	n, err := unix.EpollWait(p.fd, events, 0)
	if err != nil {
		return errors.Is(err, unix.EINTR)
	}
	for _, event := range events[:n] {
		p.mu.Lock()
		fd := p.fds[event.Fd]
		p.mu.Unlock()
		if fd != nil {
			fd.armed.Store(0)
			fd.wake()
		}
	}
	return n == len(events)
}

func (p *poller) close() { p.file.Close() }

// pollFD is a descriptor that an actor can wait for.
type pollFD struct {
	fd     int
	name   string
	wake   func()
	poller *poller
	added  bool
	armed  atomic.Uint32 // the events being waited for
}

// arm asks for one wake-up when the descriptor is ready for events, or already is.
func (p *pollFD) arm(events uint32) error {
	if p.armed.Swap(events) == events {
		return nil
	}
	op := unix.EPOLL_CTL_MOD
	if !p.added {
		op = unix.EPOLL_CTL_ADD
		p.poller.mu.Lock()
		p.poller.fds[int32(p.fd)] = p
		p.poller.mu.Unlock()
	}
	err := unix.EpollCtl(p.poller.fd, op, p.fd, &unix.EpollEvent{Events: events | unix.EPOLLONESHOT, Fd: int32(p.fd)})
	p.added = p.added || err == nil
	return os.NewSyscallError("epoll_ctl", err)
}

// remove stops polling the descriptor. Call it before closing the descriptor: epoll watches the open file, which
// the keeper's copy keeps alive.
func (p *pollFD) remove() {
	p.poller.mu.Lock()
	delete(p.poller.fds, int32(p.fd))
	p.poller.mu.Unlock()
	if p.added {
		_ = unix.EpollCtl(p.poller.fd, unix.EPOLL_CTL_DEL, p.fd, nil) // fails only if it is not there
	}
}
