package exec

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH,
}

// catchSignals leaves alone those that are ignored, as under nohup, since the command would have ignored them too.
func catchSignals() chan os.Signal {
	caught := make(chan os.Signal, len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A write then fails, and this process lives.
	return caught
}

// passSignals stops catching signals when the command exits, so that one can end exec while its output is not read.
func (s *session) passSignals(ctx context.Context, caught chan os.Signal, exited <-chan struct{}) {
	defer signal.Stop(caught)
	for {
		select {
		case next := <-caught:
			s.passSignal(ctx, next.(syscall.Signal))
		case <-exited:
			return
		}
	}
}

// passSignal ignores a failure, because the wait and the pulls that are pending report the same one.
func (s *session) passSignal(ctx context.Context, caught syscall.Signal) {
	request := s.state()
	request.Signal = messages.SignalOf(caught)
	switch caught {
	case syscall.SIGTSTP: // The kernel drops that for a process group with no shell in its session.
		request.Signal = messages.SignalOf(syscall.SIGSTOP)
		defer syscall.Kill(os.Getpid(), syscall.SIGSTOP) //nolint:errcheck // A process may always signal itself.
	case syscall.SIGWINCH:
		if s.keyboard() { // The resize sends it.
			request.Signal = ""
		}
	case syscall.SIGINT:
		s.interrupted.Store(true)
	}
	_, _ = client.Do(ctx, s, request)
}

// passInterruptUp ends a loop in the calling shell after Ctrl-C. A shell takes a command that merely exits with 130
// to have dealt with the key, and carries on.
func (s *session) passInterruptUp(diedOf messages.Signal) {
	if s.tty == nil || !s.interrupted.Load() || diedOf.Number() != syscall.SIGINT {
		return
	}
	signal.Reset(syscall.SIGINT)
	target := os.Getpid()
	if s.keyboard() { // In raw mode the key has reached nobody else in our job.
		target = 0
	}
	_ = syscall.Kill(target, syscall.SIGINT)
	time.Sleep(time.Second) // The signal arrives in another thread.
}
