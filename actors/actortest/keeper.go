package actortest

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// NewHost returns a host whose keeper is the test's own process. Its children are real, and are killed when
// the test ends.
func NewHost(t testing.TB) *host.Host {
	t.Helper()
	if signal.Ignored(syscall.SIGHUP) {
		// Under nohup, children would ignore it too. A caught signal is back to its default after exec.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	k := &keeper{}
	h, err := host.New(k, proc.Family{Keeper: os.Getpid(), Instance: host.NewID("")}, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	k.host = h
	t.Cleanup(func() {
		k.killAll()
		h.Close()
	})
	return h
}

// keeper starts and reaps children. It keeps no copies of files, because no second worker will ask for them.
type keeper struct {
	host *host.Host

	mu       sync.Mutex
	closed   bool
	children []*os.Process
	reaping  sync.WaitGroup
}

func (k *keeper) Hold(h host.Holding, cmd *host.Command) (pid, pidfd int, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if cmd == nil {
		return 0, -1, nil
	}
	if k.closed {
		return 0, -1, os.ErrClosed
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, -1, err
	}
	defer null.Close()
	attr := &syscall.ProcAttr{
		Dir: cmd.Dir, Env: append(cmd.Env, "PATH="+os.Getenv("PATH")),
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: cmd.TTY, PidFD: &pidfd},
	}
	for _, fd := range cmd.Stdio {
		if fd < 0 {
			fd = int(null.Fd())
		}
		attr.Files = append(attr.Files, uintptr(fd))
	}
	if pid, err = syscall.ForkExec(cmd.Path, cmd.Argv, attr); err != nil {
		return 0, -1, err
	}
	child, _ := os.FindProcess(pid) // It never fails on Linux.
	k.children = append(k.children, child)
	k.reaping.Go(func() {
		if state, err := child.Wait(); err == nil {
			k.host.Reaped(h.Key, host.Exit{Status: state.Sys().(syscall.WaitStatus), At: time.Now()})
		}
	})
	return pid, pidfd, nil
}

func (*keeper) Release(string, ...string) {}
func (*keeper) Forget(string)             {}

func (*keeper) Probe(tty uint64, pgrp int) (proc.Foreground, error) {
	return proc.Probe(tty, pgrp), nil
}

func (k *keeper) killAll() {
	k.mu.Lock()
	k.closed = true
	for _, child := range k.children {
		_ = child.Kill() // It may have ended.
	}
	k.mu.Unlock()
	k.reaping.Wait()
}
