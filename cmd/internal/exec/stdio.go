package exec

import (
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/messages"
)

// stdio is how this process's three descriptors are joined to the command's.
type stdio struct {
	merge bool
	tty   *messages.ExecTTY // nil if neither output is on a terminal
	// screen is the descriptor of the output that is.
	screen int
	// input is what to read for the command, if the daemon takes input. It is nil if that must not be read.
	input *os.File
}

// examine gives the command a terminal wherever this process has one. The keyboard is relayed only where nobody else
// is likely to read it: in the foreground, and not in front of a pager.
func examine(remote bool) stdio {
	out, errOut := statOf(os.Stdout), statOf(os.Stderr)
	s := stdio{merge: out.Dev == errOut.Dev && out.Ino == errOut.Ino, screen: unix.Stdout, input: os.Stdin}
	typed := term.IsTerminal(unix.Stdin)
	if typed && inBackground(unix.Stdin) {
		s.input = nil
	}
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
		s.tty.Keyboard, s.tty.Stdin = true, true
	case statOf(os.Stdin).Mode&unix.S_IFMT != unix.S_IFCHR && !remote:
		// A pager or sudo reads keys though its stdin is a file or a pipe. With /dev/null, the caller wants no input.
		if keyboard, err := os.Open("/dev/tty"); err == nil {
			s.tty.Keyboard, s.input = true, keyboard
		}
	}
	return s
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
