// Package store is the history on disk: one SQLite file that has a row for each run, and the output in compressed
// chunks. Several daemons may share the file. Every method may block on the disk, and is safe in any goroutine.
//
// All the output of one child is a tape, and a run's output is a part of one. So what a command prints is stored
// once, though it is read both as the command's output and as its terminal's.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	fileName = "history.db"
	// damagedPrefix and a time are the name of a file that has been set aside.
	damagedPrefix = fileName + ".damaged-"
)

// Store opens its file when it is first used, and again whenever that has failed or the file has been moved.
type Store struct {
	config messages.HistoryConfig
	daemon string // the identity of this daemon's keeper

	// There is one connection, and each use of it is short. A second one, reading, would let the journal grow.
	mu   sync.Mutex
	conn *conn // nil unless the file is open

	failure, setAside atomic.Pointer[string]
	spare             atomic.Pointer[buffers]
}

// New returns the store of a daemon, which has the identity that proc.Identity gives.
func New(config messages.HistoryConfig, daemon string) *Store {
	return &Store{config: config, daemon: daemon}
}

// Problem describes the last failure and any file that was set aside, or is "". It does not block.
func (s *Store) Problem() string {
	var parts []string
	for _, part := range []*string{s.failure.Load(), s.setAside.Load()} {
		if part != nil {
			parts = append(parts, *part)
		}
	}
	return strings.Join(parts, "; ")
}

// Report makes a failure the one that Problem describes. It does not block.
func (s *Store) Report(err error) {
	s.failure.Store(new(fmt.Sprintf("%s: %v", time.Now().UTC().Format(time.RFC3339), err)))
}

func (s *Store) path() string { return filepath.Join(s.config.Path, fileName) }

// use runs f on the file. If the file proves damaged, it is set aside and f runs again on a new one.
func (s *Store) use(f func(*conn)) error {
	if s.config.Path == "" {
		return errors.New("the history has no folder: set history.path, XDG_STATE_HOME or HOME")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.try(f)
	if isDamage(err) {
		if err = s.moveAside(err); err == nil {
			err = s.try(f)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", s.path(), err)
	}
	return nil
}

func (s *Store) try(f func(*conn)) error {
	if s.conn != nil && !s.conn.isAt(s.path()) {
		s.disconnect()
	}
	if s.conn == nil || s.setAside.Load() != nil {
		s.findSetAside()
	}
	if s.conn == nil {
		err := s.locked(func() (err error) {
			s.conn, err = connect(s.path(), s.TransactionSize())
			return err
		})
		if err != nil {
			return err
		}
	}
	s.conn.err = nil
	// The version is checked each time, since a newer daemon may have migrated the file meanwhile.
	if s.conn.version() < len(migrations) && s.conn.err == nil {
		s.conn.err = s.locked(s.conn.migrate)
	}
	f(s.conn)
	return s.conn.err
}

// disconnect closes the file. SQLite leaves a file alone that has been moved, and the journal under its old name too.
func (s *Store) disconnect() {
	s.conn.db.Close()
	s.conn = nil
}

// locked runs f while no other daemon creates, migrates or moves the file.
func (s *Store) locked(f func() error) error {
	if err := os.MkdirAll(s.config.Path, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(s.config.Path)
	if err != nil {
		return err
	}
	defer folder.Close()
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX) // A file system that has no locks fails in SQLite.
	return f()
}

// moveAside renames a damaged file and its journal.
func (s *Store) moveAside(damage error) error {
	aside := filepath.Join(s.config.Path, damagedPrefix+time.Now().UTC().Format("20060102T150405.000000Z"))
	err := s.locked(func() error {
		if !s.conn.isAt(s.path()) {
			return nil // Another daemon has done it.
		}
		for _, suffix := range []string{"-shm", "-wal", ""} {
			if err := os.Rename(s.path()+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("it is damaged (%w), and cannot be set aside: %w", damage, err)
	}
	return nil
}

// findSetAside has Problem name the newest damaged file, whichever daemon or worker found it, until it is removed.
func (s *Store) findSetAside() {
	var notice *string
	names, _ := fs.Glob(os.DirFS(s.config.Path), damagedPrefix+"*Z") // The pattern is valid.
	if len(names) > 0 {
		notice = new("a damaged history has been set aside as " + filepath.Join(s.config.Path, names[len(names)-1]))
	}
	s.setAside.Store(notice)
}

// TransactionSize is about how many bytes one transaction may add or delete. The journal holds a few such.
func (s *Store) TransactionSize() int { return int(min(s.config.MaxSize/32, 1<<20)) }

// ChunkSize is the most that a chunk may hold. Limits are kept by deleting whole chunks.
func (s *Store) ChunkSize() int {
	return min(maxChunk, s.TransactionSize(), int(s.config.MaxRunSize/16))
}
