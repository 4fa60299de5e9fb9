package bridge

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

// Socket is a listening socket and its name, which are this process's until Remove.
type Socket struct {
	FD   int
	path string
	file fs.FileInfo
	lock *os.File
}

// PrepareDir makes the folder of a user who has no XDG_RUNTIME_DIR, if the socket is to be there.
func PrepareDir(socket string) error {
	dir := filepath.Dir(socket)
	if dir != messages.FallbackDir() {
		return nil
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The folder is in /tmp, so another user may have made it first.
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	if !info.IsDir() || info.Mode().Perm() != 0o700 || owner != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of this user's with mode 0700; remove it, or give --socket", dir)
	}
	return nil
}

// Listen makes a socket that only this user can reach. It replaces a stale one, and no other file.
func Listen(path string) (*Socket, error) {
	s := &Socket{path: path}
	err := s.listen()
	if err == nil {
		return s, nil
	}
	if s.lock != nil {
		s.unlock()
	}
	return nil, fmt.Errorf("cannot listen on %s: %w", path, err)
}

var errInUse = errors.New("a daemon is running there already")

func (s *Socket) listen() (err error) {
	if limit := len(unix.RawSockaddrUnix{}.Path) - 1; len(s.path) > limit {
		return fmt.Errorf("a socket's path can be at most %d bytes long", limit)
	}
	if err := PrepareDir(s.path); err != nil {
		return err
	}
	if err := s.takeLock(); err != nil {
		return err
	}
	if err := s.removeStale(); err != nil {
		return err
	}
	if s.FD, err = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return err
	}
	// The file gets the socket's mode, so it is never open to others.
	if err = unix.Fchmod(s.FD, 0o600); err == nil {
		err = unix.Bind(s.FD, &unix.SockaddrUnix{Name: s.path})
	}
	if err == nil {
		err = unix.Listen(s.FD, maxConnections)
	}
	if err == nil {
		s.file, err = os.Lstat(s.path)
	}
	if err != nil {
		unix.Close(s.FD)
	}
	return err
}

func (s *Socket) takeLock() error {
	for {
		lock, err := os.OpenFile(s.path+".lock", os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
		if err != nil {
			return err
		}
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			lock.Close()
			if err == unix.EWOULDBLOCK {
				return errInUse
			}
			return err
		}
		// The previous holder removes the lock file, so the file that we locked may no longer be at that path.
		held, _ := lock.Stat()
		if named, err := os.Lstat(lock.Name()); err == nil && os.SameFile(held, named) {
			s.lock = lock
			return nil
		}
		lock.Close()
	}
}

// removeStale removes a socket file on which nothing listens.
func (s *Socket) removeStale() error {
	info, err := os.Lstat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return errors.New("a file is there that is no socket")
	}
	// The worker of a keeper that was just killed needs a moment to close the socket.
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("unix", s.path)
		switch {
		case err == nil:
			conn.Close()
		case errors.Is(err, unix.ECONNREFUSED):
			return os.Remove(s.path)
		case !errors.Is(err, unix.EAGAIN):
			return err
		}
	}
	return errInUse
}

// Remove takes the socket's name away, so that no more clients find it and another daemon can start.
func (s *Socket) Remove() {
	if s.lock != nil {
		removeIfSame(s.path, s.file)
		s.unlock()
	}
}

// removeIfSame removes path only if it is still our file. If someone has removed ours, the file there may belong to
// a newer daemon.
func removeIfSame(path string, ours fs.FileInfo) {
	if named, err := os.Lstat(path); err == nil && os.SameFile(ours, named) {
		os.Remove(path)
	}
}

func (s *Socket) unlock() {
	held, _ := s.lock.Stat()
	removeIfSame(s.lock.Name(), held)
	s.lock.Close()
	s.lock = nil
}
