package host

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// Size is a terminal's size in cells.
type Size struct {
	Rows int `json:"rows"`
	Cols int `json:"cols"`
}

// PTY reads and changes a terminal's state in the kernel. It is safe for concurrent use, and after the terminal has
// ended its methods fail or return zero.
type PTY struct {
	// Device is the slave's device number.
	Device uint64

	keeper Keeper
	mu     sync.Mutex
	master int

	noSpinUntil time.Time
}

func (p *PTY) detach() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.master = -1
}

// Resize sets the size, which sends SIGWINCH to the foreground group.
func (p *PTY) Resize(size Size) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return setSize(p.master, size)
}

// Termios returns the line discipline's settings.
func (p *PTY) Termios() unix.Termios {
	p.mu.Lock()
	defer p.mu.Unlock()
	settings, err := unix.IoctlGetTermios(p.master, unix.TCGETS)
	if err != nil {
		return unix.Termios{}
	}
	return *settings
}

// Foreground returns the foreground process group, or 0 if there is none.
func (p *PTY) Foreground() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	pgrp, _ := unix.IoctlGetUint32(p.master, unix.TIOCGPGRP)
	return int(pgrp)
}

// Interrupt does what the key for INT, QUIT or TSTP does, where the key itself
// could not pass a full input queue.
func (p *PTY) Interrupt(sig unix.Signal) error {
	p.DiscardInput() // The key does that too.
	p.mu.Lock()
	defer p.mu.Unlock()
	return os.NewSyscallError("TIOCSIG", unix.IoctlSetInt(p.master, unix.TIOCSIG, int(sig)))
}

// DiscardInput drops what has been typed and not yet read.
func (p *PTY) DiscardInput() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withSlave(func(slave int) { _ = unix.IoctlSetInt(slave, unix.TCFLSH, unix.TCIFLUSH) })
}

// Unread returns how many typed bytes are there for a program to read.
func (p *PTY) Unread() (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withSlave(func(slave int) {
		if readable(slave) {
			n, _ = unix.IoctlGetInt(slave, unix.TIOCINQ)
			n = max(n, 1) // an end of file has no length
		}
	})
	return n
}

// HasOutput reports whether there is output that the stream has yet to take in.
func (p *PTY) HasOutput() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return readable(p.master)
}

// AwaitEcho spins for as long as the kernel takes to echo a key, and reports whether there is output.
// Sleeping and being woken would take longer: see docs/performance.md. Only the terminal's actor calls it.
func (p *PTY) AwaitEcho() bool {
	const limit = 60 * time.Microsecond
	began := time.Now()
	if began.Before(p.noSpinUntil) {
		return false
	}
	for ; time.Since(began) < limit; unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) {
		if p.HasOutput() {
			return true
		}
	}
	// If the loop took this long, no core is free, and each yield gives away a whole time slice.
	if time.Since(began) > time.Millisecond {
		p.noSpinUntil = began.Add(time.Second)
	}
	return false
}

// SetLocalModes replaces the flags that hold echo and line mode.
func (p *PTY) SetLocalModes(lflag uint32) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return configure(p.master, func(t *unix.Termios) { t.Lflag = lflag })
}

func (p *PTY) withSlave(f func(slave int)) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(p.master), unix.TIOCGPTPEER, flags)
	if errno == 0 {
		defer unix.Close(int(slave))
		f(int(slave))
	}
}

// Probe asks the keeper what a foreground group is doing. It blocks, so no actor calls it directly.
func (p *PTY) Probe(pgrp int) (proc.Foreground, error) { return p.keeper.Probe(p.Device, pgrp) }

// readable uses poll, which unlike an ioctl waits for bytes that are on their way to a line discipline.
func readable(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return err != nil || fds[0].Revents&unix.POLLIN != 0
}

func setSize(master int, size Size) error {
	window := &unix.Winsize{Row: uint16(size.Rows), Col: uint16(size.Cols)}
	return os.NewSyscallError("TIOCSWINSZ", unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, window))
}

// setUTF8 makes Backspace erase a character rather than a byte.
func setUTF8(master int) error {
	return configure(master, func(t *unix.Termios) { t.Iflag |= unix.IUTF8 })
}

func configure(master int, change func(*unix.Termios)) error {
	settings, err := unix.IoctlGetTermios(master, unix.TCGETS)
	if err == nil {
		change(settings)
		err = unix.IoctlSetTermios(master, unix.TCSETS, settings)
	}
	return os.NewSyscallError("TCSETS", err)
}
