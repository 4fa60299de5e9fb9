package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/messages"
)

// defaultPath is searched for a child that has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Program is a program to start, as a client described it.
type Program messages.Program

// Line returns the command line, as a shell would take it.
func (p *Program) Line() string { return messages.Program(*p).Line() }

// resolve finds the program as the child itself would: by its PATH, from its directory.
func (p *Program) resolve() (*Command, error) {
	p = p.atHomeIfAdrift().inShell()
	cmd := &Command{Argv: append([]string{p.Command}, p.Args...)}
	if p.Cwd != "" {
		if err := unix.Access(p.Cwd+"/.", unix.X_OK); err != nil {
			// The cause is not wrapped, or explain would take it for an error about the program.
			return nil, fmt.Errorf("bad cwd %.256q: %v", p.Cwd, err) //nolint:errorlint // see above
		}
		cmd.Dir = p.Cwd
		if dir, err := filepath.Abs(p.Cwd); err == nil {
			cmd.Env = append(cmd.Env, "PWD="+dir)
		}
	}
	for name, value := range p.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var err error
	cmd.Path, err = p.find()
	return cmd, err
}

// Dir returns the folder in which the program would start now.
func (p *Program) Dir() string {
	dir := p.atHomeIfAdrift().Cwd
	if filepath.IsAbs(dir) {
		return dir
	}
	own, _ := unix.Getwd() // It has just succeeded, unless the path is too long to name.
	return filepath.Join(own, dir)
}

// atHomeIfAdrift makes the home folder stand in for the daemon's own, once that has been deleted.
func (p *Program) atHomeIfAdrift() *Program {
	if filepath.IsAbs(p.Cwd) {
		return p
	}
	if _, err := unix.Getwd(); !errors.Is(err, unix.ENOENT) {
		return p
	}
	moved := *p
	moved.Cwd = filepath.Join(cmp.Or(os.Getenv("HOME"), "/"), p.Cwd)
	return &moved
}

// inShell turns a line for a shell into the program that runs it.
func (p *Program) inShell() *Program {
	if !p.Shell {
		return p
	}
	shell := *p
	shell.Command, shell.Args = "bash", []string{"-c", "--", p.Command}
	if _, err := shell.find(); err != nil {
		shell.Command = "/bin/sh"
	}
	return &shell
}

var (
	errNoProgram     = errors.New("no such program")
	errNotExecutable = errors.New("not executable")
)

func (p *Program) find() (string, error) {
	if strings.Contains(p.Command, "/") {
		return p.Command, p.executable(p.Command)
	}
	path, given := p.Env["PATH"]
	if !given {
		path = cmp.Or(os.Getenv("PATH"), defaultPath)
	}
	failure := fmt.Errorf("%w in PATH", errNoProgram)
	if strings.Contains(p.Command, " ") {
		failure = fmt.Errorf("%w; no shell is involved, so put its arguments in args", failure)
	}
	for dir := range strings.SplitSeq(path, ":") {
		candidate := cmp.Or(dir, ".") + "/" + p.Command
		switch err := p.executable(candidate); {
		case err == nil:
			return candidate, nil
		case !errors.Is(err, errNoProgram):
			failure = err
		}
	}
	return "", failure
}

func (p *Program) executable(path string) error {
	if !filepath.IsAbs(path) && p.Cwd != "" {
		path = p.Cwd + "/" + path
	}
	var stat unix.Stat_t
	switch {
	case unix.Stat(path, &stat) != nil:
		return errNoProgram
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		return fmt.Errorf("%w: it is a directory", errNotExecutable)
	case unix.Access(path, unix.X_OK) != nil:
		return fmt.Errorf("%w: permission denied", errNotExecutable)
	}
	return nil
}

// explain turns a failure to start p, which may be nil, into a reply that names the cause.
func (p *Program) explain(err error) error {
	if coded, ok := errors.AsType[*messages.Error](err); ok {
		return coded
	}
	cause := err.Error()
	switch {
	case err == unix.ENOENT: //nolint:errorlint // only execve's is bare
		cause = "no such program: the interpreter that it names is missing"
	case errors.Is(err, unix.ENOEXEC):
		cause = "not executable: it is neither a binary for this machine nor a script with a #! line"
	case errors.Is(err, unix.EMFILE):
		cause += "; end some children or raise the daemon's limit (ulimit -n)"
	case errors.Is(err, unix.EAGAIN):
		cause = "the limit on processes is reached; stop some, or raise it (ulimit -u, or a cgroup's pids.max)"
	case errors.Is(err, unix.ENOMEM):
		cause = "the machine or the daemon's cgroup is out of memory"
	case errors.Is(err, unix.ENOSPC):
		cause = "the kernel has no PTY left; kill a terminal or raise kernel.pty.max"
	}
	if p == nil {
		return spawnError{messages.SpawnFailed.Errorf("cannot start: %s", cause), err}
	}
	return spawnError{messages.SpawnFailed.Errorf("cannot start %.256q: %s", p.Command, cause), err}
}

// spawnError is a reply, and also the error behind it.
type spawnError struct {
	reply *messages.Error
	cause error
}

func (e spawnError) Error() string   { return e.reply.Error() }
func (e spawnError) Unwrap() []error { return []error{e.reply, e.cause} }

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
