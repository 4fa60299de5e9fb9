package host

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	ptyChunk  = 2 * pageSize // the line discipline gives about a page at a time
	pipeChunk = 64 << 10
)

// Stream is the ring buffer of one output.
//
// It is a sparse file in memory that only grows: a byte's offset in the file is its offset in the stream, and old
// pages are freed by punching holes. Bytes enter by splice, so each is always in the kernel's queue or in the file,
// never only in the worker. The file's size therefore records how much has been stored.
//
// Where holes cannot be punched, two such files take turns. Once nothing in the spare is needed, it is emptied and
// gets the output from there on. The longer file is thus the newer, and the two sizes are all that a new worker needs.
type Stream struct {
	swapping sync.RWMutex // lets the history read while the two files change places
	fd       int          // -1 if it ended empty
	spare    int          // -1 if there is none
	split    int64        // the bytes before this offset are in the spare
	index    int          // in Handle.Streams
	capacity int64
	source   *pollFD // nil once it has ended
	stage    int     // splice needs a pipe at one end, so a PTY goes through this one; else -1
	handle   *Handle

	cursor     atomic.Int64
	end        atomic.Int64
	lastOutput atomic.Int64 // when it last grew, in Unix nanoseconds
	freedUpTo  int64
	pacedFrom  *int64 // see Pace

	staged   int  // bytes in the staging pipe, which stay there only for want of memory
	starved  bool // the last Fill found no memory, so the next is timed
	retrying atomic.Bool
}

// word is where the ledger has the cursor.
func (s *Stream) word() Word { return wordCursor0 + Word(s.index) }

func (s *Stream) load() {
	if s.fd < 0 {
		return
	}
	s.cursor.Store(s.handle.Ledger.Word(s.word()))
	if s.stage >= 0 {
		s.handle.warn(s.loadStat())
		// A killed worker may have left bytes in the staging pipe.
		if s.staged, _ = unix.IoctlGetInt(s.stage, unix.TIOCINQ); s.staged > 0 {
			_, err := s.fill()
			s.handle.warn(err)
		}
	}
	s.handle.warn(s.loadStat())
}

func (s *Stream) loadStat() error {
	var stat unix.Stat_t
	if err := unix.Fstat(s.fd, &stat); err != nil {
		return os.NewSyscallError("fstat", err)
	}
	if s.spare >= 0 {
		var older unix.Stat_t
		if err := unix.Fstat(s.spare, &older); err != nil {
			return os.NewSyscallError("fstat", err)
		}
		if older.Size > stat.Size {
			s.fd, s.spare, stat, older = s.spare, s.fd, older, stat
		}
		s.split = older.Size
	}
	s.end.Store(stat.Size)
	s.lastOutput.Store(stat.Mtim.Nano())
	return nil
}

// End returns the offset after the newest byte. It is safe in any goroutine, as are Start, Cursor and LastOutput.
func (s *Stream) End() int64 { return s.end.Load() }

// Start returns the offset of the oldest byte that is kept.
func (s *Stream) Start() int64 { return max(0, s.End()-s.capacity) }

// Capacity returns how many bytes are kept.
func (s *Stream) Capacity() int64 { return s.capacity }

// Cursor returns the shared cursor: the offset at which a read starts if it names no offset.
func (s *Stream) Cursor() int64 { return s.cursor.Load() }

// Advance moves the shared cursor. A new worker sees the move only after commit, which any goroutine may call, so a
// reply that is lost with this worker has consumed nothing.
func (s *Stream) Advance(offset int64) (commit func()) {
	s.cursor.Store(offset)
	return func() { s.handle.Ledger.Raise(s.word(), offset) }
}

// LastOutput returns when the stream last grew, or else when it was made.
func (s *Stream) LastOutput() time.Time { return time.Unix(0, s.lastOutput.Load()) }

// Open reports whether more may come.
func (s *Stream) Open() bool { return s.source != nil }

// ReadAt reads bytes that Trim has not freed. It is safe in any goroutine, until Discard.
func (s *Stream) ReadAt(p []byte, offset int64) (int, error) {
	s.swapping.RLock()
	defer s.swapping.RUnlock()
	if s.fd < 0 {
		return 0, io.EOF
	}
	older := min(max(s.split-offset, 0), int64(len(p)))
	if older == 0 {
		return readAt(s.fd, p, offset)
	}
	n, err := readAt(s.spare, p[:older], offset)
	if err != nil {
		return n, err
	}
	n, err = readAt(s.fd, p[older:], s.split)
	return int(older) + n, err
}

