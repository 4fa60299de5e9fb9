package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/bridge/client"
)

// ErrUnreachable means that no proxy answered on the other machine, so nothing was sent.
var ErrUnreachable = errors.New("cannot reach")

// Host is a client.Dialer for another machine. It keeps one link to it, and makes another when that has dropped.
type Host struct {
	name string

	mu     sync.Mutex
	link   *link
	closed bool
}

// New returns a Host that connects when it is first used.
func New(name string) *Host { return &Host{name: name} }

// Dial returns a socket that stands for one connection to the host's daemon.
func (h *Host) Dial(ctx context.Context) (*net.UnixConn, error) {
	stream, err := h.open(ctx, connect)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		stream.Close()
		return nil, err
	}
	go join(ours, stream)
	return theirs, nil
}

// StartDaemon has the proxy start a daemon if none answers. Dial does not, or a watcher would undo daemon.stop.
func (h *Host) StartDaemon(ctx context.Context) error {
	stream, err := h.open(ctx, startAndConnect)
	if err != nil {
		return err
	}
	return stream.Close()
}

// Close ends every connection, and returns once the command is gone.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	if h.link != nil {
		h.link.close()
	}
	return nil
}

// open returns a stream that the proxy has joined to its daemon.
func (h *Host) open(ctx context.Context, opcode byte) (*yamux.Stream, error) {
	for retried := false; ; retried = true {
		session, err := h.session(ctx)
		if err != nil {
			return nil, err
		}
		stream, err := h.ask(ctx, session, opcode)
		switch {
		case err == nil, errors.Is(err, client.ErrNoDaemon):
			return stream, err
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case retried:
			return nil, fmt.Errorf("%w %s: the connection dropped: %w", ErrUnreachable, h.name, err)
		}
		// The link had dropped unnoticed. No request has been sent on this stream, so trying again repeats nothing.
		session.Close()
	}
}

// session waits for the link. Callers share an attempt to make one, and it carries on if they give up.
func (h *Host) session(ctx context.Context) (*yamux.Session, error) {
	h.mu.Lock()
	if h.closed {
		h.mu.Unlock()
		return nil, net.ErrClosed
	}
	if h.link == nil {
		// A password can be asked for only now. Later the terminal may be showing attach or top.
		h.link = newLink(h.name, term.IsTerminal(syscall.Stderr))
	} else if h.link.down() {
		h.link.close()
		h.link = newLink(h.name, false)
	}
	l := h.link
	h.mu.Unlock()
	select {
	case <-l.ready:
		return l.session, l.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ask opens a stream, and waits for the proxy's answer to the opcode.
func (h *Host) ask(ctx context.Context, session *yamux.Session, opcode byte) (*yamux.Stream, error) {
	stream, err := session.OpenStream()
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) }) // it never fails
	var answer [1]byte
	if _, err = stream.Write([]byte{opcode}); err == nil {
		_, err = io.ReadFull(stream, answer[:])
	}
	if err == nil && answer[0] != connected {
		reason, _ := io.ReadAll(io.LimitReader(stream, maxQuoted))
		err = fmt.Errorf("%w on %s%s", client.ErrNoDaemon, h.name,
			strings.TrimPrefix(": "+string(reason), ": "+client.ErrNoDaemon.Error()))
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

func socketPair() (a, b *net.UnixConn, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	first, second := os.NewFile(uintptr(fds[0]), ""), os.NewFile(uintptr(fds[1]), "")
	defer first.Close()
	defer second.Close()
	one, err := net.FileConn(first)
	if err != nil {
		return nil, nil, err
	}
	other, err := net.FileConn(second)
	if err != nil {
		one.Close()
		return nil, nil, err
	}
	return one.(*net.UnixConn), other.(*net.UnixConn), nil
}
