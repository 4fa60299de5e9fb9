package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

// trial is the measuring of one row. As in a test, the first failure ends its goroutine.
//
// Reads block without a deadline, since that is cheapest. When ctx ends, every
// server and child is stopped, and that ends the reads.
type trial struct {
	Options
	ctx      context.Context
	abort    context.CancelCauseFunc
	watchdog *time.Timer
	dir      string
	cleanups []func() error
	profiled *daemon // the first daemon that was started
}

const roundLimit = 2 * time.Minute

func runTrial(ctx context.Context, o Options, f func(*trial)) error {
	dir, err := os.MkdirTemp("", "deskbrid-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	t := &trial{Options: o, dir: dir}
	t.ctx, t.abort = context.WithCancelCause(ctx)
	defer t.abort(nil)
	t.watchdog = time.AfterFunc(roundLimit, func() { t.abort(fmt.Errorf("a round took over %v", roundLimit)) })
	defer t.watchdog.Stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.scope(func() { f(t) })
	}()
	<-done
	return context.Cause(t.ctx)
}

// resetWatchdog gives the next round its full time.
func (t *trial) resetWatchdog() { t.watchdog.Reset(roundLimit) }

// scope runs f, and then stops what it started.
func (t *trial) scope(f func()) {
	outer := len(t.cleanups)
	defer func() {
		var err error
		for _, cleanUp := range slices.Backward(t.cleanups[outer:]) {
			err = errors.Join(err, cleanUp())
		}
		t.cleanups = t.cleanups[:outer]
		t.check(err)
	}()
	f()
}

// scoped returns a sampler that stops what it started, so that nothing is left for the next round.
func (t *trial) scoped(sample sampler) sampler {
	return func() (value float64) {
		t.scope(func() { value = sample() })
		return value
	}
}

func (t *trial) cleanUp(f func() error) { t.cleanups = append(t.cleanups, f) }

func (t *trial) check(err error) {
	if err != nil {
		t.abort(err)
		runtime.Goexit()
	}
}

func (t *trial) failf(format string, args ...any) { t.check(fmt.Errorf(format, args...)) }

// file returns the path of a new file that holds text.
func (t *trial) file(text string) string {
	f, err := os.CreateTemp(t.dir, "")
	t.check(err)
	_, err = f.WriteString(text)
	t.check(errors.Join(err, f.Close()))
	return f.Name()
}

// command prepares a child that outlives neither the trial nor the benchmark.
func (t *trial) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = t.dir, testdaemon.Environ(t.dir)
	// The child gets a session of its own, as deskbrid has, because the scheduler may share out time by session.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// start runs a child until the end of the scope.
func (t *trial) start(cmd *exec.Cmd) int {
	t.check(cmd.Start())
	t.cleanUp(func() error {
		// The signal is TERM, because after KILL tmux would leave its panes in utmp.
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = cmd.Wait()                          // its status only reflects that signal
		return nil
	})
	return cmd.Process.Pid
}

// readMetric reads one of the figures of a testdaemon.Group.
func readMetric[N ~int64](t *trial, read func() (N, error)) float64 {
	n, err := read()
	t.check(err)
	return float64(n)
}
