package proc

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	roleVar   = "PROC_TEST_ROLE"
	longWait  = 20 * time.Second
	nobodyUID = 65534

	// The python3 on PATH may be a version manager's script, with children of its own.
	systemPython = "/usr/bin/python3"
)

// skipOutsideCI ends a test that lacks a program or a privilege. CI must run every test, so there it fails.
func skipOutsideCI(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// need returns a program's path. Without the program the test skips, or in CI fails.
func need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		skipOutsideCI(t, "%s is not installed", program)
	}
	return path
}

// rerun makes a command that runs this one test again, in another process.
func rerun(t *testing.T, role string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	if dir := flag.Lookup("test.gocoverdir").Value.String(); dir != "" {
		cmd.Args = append(cmd.Args, "-test.gocoverdir="+dir)
	}
	cmd.Env = append(os.Environ(), roleVar+"="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// inOwnProcess runs a test where it may reap every child and change limits without disturbing others.
func inOwnProcess(t *testing.T, attr *syscall.SysProcAttr, test func()) {
	t.Helper()
	if os.Getenv(roleVar) != "" {
		test()
		return
	}
	t.Parallel()
	cmd := rerun(t, "keeper")
	cmd.SysProcAttr, cmd.WaitDelay = attr, time.Second
	out, err := cmd.CombinedOutput()
	switch {
	case attr != nil && cmd.Process == nil:
		skipOutsideCI(t, "needs user and PID namespaces: %v", err)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case strings.Contains(string(out), "--- SKIP"):
		t.Skipf("%s", out)
	}
}

func asKeeper(t *testing.T, test func(k *testKeeper)) {
	t.Helper()
	inOwnProcess(t, nil, func() { test(newTestKeeper(t)) })
}

// asInit runs a test as pid 1 of a private namespace, where it chooses pids and sees no other process.
func asInit(t *testing.T, test func(k *testKeeper)) {
	t.Helper()
	inOwnProcess(t, &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}, func() {
		if err := unix.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			skipOutsideCI(t, "needs a /proc of its own: %v", err)
		}
		test(newTestKeeper(t))
	})
}

// A testKeeper makes this process the subreaper and only reaper of what it starts.
type testKeeper struct {
	Family
	t       testing.TB
	reaping sync.Mutex // held to leave zombies lying
	ended   sync.Map   // pid to syscall.WaitStatus
	started int
}

func newTestKeeper(t testing.TB) *testKeeper {
	k := &testKeeper{t: t, Family: Family{Keeper: os.Getpid(), Instance: "test" + strconv.Itoa(os.Getpid())}}
	orFatal(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	// Under nohup, children would inherit an ignored HUP. A caught one is back to its default after exec.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP)
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			k.reaping.Lock()
			for {
				var status syscall.WaitStatus
				pid, _ := syscall.Wait4(-1, &status, unix.WNOHANG, nil)
				if pid <= 0 {
					break
				}
				k.ended.Store(pid, status)
			}
			k.reaping.Unlock()
		}
	}()
	t.Cleanup(func() {
		k.finish(NewStop(k.Everything(), unix.SIGTERM), true)
		signal.Stop(exits)
		close(exits)
	})
	return k
}

// A testChild is a session leader whose whole tree inherits its stdout.
type testChild struct {
	*Process
	k      *testKeeper
	marker string
	in     *os.File
	out    *os.File
	lines  *bufio.Reader
}

func (k *testKeeper) sh(script string) *testChild { return k.start("sh", "-c", script) }

func (k *testKeeper) python(script string) *testChild {
	return k.start(systemPython, "-uSc", "import os, signal, sys, threading, time\n"+script)
}

func (k *testKeeper) start(program string, args ...string) *testChild {
	k.t.Helper()
	path := need(k.t, program)
	stdin, in, err := os.Pipe()
	orFatal(k.t, err)
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	orFatal(k.t, err)
	defer stdout.Close()

	k.started++
	marker := fmt.Sprint(k.Instance, ".", k.started)
	c := &testChild{k: k, marker: marker, in: in, out: out, lines: bufio.NewReader(out)}
	var pidfd int
	pid, err := syscall.ForkExec(path, append([]string{path}, args...), &syscall.ProcAttr{
		Env:   append(os.Environ(), MarkerVar+"="+c.marker),
		Files: []uintptr{stdin.Fd(), stdout.Fd(), 2},
		Sys:   &syscall.SysProcAttr{Setsid: true, PidFD: &pidfd},
	})
	orFatal(k.t, err)
	c.Process = Adopt(pid, pidfd)
	k.t.Cleanup(c.release)
	return c
}

