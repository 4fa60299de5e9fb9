package bridge

import (
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A connection's system calls never wait, so they are made without telling the Go runtime: in a process
// that was idle, that wakes its monitor thread, which costs more than the call.

// Read reads the socket, and waits in the runtime's poller if it is empty.
func (p *peer) Read(buf []byte) (int, error) {
	var n uintptr
	var errno unix.Errno
	err := p.raw.Read(func(fd uintptr) bool {
		n, _, errno = unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}

// send writes what the socket takes now.
func (p *peer) send(data []byte) (int, error) {
	var n uintptr
	var errno unix.Errno
	err := p.raw.Control(func(fd uintptr) {
		n, _, errno = unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_NOSIGNAL, 0, 0)
	})
	if err == nil && errno != 0 {
		return 0, errno
	}
	return int(n), err
}

// polled reports whether the socket is ready for events, or has hung up.
func polled(fd uintptr, events int16) bool {
	poll, now := unix.PollFd{Fd: int32(fd), Events: events}, unix.Timespec{}
	for {
		_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
		if errno != unix.EINTR {
			return poll.Revents != 0
		}
	}
}
