package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// loginTime leaves a person time to type a password.
	loginTime = time.Minute
	// exitTime is how long the command has to end after TERM.
	exitTime = 2 * time.Second
	// maxQuoted bounds what an error repeats of the other end's words.
	maxQuoted = 2048
)

// link is one run of the command that leads to a host.
type link struct {
	ready   chan struct{} // closed once session or err is set
	session *yamux.Session
	err     error

	cancel context.CancelFunc
	gone   chan struct{} // closed once the command has been reaped
}

func newLink(host string, mayPrompt bool) *link {
	ctx, cancel := context.WithCancel(context.Background())
	l := &link{ready: make(chan struct{}), cancel: cancel, gone: make(chan struct{})}
	go func() {
		defer close(l.gone)
		// Pdeathsig is sent when the thread that started the command ends, so that thread must be kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := l.run(ctx, host, mayPrompt); err != nil {
			l.err = fmt.Errorf("%w %s: %w", ErrUnreachable, host, err)
			close(l.ready)
		}
	}()
	return l
}

// run returns when the command has ended. It fails only if no proxy answered.
func (l *link) run(ctx context.Context, host string, mayPrompt bool) error {
	defer l.cancel()
	words, err := commandFor(host)
	if err != nil {
		return err
	}
	var stderr tail
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = commandEnv(), &stderr, exitTime
	// In a session of its own, ssh has no terminal on which to prompt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !mayPrompt, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	conn, err := start(cmd)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { conn.Close() })

	noise, err := l.greet(conn)
	if err == nil {
		close(l.ready)
		<-l.session.CloseChan()
	}
	if errors.Is(err, io.EOF) {
		defer time.AfterFunc(loginTime, l.cancel).Stop() // its own exit status says more than a TERM's
	} else {
		l.cancel()
	}
	_ = cmd.Wait() // the status is in ProcessState
	if err != nil {
		return explain(cmd, err, noise, strings.TrimSpace(string(stderr)))
	}
	return nil
}

// greet makes the session. If it cannot, it returns whatever came in place of the welcome.
func (l *link) greet(conn stdio) (noise string, err error) {
	timer := time.AfterFunc(loginTime, l.cancel)
	_, _ = io.WriteString(conn, hello) // if the command has ended, the read shows that
	line, err := conn.ReadSlice('\n')
	switch {
	case !timer.Stop():
		return "", context.DeadlineExceeded
	case string(line) != welcome:
		return strings.TrimSuffix(string(line), welcome), cmp.Or(err, errors.ErrUnsupported)
	}
	l.session, err = yamux.Client(conn, muxConfig())
	return "", err
}

// down reports whether the link has failed or dropped.
func (l *link) down() bool {
	select {
	case <-l.ready:
		return l.err != nil || l.session.IsClosed()
	default:
		return false
	}
}

func (l *link) close() {
	l.cancel()
	<-l.gone
}

// start runs cmd, and returns a connection to its stdin and stdout.
func start(cmd *exec.Cmd) (conn stdio, err error) {
	input, err := cmd.StdinPipe()
	if err != nil {
		return conn, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return conn, err
	}
	return newStdio(output, input), cmd.Start()
}
