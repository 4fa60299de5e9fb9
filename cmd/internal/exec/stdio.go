package exec

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/messages"
)

// stdio is how this process's three descriptors are joined to the command's.
type stdio struct {
	merge bool
	tty   *messages.ExecTTY // nil if neither output is on a terminal
	// screen is stdout or stderr, whichever is on a terminal.
	screen int
	// input is what to read for the command. It is nil if the daemon takes none.
	input *os.File
	// background says that stdin is a terminal on which another job is in the foreground. The command must not get
	// that descriptor, because the kernel would let it take the other job's keys.
	background bool
}

// chooseStdio gives the command a terminal wherever this process has one. The keyboard is passed on only where nobody
// else is likely to read it: in the foreground, not in front of a pager, and not beside another exec that has it.
func chooseStdio(remote bool) stdio {
	out, errOut := statOf(os.Stdout), statOf(os.Stderr)
	s := stdio{merge: out.Dev == errOut.Dev && out.Ino == errOut.Ino, screen: unix.Stdout, input: os.Stdin}
	typed := term.IsTerminal(unix.Stdin)
	s.background = typed && inBackground(unix.Stdin)
	if !term.IsTerminal(s.screen) {
		s.screen = unix.Stderr
	}
	if !term.IsTerminal(s.screen) {
		return s
	}
	s.tty = &messages.ExecTTY{Window: s.size(), Stderr: s.screen == unix.Stderr}
	switch piped := out.Mode&unix.S_IFMT == unix.S_IFIFO; {
	case piped, inBackground(s.screen):
	case typed:
		s.tty.Keyboard = claimKeyboard(s.screen)
		s.tty.Stdin = s.tty.Keyboard
	case statOf(os.Stdin).Mode&unix.S_IFMT != unix.S_IFCHR && !remote && claimKeyboard(s.screen):
		// A pager or sudo reads keys though its stdin is a file or a pipe. With /dev/null, the caller wants no input.
		if keyboard, err := os.Open("/dev/tty"); err == nil {
			s.tty.Keyboard, s.input = true, keyboard
		}
	}
	return s
}

// claimKeyboard locks a terminal until this process ends, and reports false if another has. Of two that both set raw
// mode, as under make -j, the second would save that as the mode to restore.
func claimKeyboard(fd int) bool {
	return !errors.Is(unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}), unix.EAGAIN)
}

// setOutputProcessing turns on or off the terminal's own translation of output, such as of \n to \r\n.
func setOutputProcessing(fd int, on bool) {
	modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil { // The terminal has gone.
		return
	}
	modes.Oflag &^= unix.OPOST
	if on {
		modes.Oflag |= unix.OPOST
	}
	_ = unix.IoctlSetTermios(fd, unix.TCSETS, modes)
}

// awaitTyping returns once stdin has input and this process is in the foreground. A read in the background would
// suspend it, though the command may never want input. No signal tells a running job of fg, so it has to look.
func awaitTyping() {
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, -1)
		if err == nil && !inBackground(unix.Stdin) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func statOf(file *os.File) (stat unix.Stat_t) {
	_ = unix.Fstat(int(file.Fd()), &stat) // The runtime opens any of the three that is closed.
	return stat
}

// inBackground is false for a terminal that does not control this process, since that has no jobs for it.
func inBackground(fd int) bool {
	group, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
	return err == nil && int(group) != unix.Getpgrp()
}

func (s stdio) keyboard() bool { return s.tty != nil && s.tty.Keyboard }

func (s stdio) size() messages.Window {
	const maxSize = 1000
	if cols, rows, _ := term.GetSize(s.screen); rows > 0 && cols > 0 {
		return messages.Window{Rows: min(rows, maxSize), Cols: min(cols, maxSize)}
	}
	return messages.Window{Rows: 24, Cols: 80}
}