func (c *testChild) release() { _ = errors.Join(c.Close(), c.in.Close(), c.out.Close()) }

func (c *testChild) tree() Scope { return c.k.Tree(c.Process, c.marker) }

func (c *testChild) say(line string) {
	_, err := fmt.Fprintln(c.in, line)
	orFatal(c.k.t, err)
}

func (c *testChild) line() string {
	c.k.t.Helper()
	orFatal(c.k.t, c.out.SetReadDeadline(time.Now().Add(longWait)))
	line, err := c.lines.ReadString('\n')
	orFatal(c.k.t, err)
	return strings.TrimSpace(line)
}

// number reads a line that is a pid or a port.
func (c *testChild) number() int {
	c.k.t.Helper()
	n, err := strconv.Atoi(c.line())
	orFatal(c.k.t, err)
	return n
}

// status waits until the child has been reaped.
func (c *testChild) status() syscall.WaitStatus {
	c.k.t.Helper()
	var status any
	until(c.k.t, "the leader is reaped", func() (ok bool) {
		status, ok = c.k.ended.Load(c.pid)
		return ok
	})
	return status.(syscall.WaitStatus)
}

// wantExtinct checks, without /proc and without waiting, that nothing holds the tree's stdout any more.
func (c *testChild) wantExtinct() {
	c.k.t.Helper()
	conn, err := c.out.SyscallConn()
	orFatal(c.k.t, err)
	orFatal(c.k.t, conn.Control(func(fd uintptr) {
		pipe := []unix.PollFd{{Fd: int32(fd)}}
		for _, err := unix.Poll(pipe, 0); err == unix.EINTR; {
			_, err = unix.Poll(pipe, 0)
		}
		if pipe[0].Revents&unix.POLLHUP == 0 {
			c.k.t.Errorf("the stop is over, but a descendant of %d lives", c.pid)
		}
	}))
}

func (k *testKeeper) step(stop *Stop, kill bool) []int {
	k.t.Helper()
	alive, err := stop.Step(kill)
	orFatal(k.t, err)
	return alive
}

func (k *testKeeper) finish(stop *Stop, kill bool) {
	k.t.Helper()
	defer stop.Close()
	until(k.t, "the stop is over", func() bool { return len(k.step(stop, kill)) == 0 })
}

func (k *testKeeper) wantReaped(pids ...int) {
	k.t.Helper()
	for _, pid := range pids {
		if err := unix.Kill(pid, 0); err != unix.ESRCH {
			k.t.Errorf("kill -0 %d (%s) = %v, want ESRCH", pid, Command(pid), err)
		}
	}
}

// wantUntouched checks that sleepers sleep on. A signal would have woken them before it returned.
func (k *testKeeper) wantUntouched(pids ...int) {
	k.t.Helper()
	for _, pid := range pids {
		k.awaitState(pid, 'S')
	}
}

func (k *testKeeper) awaitStat(pid int, what string, holds func(procStat) bool) {
	k.t.Helper()
	r := newReader()
	defer r.release()
	until(k.t, fmt.Sprint("process ", pid, " ", what), func() bool {
		st, err := r.stat(pid)
		if err != nil {
			k.t.Fatalf("process %d is gone: %v", pid, err)
		}
		return holds(st)
	})
}

func (k *testKeeper) awaitState(pid int, state byte) {
	k.t.Helper()
	k.awaitStat(pid, "is in state "+string(state), func(st procStat) bool { return st.state == state })
}

// awaitOrphan waits until pid has come to the keeper and become a sleep.
func (k *testKeeper) awaitOrphan(pid int) int {
	k.t.Helper()
	k.awaitStat(pid, "is a sleeping orphan", func(st procStat) bool {
		return st.ppid == k.Keeper && st.name == "sleep" && st.state == 'S'
	})
	return pid
}

// awaitTicks lets the clock of start times move on.
func (k *testKeeper) awaitTicks(d time.Duration) {
	from := ticksNow()
	until(k.t, "the clock moves on", func() bool { return ticksNow() > from+toTicks(d) })
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longWait); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func orFatal(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
