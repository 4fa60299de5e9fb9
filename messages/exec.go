package messages

// ProcessExec is process.exec.
type ProcessExec struct {
	returns[Executed]
	Command string `json:"command" required:"true" doc:"the program, looked up in the child's PATH; no shell runs it unless shell is true"`
	Environment
	KillAfter Millis `json:"kill_after,omitempty" range:"1,9007199254740991" doc:"stop its tree after this long"`
	StopStyle

	OnlyEnv bool     `json:"only_env,omitempty" doc:"it gets none of the daemon's variables"`
	Umask   *int     `json:"umask,omitempty" range:"0,511" doc:"its umask; by default the daemon's"`
	Merge   bool     `json:"merge,omitempty" doc:"its stderr is its stdout, so the two keep their exact order"`
	TTY     *ExecTTY `json:"tty,omitempty" doc:"put one of its outputs on a terminal"`
}

// ExecTTY says what is on the terminal of a process.exec.
type ExecTTY struct {
	Window
	Stderr   bool `json:"stderr,omitempty" doc:"stderr is on it, in place of stdout"`
	Keyboard bool `json:"keyboard,omitempty" doc:"it is also its /dev/tty, and takes process.write"`
	Stdin    bool `json:"stdin,omitempty" doc:"with keyboard: it is also its stdin"`
}

// Window is the size of a terminal.
type Window struct {
	Rows int `json:"rows" required:"true" range:"1,1000" doc:"its height"`
	Cols int `json:"cols" required:"true" range:"1,1000" doc:"its width"`
}

func (r *ProcessExec) check(given) error {
	switch tty := r.TTY; {
	case tty != nil && tty.Stdin && !tty.Keyboard:
		return invalid("tty.stdin", "needs keyboard")
	case tty != nil && tty.Stderr && r.Merge:
		return invalid("tty.stderr", "cannot go with merge")
	}
	return r.checkWith(r.Command)
}

// Executed is the reply to process.exec.
type Executed struct {
	Started
	TakesInput bool `json:"takes_input" doc:"process.write reaches its stdin or its keyboard"`
}

// ProcessPull is process.pull.
type ProcessPull struct {
	returns[Pulled]
	Process
	Stream string `json:"stream,omitempty" enum:"stdout,stderr" default:"stdout" doc:"the stream to read"`
	Offset int64  `json:"offset,omitempty" doc:"how many bytes of it have been pulled; those are then given up"`
}

// Pulled is the reply to process.pull.
type Pulled struct {
	Data []byte `json:"data" doc:"the next bytes, in base64"`
	EOF  bool   `json:"eof" doc:"the process has ended, and this is the last of what it printed"`
}

// ProcessControl is process.control.
type ProcessControl struct {
	returns[Done]
	Process
	Signal      Signal  `json:"signal,omitempty" doc:"send this to it: to its whole process group if a terminal would"`
	Size        *Window `json:"size,omitempty" doc:"give its terminal this size"`
	CloseStdout bool    `json:"close_stdout,omitempty" doc:"nobody reads its stdout any more, so its next write there fails"`
	CloseStderr bool    `json:"close_stderr,omitempty" doc:"the same for its stderr"`
}
