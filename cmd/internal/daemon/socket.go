package daemon

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/bridge"
)

const (
	// rebindDelay lets `rm -r` finish with the folder before a new socket is put in it.
	rebindDelay = 500 * time.Millisecond
	// A folder that has just been made may yet be mounted over, as logind does, and inotify does not report that.
	// So a new socket is looked at this many more times.
	looksAfterRebind = 20
	// ringTimeout is how long a starting daemon waits for a running one to restore its socket.
	ringTimeout = time.Second
)

// socket is a listening socket that comes back when it is deleted.
type socket struct {
	path string
	log  zerolog.Logger
	// doorbell is an abstract socket, which nobody can delete. A daemon that is about to start on the same path
	// connects to it first, and so finds the path taken. It is nil if another program has the name.
	doorbell net.Listener
	removed  chan struct{}

	mu    sync.Mutex
	bound *bridge.Socket
	file  fs.FileInfo // nil while the socket is lost
}

func listen(path string, log zerolog.Logger) (*socket, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Any user can take an abstract name, so it only serves to wake a daemon. The lock file decides who listens.
	doorbell := fmt.Sprintf("@deskbrid-%d-%.12x", os.Geteuid(), sha256.Sum256([]byte(absolute)))
	if conn, err := net.Dial("unix", doorbell); err == nil {
		_ = conn.SetDeadline(time.Now().Add(ringTimeout)) // It fails only if the read will too.
		_, _ = io.CopyN(io.Discard, conn, 1)              // The other daemon hangs up when it is done.
		conn.Close()
	}
	s := &socket{path: path, log: log, removed: make(chan struct{})}
	if err := s.bind(); err != nil {
		return nil, err
	}
	s.doorbell, _ = net.Listen("unix", doorbell)
	return s, nil
}

func (s *socket) bind() error {
	bound, err := bridge.Listen(s.path)
	if err == nil {
		s.bound = bound
		s.file, _ = os.Lstat(s.path) // If it is gone already, the socket counts as lost.
	}
	return err
}

// keep restores the socket whenever it is lost, and gives rebound each new one. It returns after remove.
func (s *socket) keep(rebound func(fd int)) {
	changes, watch := watchFile(s.path)
	rings := s.rings()
	looks := 0
	for {
		var look <-chan time.Time
		if watched := watch(); looks > 0 || !watched {
			look = time.After(rebindDelay)
		}
		hangUp := func() error { return nil }
		select {
		case <-s.removed:
			return
		case <-changes:
			time.Sleep(rebindDelay)
		case <-look:
			looks--
		case conn := <-rings:
			hangUp = conn.Close
		}
		if lost, fd := s.restore(); lost {
			looks = looksAfterRebind
			if fd >= 0 {
				rebound(fd)
			}
		}
		_ = hangUp() // The caller may have left.
	}
}

// rings returns the connections that are made to the doorbell.
func (s *socket) rings() <-chan net.Conn {
	rings := make(chan net.Conn)
	if s.doorbell != nil {
		go func() {
			for !s.isRemoved() {
				if conn, err := s.doorbell.Accept(); err == nil {
					rings <- conn
				}
				time.Sleep(10 * time.Millisecond) // Anyone can ring, and must not be able to keep the keeper busy.
			}
		}()
	}
	return rings
}

// restore reports whether the path had stopped leading to the socket. It returns the new socket, or else -1.
func (s *socket) restore() (lost bool, fd int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if named, _ := os.Lstat(s.path); s.isRemoved() || os.SameFile(named, s.file) {
		return false, -1
	}
	first := s.file != nil
	s.file = nil
	s.bound.Remove()
	if err := s.bind(); err != nil {
		if first {
			s.log.Error().Err(err).Msg("the socket is gone, and cannot be made again yet")
		}
		return true, -1
	}
	s.log.Warn().Str("socket", s.path).Msg("the socket was gone; listening there again")
	return true, s.bound.FD
}

func (s *socket) isRemoved() bool {
	select {
	case <-s.removed:
		return true
	default:
		return false
	}
}

// remove takes the socket's name away for good.
func (s *socket) remove() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isRemoved() {
		return
	}
	close(s.removed)
	if s.doorbell != nil {
		s.doorbell.Close()
	}
	s.bound.Remove()
}

// watchFile reports when the file at path, or its folder, may have been deleted or moved. Watches belong to files
// and not to names, so watch must be called again for each new file. It reports whether it has succeeded.
func watchFile(path string) (changes <-chan struct{}, watch func() bool) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, func() bool { return false }
	}
	changed := make(chan struct{}, 1)
	go func() {
		events := os.NewFile(uintptr(fd), "inotify")
		for buffer := make([]byte, 1024); ; changed <- struct{}{} {
			if _, err := events.Read(buffer); err != nil {
				return
			}
		}
	}()
	return changed, func() bool {
		// The socket keeps its file alive, so a deletion shows only as a change of the link count.
		_, fileErr := unix.InotifyAddWatch(fd, path, unix.IN_ATTRIB|unix.IN_MOVE_SELF)
		_, dirErr := unix.InotifyAddWatch(fd, filepath.Dir(path), unix.IN_MOVE_SELF)
		return fileErr == nil && dirErr == nil
	}
}