func readAt(fd int, p []byte, offset int64) (int, error) {
	n, err := unix.Pread(fd, p, offset)
	if err != nil {
		return 0, os.NewSyscallError("pread", err)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Fill takes in one chunk of what the child has printed, and returns its size: 0 if there is nothing now.
func (s *Stream) Fill() int {
	if s.source == nil {
		return 0
	}
	n, err := s.fill()
	if n > 0 {
		s.lastOutput.Store(time.Now().UnixNano())
	}
	if n > 0 && s.index == 1 {
		s.handle.Both.noteStderr()
	}
	wasStarved := s.starved
	// A store that took only part of what was staged has run out of memory too.
	s.starved = s.staged > 0 && n > 0 || errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.ENOSPC)
	switch {
	case s.starved:
		if !wasStarved {
			s.handle.host.log.Error().Str("key", s.handle.Key).Msg("out of memory for output; the child waits")
		}
		s.retryLater()
	case n == 0 && !errors.Is(err, unix.EAGAIN):
		// Every writer has closed, or the file has reached ulimit -f. Either way readers get eof.
		s.handle.warn(err)
		s.Close()
	}
	return n
}

func (s *Stream) retryLater() {
	const retryDelay = 100 * time.Millisecond
	if !s.retrying.Swap(true) {
		time.AfterFunc(retryDelay, func() {
			s.retrying.Store(false)
			s.handle.Wake()
		})
	}
}

func (s *Stream) fill() (int, error) {
	if s.stage < 0 {
		return s.appendFrom(s.source.fd, pipeChunk)
	}
	if s.staged == 0 {
		n, err := splice(s.source.fd, s.stage, nil, ptyChunk)
		if n == 0 {
			return 0, err
		}
		s.staged = n
	}
	n, err := s.appendFrom(s.stage, s.staged)
	s.staged -= n
	return n, err
}

func (s *Stream) appendFrom(pipe, limit int) (int, error) {
	end := s.End()
	n, err := store(pipe, s.fd, &end, limit)
	s.end.Store(end)
	return n, err
}

func splice(from, to int, offset *int64, limit int) (int, error) {
	for {
		n, err := unix.Splice(from, nil, to, offset, limit, unix.SPLICE_F_NONBLOCK)
		if !errors.Is(err, unix.EINTR) {
			return int(max(n, 0)), err
		}
	}
}

// Tests replace these, to stand in for a kernel that is out of memory or has other pages.
var store, punch = splice, punchHole

// Trim frees the bytes that have left the ring, except those from keep on.
func (s *Stream) Trim(keep int64) {
	upTo := min(s.Start(), keep, *cmp.Or(s.pacedFrom, &keep)) &^ (pageSize - 1)
	// Pages are freed in batches, since a system call for each page would cost more than the page.
	if upTo-s.freedUpTo < min(max(s.capacity/2, 4*pageSize), 256<<10) {
		return
	}
	switch {
	case s.spare < 0:
		// The hole starts at 0 each time. The kernel frees only pages that lie wholly inside it, so holes that
		// merely met would leave one page in place at each joint, where pages are larger than pageSize.
		s.handle.warn(punch(s.fd, 0, upTo))
		s.freedUpTo = upTo
	case upTo >= s.split:
		s.swapping.Lock()
		defer s.swapping.Unlock()
		if err := unix.Ftruncate(s.spare, 0); err != nil {
			s.handle.warn(os.NewSyscallError("ftruncate", err))
			return
		}
		s.fd, s.spare, s.split, s.freedUpTo = s.spare, s.fd, s.End(), upTo
	}
}

// Close ends the stream, and for a PTY the terminal. What is kept stays readable.
func (s *Stream) Close() {
	if s.source == nil {
		return
	}
	source := s.source
	s.source = nil
	source.remove()
	// An empty stream releases its file, because every spawn copies and closes each descriptor that the keeper
	// holds.
	if s.End() == 0 {
		s.fd = -1
		s.handle.release(fileStream[s.index], fileSpare[s.index])
	}
	if s.stage < 0 {
		s.handle.release(source.name)
		return
	}
	s.handle.PTY.detach()
	if s.handle.input == source {
		s.handle.input = nil
	}
	s.handle.release(fileMaster, fileSlave, fileStage, fileSink[0])
}

// PaceWindow is how far a child's output may get ahead of the reader that paces it.
const PaceWindow = 256 << 10

// Pace has the stream keep every byte from an offset on, and make the child wait when there are too many.
// It reports false if earlier bytes were given up already.
func (s *Stream) Pace(offset int64) bool {
	if s.pacedFrom != nil && offset < *s.pacedFrom {
		return false
	}
	s.pacedFrom = &offset
	return true
}

// Unpace undoes Pace.
func (s *Stream) Unpace() { s.pacedFrom = nil }

// Full reports whether the child has to wait for the reader that paces it.
func (s *Stream) Full() bool { return s.pacedFrom != nil && s.End()-*s.pacedFrom >= PaceWindow }

// Break closes the stream in the keeper too, so that the child's next write fails.
func (s *Stream) Break() {
	s.Close()
	s.handle.flushReleased()
}
