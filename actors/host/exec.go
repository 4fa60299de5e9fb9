package host

import "github.com/deskbrid/deskbrid/messages"

// ExecOptions is the ability of a keeper that knows Command.OnlyEnv, Umask and TTYAt.
const ExecOptions Ability = "inherit"

// Exec is what the child of a process.exec inherits from its client, so that it behaves as if the client ran it.
type Exec struct {
	*messages.ProcessExec
	Stdin int // the client's own, or -1
}

// ttyStream returns which of the child's two streams is on its terminal, or nil if it has none.
func (e *Exec) ttyStream() *int {
	switch {
	case e.TTY == nil:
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
		cmd.Needs = append(cmd.Needs, ExecOptions)
	}
}

// CloseTerminal ends the stream that is on a terminal, if one is.
func (h *Handle) CloseTerminal() {
	if h.TTYStream != nil {
		h.Streams[*h.TTYStream].Close()
	}
}
