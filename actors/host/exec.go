package host

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

// Inherits is the ability of a keeper that knows Command.OnlyEnv, Umask and TTYAt.
const Inherits Ability = "inherit"

// Exec is what a child takes over from a client that stands in for it.
type Exec struct {
	*messages.ProcessExec
	Stdin int // the client's own, or -1
}

// ttyStream returns which of the child's two streams is on its terminal, or nil if it has none.
func (e *Exec) ttyStream() *int {
	switch {
	case e == nil || e.TTY == nil:
		return nil
	case e.TTY.Stderr:
		return new(1)
	}
	return new(0)
}

func (e *Exec) keyboard() bool { return e.TTY != nil && e.TTY.Keyboard }

// open makes the child's files. Its input is the keyboard, or else a pipe unless the client has passed its own stdin.
func (e *Exec) open(o *opener, size *Size) {
	tty := e.ttyStream()
	for i := range fileStream {
		if tty != nil && *tty == i {
			o.pty(*size)
		} else {
			o.pipe(filePipe[i], 0, o.childFiles, fileSink[i])
		}
		o.stream(i)
	}
	if e.Stdin < 0 && !e.keyboard() {
		o.pipe(fileStdin, 1, o.childFiles, fileStdin)
	}
}

// apply completes a command for the files that open has made.
func (e *Exec) apply(cmd *Command, o *opener, keepersUmask int) {
	if e.Stdin >= 0 {
		cmd.Stdio[0] = e.Stdin
	}
	if tty := e.ttyStream(); tty != nil {
		cmd.Stdio[1+*tty] = o.files[fileSlave]
		if e.TTY.Stdin {
			cmd.Stdio[0] = o.files[fileSlave]
		} else if e.TTY.Keyboard {
			cmd.TTYAt = 1 + *tty
		}
	}
	if e.Merge {
		cmd.Stdio[2] = cmd.Stdio[1]
	}
	// An older keeper only adds its own variables, which does less harm than refusing every command would.
	cmd.TTY, cmd.OnlyEnv, cmd.Umask = e.keyboard(), e.OnlyEnv, e.Umask
	if cmd.TTYAt != 0 || e.Umask != nil && *e.Umask != keepersUmask {
		cmd.Needs = append(cmd.Needs, Inherits)
	}
}

// ownUmask returns this process's. A file that another thread makes meanwhile is private.
func ownUmask() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
}

// ShellStatus returns what a shell's status is after this failure to start a program, or 0 if a shell has none for it.
func ShellStatus(err error) int {
	switch {
	case errors.Is(err, errNoProgram), errors.Is(err, unix.ENOENT):
		return 127
	case errors.Is(err, errNotExecutable), errors.Is(err, unix.ENOEXEC), errors.Is(err, unix.EACCES):
		return 126
	}
	return 0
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

// CloseTerminal ends the stream that is on a terminal, if one is.
func (h *Handle) CloseTerminal() {
	if h.TTYStream != nil {
		h.Streams[*h.TTYStream].Close()
	}
}
