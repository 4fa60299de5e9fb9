package messages

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// DefaultSocket returns where the daemon listens when no --socket is given.
func DefaultSocket() string {
	if path := os.Getenv("DESKBRID_SOCKET"); path != "" {
		return path
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		return filepath.Join(dir, "deskbrid.sock")
	}
	return filepath.Join(FallbackDir(), "deskbrid.sock")
}

// FallbackDir holds the socket of a user who has no XDG_RUNTIME_DIR.
func FallbackDir() string { return fmt.Sprintf("/tmp/deskbrid-%d", os.Geteuid()) }

// PeerCredentials asks the kernel who is at the other end of a Unix socket.
func PeerCredentials(conn syscall.Conn) (cred *syscall.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	ask := func(fd uintptr) {
		cred, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	}
	if closed := raw.Control(ask); closed != nil {
		return nil, closed
	}
	return cred, err
}
