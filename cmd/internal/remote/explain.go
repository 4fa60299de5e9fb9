package remote

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// statusNotFound is how shells, env and container runtimes report a program that is missing.
const statusNotFound = 127

// explain says why a command that has ended gave no welcome, and adds what it wrote to stderr.
func explain(cmd *exec.Cmd, err error, noise, stderr string) error {
	var cause string
	switch program := cmd.Args[0]; {
	case errors.Is(err, context.DeadlineExceeded):
		cause = fmt.Sprintf("%s gave no answer in %v", program, loginTime)
	case cmd.ProcessState.ExitCode() == statusNotFound:
		// Docker says this on stdout.
		cause, stderr = "deskbrid is not installed there, or is not on its PATH", strings.TrimSpace(noise+stderr)
	case strings.Contains(stderr, `unknown command "proxy"`):
		return errors.New("the deskbrid there is too old to have 'deskbrid proxy'; upgrade it")
	case noise != "":
		cause = fmt.Sprintf("%.200q was printed before deskbrid answered; "+
			"the startup files of the shell there must print nothing unless it is interactive", noise)
	case cmd.ProcessState.Success():
		cause = program + " ended without an answer; it must pass its stdin on, as docker exec does only with -i"
	default:
		cause = fmt.Sprintf("%s failed (%v)", program, cmd.ProcessState)
	}
	if stderr != "" {
		cause += ":\n" + strings.ReplaceAll(stderr, "\r\n", "\n")
	}
	return errors.New(cause)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxQuoted):]
	return len(p), nil
}
