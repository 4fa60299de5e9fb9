package bridge

import (
	"bytes"
	"io"

	"golang.org/x/sys/unix"
)

// readFirst reads a connection's first byte, and keeps the descriptor that may come with it. A failure is left for the
// next read to meet.
func (p *peer) readFirst() io.Reader {
	first, control := make([]byte, 1), make([]byte, unix.CmsgLen(4)) // The kernel closes any more than one.
	n, size, _, _, _ := p.socket.ReadMsgUnix(first, control)
	if received, _ := unix.ParseSocketControlMessage(control[:size]); len(received) > 0 {
		if fds, _ := unix.ParseUnixRights(&received[0]); len(fds) > 0 {
			p.file.Store(&fds[0])
		}
	}
	if p.closed.Load() {
		unix.Close(p.TakeFile())
	}
	return bytes.NewReader(first[:max(n, 0)])
}

// TakeFile returns the descriptor that the client has passed, which the caller must close, or else -1.
func (p *peer) TakeFile() int {
	if fd := p.file.Swap(nil); fd != nil {
		return *fd
	}
	return -1
}
