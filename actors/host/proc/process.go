// Package proc asks the kernel about processes, and ends trees of them without touching any other process.
//
// It needs Linux 5.3, for pidfds. What needs a later kernel says so, and says what happens without it.
//
// The package is part of the daemon. Its released names keep working, but programs should use the packages
// messages and bridge/client.
package proc

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var (
	// ErrNotFound means that no process has the pid, or that the one meant is gone.
	ErrNotFound = errors.New("no such process")
	// ErrForbidden means that the kernel, or Family.Guard, refuses the signal.
	ErrForbidden = errors.New("not permitted")
)

// A Process names one process for good: unlike a pid, it never comes to mean another.
// It is safe for concurrent use. Once closed, it behaves as a process that is gone.
type Process struct {
	pid   int
	pidfd *os.File
	ended atomic.Int64 // in ticks since boot; 0 if unknown
}

// Open returns a Process for the process that has pid now, which may be a zombie.
func Open(pid int) (*Process, error) {
	fd, err := openPidfd(pid)
	if err != nil {
		return nil, err
	}
	return Adopt(pid, fd), nil
}

func openPidfd(pid int) (int, error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return -1, ErrNotFound
	}
	switch fd, err := unix.PidfdOpen(pid, 0); err {
	case nil:
		return fd, nil
	case unix.ESRCH, unix.EINVAL, unix.ENOENT: // Kernels differ in what they say of a thread id.
		return -1, ErrNotFound
	default:
		return -1, fmt.Errorf("open process %d: %w", pid, err)
	}
}

// Adopt takes ownership of pidfd and makes it non-blocking. A pidfd of -1 stands for a process that is gone.
func Adopt(pid, pidfd int) *Process {
	_ = unix.SetNonblock(pidfd, true) // A bad descriptor shows in every later call.
	return &Process{pid: pid, pidfd: os.NewFile(uintptr(pidfd), "pidfd")}
}

// Pid returns the pid that the process has, or had.
func (p *Process) Pid() int { return p.pid }

// Close releases the pidfd and ends every Wait.
func (p *Process) Close() error {
	if p.pidfd == nil {
		return nil
	}
	return p.pidfd.Close()
}

// SetEnded records when a child was reaped. Its session id is free for reuse from then on, so Family.Tree needs
// the time to recognise an orphan that has no marker, only that session id.
func (p *Process) SetEnded(at time.Time) {
	p.ended.Store(ticksNow() - toTicks(time.Since(at)))
}

// control runs f on the pidfd, unless there is none any more.
func (p *Process) control(f func(fd int)) {
	if conn, err := p.pidfd.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { f(int(fd)) })
	}
}

// Control lends the pidfd to f, or fails with ErrNotFound if there is none any more.
func (p *Process) Control(f func(pidfd int) error) error {
	err := ErrNotFound
	p.control(func(fd int) { err = f(fd) })
	return err
}

// Signal sends sig. It does not protect the keeper or the worker, so use Family.Signal for a pid that a client
// chose.
func (p *Process) Signal(sig syscall.Signal) error { return Family{}.Signal(p, sig) }

// SignalGroup signals the process group that p founded, if p has not been reaped: until then, no other has that id.
func (p *Process) SignalGroup(sig syscall.Signal) error {
	if err := p.Signal(0); err != nil {
		return err
	}
	_ = unix.Kill(-p.pid, sig) // It fails only if they have all ended since.
	return nil
}

// Flags of pidfd_send_signal.
const (
	toProcess = 0
	toGroup   = 1 << 2 // PIDFD_SIGNAL_PROCESS_GROUP, Linux 6.9: the group that the process founded
)

func (p *Process) send(sig syscall.Signal, to int) error {
	return p.Control(func(fd int) error { return sendSignal(fd, sig, to) })
}

func sendSignal(pidfd int, sig syscall.Signal, to int) error {
	switch err := unix.PidfdSendSignal(pidfd, sig, nil, to); err {
	case unix.ESRCH:
		return ErrNotFound
	case unix.EPERM:
		return ErrForbidden
	default:
		return err
	}
}

// holdsPid reports whether the process is still unreaped. If so, whatever was read
// from /proc under its pid before this call was about it.
func (p *Process) holdsPid() bool { return !errors.Is(p.send(0, toProcess), ErrNotFound) }

// Alive reports whether some thread of the process lives.
func (p *Process) Alive() (alive bool) {
	p.control(func(fd int) { alive = !hasExited(fd) })
	return alive
}

func hasExited(pidfd int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if err != unix.EINTR {
			return n > 0
		}
	}
}

// Wait parks the goroutine, holding no thread, until the process has exited or is closed. It reaps nothing.
func (p *Process) Wait() error {
	if p.pidfd == nil {
		return nil
	}
	conn, err := p.pidfd.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Read(func(fd uintptr) bool { return hasExited(int(fd)) })
}

// Status returns how a process that is not our child ended, if it has and the kernel tells.
// Before Linux 6.15 the kernel forgets when the parent reaps, so ask as soon as Wait returns.
func (p *Process) Status() (syscall.WaitStatus, bool) {
	r := newReader()
	defer r.release()
	if st, err := r.stat(p.pid); err == nil && st.dead() && !sparseProc {
		// A caller that may not inspect the process is shown status 0, which would pass for success. Reading cwd
		// needs the same permission.
		_, err := os.Readlink(procPath(p.pid, "cwd"))
		if !errors.Is(err, os.ErrPermission) && p.holdsPid() {
			return st.status, true
		}
	}
	return p.reapedStatus()
}

func (p *Process) reapedStatus() (status syscall.WaitStatus, ok bool) {
	const (
		getInfo  = 0xC040FF0B // PIDFD_GET_INFO, for the first 64 bytes of struct pidfd_info
		infoExit = 1 << 3     // PIDFD_INFO_EXIT
	)
	info := struct {
		mask   uint64
		_      [52]byte
		status syscall.WaitStatus
	}{mask: infoExit}
	p.control(func(fd int) {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), getInfo, uintptr(unsafe.Pointer(&info)))
		ok = errno == 0 && info.mask&infoExit != 0
	})
	return info.status, ok
}

// Exists reports whether some thread of process pid lives. A zombie or a thread id does not count.
func Exists(pid int) bool {
	var exists bool
	_ = withDescriptors(func() error {
		fd, err := openPidfd(pid)
		if err == nil {
			exists = !hasExited(fd)
			unix.Close(fd)
		}
		return err
	})
	return exists
}
