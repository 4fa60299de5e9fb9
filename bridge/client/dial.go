package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/deskbrid/deskbrid/messages"
)

// Dialer is how a Client reaches its daemon.
type Dialer interface {
	// Dial opens one connection. An error means that nothing was sent.
	Dial(context.Context) (*net.UnixConn, error)
	Close() error
}

// socketDialer reaches the daemon at a path.
type socketDialer string

// Dial has nothing for a context to cancel, because connecting to a Unix socket never waits.
func (s socketDialer) Dial(context.Context) (*net.UnixConn, error) { return OpenSocket(string(s)) }

func (socketDialer) Close() error { return nil }

// Connect opens one connection. An empty socket means the default one.
//
// The server must run as this user or as root. Root may also reach another
// user's daemon, but only at a socket that it names, here or in
// DESKBRID_SOCKET: a default path could have been taken by anyone.
func Connect(ctx context.Context, socket string) (*Conn, error) { return New(socket).Connect(ctx) }

// OpenSocket is Connect for a caller that passes bytes on without reading them.
func OpenSocket(socket string) (*net.UnixConn, error) {
	path := cmp.Or(socket, messages.DefaultSocket())
	named := cmp.Or(socket, os.Getenv("DESKBRID_SOCKET")) != "" && filepath.Dir(path) != messages.FallbackDir()
	if limit := len(syscall.RawSockaddrUnix{}.Path); len(path) >= limit {
		return nil, fmt.Errorf("%w at %s: a socket's path must be under %d bytes", ErrNoDaemon, path, limit)
	}
	unix, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		return nil, fmt.Errorf("%w at %s: %w", ErrNoDaemon, path, err)
	}
	server, err := messages.PeerCredentials(unix)
	if err == nil && !trusted(int(server.Uid), os.Geteuid(), named) {
		err = fmt.Errorf("%w: uid %d listens at %s, so nothing was sent", ErrUntrusted, server.Uid, path)
	}
	if err != nil {
		unix.Close()
		return nil, err
	}
	return unix, nil
}

func trusted(server, self int, named bool) bool {
	return server == self || server == 0 || self == 0 && named
}
