package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWhatIsNoProcessIsNotFound(t *testing.T) {
	t.Parallel()
	tids, err := newReader().numericEntries("/proc/self/task")
	orFatal(t, err)
	for _, pid := range []int{0, -1, 1<<31 - 1, 1<<32 + os.Getpid(), tids[1]} {
		_, openErr := Open(pid)
		_, infoErr := new(Lister).Info(pid)
		if !errors.Is(openErr, ErrNotFound) || !errors.Is(infoErr, ErrNotFound) || Exists(pid) {
			t.Errorf("pid %d: Open %v, Info %v, Exists %v", pid, openErr, infoErr, Exists(pid))
		}
	}
	gone := Adopt(1<<31-1, -1)
	if gone.Alive() || gone.Wait() != nil || !errors.Is(gone.Signal(0), ErrNotFound) || gone.Close() != nil {
		t.Error("a Process without a pidfd does not behave as one that is gone")
	}
}

func TestProcessFromLifeToReaping(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		for _, code := range []int{0, 7} {
			k.reaping.Lock()
			c := k.sh("read code; exit $code")
			p, err := Open(c.Pid())
			orFatal(t, err)
			defer p.Close()
			if _, ok := p.Status(); ok || !p.Alive() || !Exists(p.pid) {
				t.Errorf("running: has a status %v, alive %v, exists %v", ok, p.Alive(), Exists(p.pid))
			}

			c.say(fmt.Sprint(code))
			orFatal(t, p.Wait())
			if status, ok := p.Status(); !ok || status.ExitStatus() != code || p.Alive() || Exists(p.pid) {
				t.Errorf("zombie: status %v %v, alive %v, exists %v", status, ok, p.Alive(), Exists(p.pid))
			}

			k.reaping.Unlock()
			c.status()
			if status, ok := p.Status(); ok != kernelAtLeast(t, 6, 15) || ok && status.ExitStatus() != code {
				t.Errorf("reaped: status %v %v", status, ok)
			}
			if err := p.Signal(unix.SIGTERM); !errors.Is(err, ErrNotFound) {
				t.Errorf("reaped: Signal = %v", err)
			}
		}
	})
}

func kernelAtLeast(t *testing.T, major, minor int) bool {
	var name unix.Utsname
	orFatal(t, unix.Uname(&name))
	var a, b int
	_, err := fmt.Sscanf(string(name.Release[:]), "%d.%d", &a, &b)
	orFatal(t, err)
	return a > major || a == major && b >= minor
}

func TestWaitHoldsNoThreadAndEndsOnClose(t *testing.T) {
	asKeeper(t, func(k *testKeeper) {
		const waiters = 200
		c := k.start("sleep", "300")
		results := make(chan error)
		var all []*Process
		for range waiters {
			p, err := Open(c.pid)
			orFatal(t, err)
			all = append(all, p)
			go func() { results <- p.Wait() }()
		}
		k.awaitTicks(5 * tickDuration)
		if threads := pprof.Lookup("threadcreate").Count(); threads > waiters/2 {
			t.Errorf("%d threads for %d waiters", threads, waiters)
		}
		for _, p := range all {
			orFatal(t, p.Close())
			if <-results == nil {
				t.Fatal("Wait reported an exit after Close")
			}
		}
	})
}
