package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// daemon is a `deskbrid daemon` that belongs to one test.
type daemon struct {
	t      testing.TB
	client *client.Client
	home   string // its HOME and working directory
	socket string
	config string // the file that it reads, if it exists
	pid    int    // of the keeper

	binary  string
	wrapper []string
	flags   []string
	env     []string
	user    *syscall.Credential
	traps   []trap
	faults  bool
	cgroup  string // the one that it starts in, if that is not the test's own

	keeper *exec.Cmd
	exited chan struct{}
	judged bool // the test has taken the exit status, so the cleanup does not check it
}

type option func(*daemon)

// withConfig gives the daemon a config file.
func withConfig(toml string) option { return func(d *daemon) { d.writeFile(d.config, toml) } }

// withFlags adds flags to `deskbrid daemon`.
func withFlags(flags ...string) option {
	return func(d *daemon) { d.flags = append(d.flags, flags...) }
}

// withEnv adds K=V pairs to the environment of the daemon and of d.command.
func withEnv(pairs ...string) option { return func(d *daemon) { d.env = append(d.env, pairs...) } }

// withBinary runs another copy of deskbrid.
func withBinary(path string) option { return func(d *daemon) { d.binary = path } }

// withWrapper starts the daemon through a command that execs its arguments.
func withWrapper(words ...string) option { return func(d *daemon) { d.wrapper = words } }

// withFaults allows debug.crash, and the panics that it logs.
func withFaults() option {
	return func(d *daemon) { d.faults, d.flags = true, append(d.flags, "--allow-faults") }
}

// unprivileged runs the daemon as nobody if the tests run as root.
func unprivileged() option {
	return func(d *daemon) {
		if os.Geteuid() == 0 {
			d.user = &syscall.Credential{Uid: 65534, Gid: 65534}
			check(d.t, os.Chown(d.home, 65534, 65534))
		}
	}
}

// startDaemon returns a daemon that answers.
func startDaemon(t testing.TB, options ...option) *daemon {
	t.Helper()
	d := newDaemon(t, options...)
	d.start()
	return d
}

// newDaemon prepares a daemon's home and its cleanup, but starts nothing.
func newDaemon(t testing.TB, options ...option) *daemon {
	t.Helper()
	// t.TempDir will not do: a socket's path must be short, and another user must be able to reach it.
	home, err := os.MkdirTemp("", "deskbrid")
	check(t, err)
	d := &daemon{
		t: t, home: home, binary: binary(t, "deskbrid"),
		socket: filepath.Join(home, "deskbrid.sock"), config: filepath.Join(home, ".config/deskbrid/config.toml"),
	}
	d.client = client.New(d.socket)
	d.env = []string{
		"HOME=" + home, "PATH=" + binDir + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "SHELL=/bin/sh",
		"XDG_RUNTIME_DIR=" + home, "DESKBRID_SOCKET=" + d.socket, d.marker(),
		"GORACE=atexit_sleep_ms=0 log_path=" + d.path(".race"),
	}
	t.Cleanup(d.cleanUp)
	for _, apply := range options {
		apply(d)
	}
	return d
}

// start runs the daemon, for the first time or after it has exited.
func (d *daemon) start() {
	d.t.Helper()
	log, err := os.OpenFile(d.path(".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	check(d.t, err)
	defer log.Close()
	words := slices.Concat(d.wrapper, []string{d.binary, "daemon"}, d.flags)
	keeper := exec.Command(words[0], words[1:]...)
	keeper.Dir, keeper.Env, keeper.Stdout, keeper.Stderr = d.home, d.env, log, log
	// Pdeathsig covers a test binary that dies without cleaning up.
	keeper.SysProcAttr = &syscall.SysProcAttr{Credential: d.user, Setsid: true, Pdeathsig: syscall.SIGTERM}
	if d.cgroup != "" {
		dir, err := os.Open(d.cgroup + "/daemon") // After a crash, only this can take a process.
		if err != nil {
			dir, err = os.Open(d.cgroup)
		}
		check(d.t, err)
		defer dir.Close()
		keeper.SysProcAttr.UseCgroupFD, keeper.SysProcAttr.CgroupFD = true, int(dir.Fd())
	}
	exited := d.launch(keeper)
	d.keeper, d.pid, d.exited, d.judged = keeper, keeper.Process.Pid, exited, false
	await(d.t, "the daemon to answer", func() bool {
		select {
		case <-exited:
			d.t.Fatalf("the daemon did not start: %v", keeper.ProcessState)
		default:
		}
		_, err := try(d, &messages.Ping{})
		return err == nil
	})
}

// launch starts a command on the host that the options emulate. The channel closes when it has exited.
func (d *daemon) launch(cmd *exec.Cmd) chan struct{} {
	d.t.Helper()
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Traps stay on a thread, so this one ends with the goroutine. Pdeathsig is sent when the thread that started a
		// command ends, so no other goroutine may get it meanwhile.
		runtime.LockOSThread()
		defer close(exited)
		if d.traps != nil {
			if err := setTraps(d.t, d.traps); err != nil {
				started <- err
				return
			}
		}
		started <- cmd.Start()
		_ = cmd.Wait() // the status is in ProcessState
	}()
	check(d.t, <-started)
	return exited
}

// signal sends a signal to the keeper.
func (d *daemon) signal(sig os.Signal) {
	d.t.Helper()
	check(d.t, d.keeper.Process.Signal(sig))
}

// wait returns the keeper's exit status, which the test must then check itself. It is -1 after death by a signal.
func (d *daemon) wait() int {
	d.t.Helper()
	select {
	case <-d.exited:
	case <-time.After(patience):
		d.t.Fatal("the daemon did not exit")
	}
	d.judged = true
	return d.keeper.ProcessState.ExitCode()
}

// killWorker kills the worker and returns once it is gone. Requests then queue for the next one.
func (d *daemon) killWorker() {
	d.t.Helper()
	pid := must(d, &messages.DaemonInfo{}).WorkerPid
	if !d.owns(pid) {
		d.t.Fatalf("worker_pid %d is not a process of this daemon", pid)
	}
	check(d.t, syscall.Kill(pid, syscall.SIGKILL))
	await(d.t, "the worker to die", func() bool { return !alive(pid) })
}

// log returns what the daemon has printed.
func (d *daemon) log() string {
	text, _ := os.ReadFile(d.path(".log")) // absent until it starts
	return string(text)
}

// path places a relative name in the daemon's home.
func (d *daemon) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.home, name)
}

// writeFile creates an executable file in the daemon's home and returns its path.
func (d *daemon) writeFile(name, text string) string {
	d.t.Helper()
	check(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	// A child forked meanwhile would hold the file open for writing, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(d.t, os.WriteFile(d.path(name), []byte(text), 0o755))
	return d.path(name)
}

func (d *daemon) readFile(name string) string {
	d.t.Helper()
	text, err := os.ReadFile(d.path(name))
	check(d.t, err)
	return string(text)
}

// command prepares a program that is no child of the daemon, but shares its environment.
func (d *daemon) command(program string, args ...string) *exec.Cmd {
	if built := binary(d.t, program); strings.HasPrefix(program, "deskbrid") {
		program = built
	}
	cmd := exec.CommandContext(d.ctx(), program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = d.home, d.env, time.Second
	return cmd
}

// outcome is how a command line ended.
type outcome struct {
	stdout, stderr string
	status         int
}

// sh runs a line in bash, with the built binaries in PATH and pointed at this daemon.
func (d *daemon) sh(line string) outcome {
	d.t.Helper()
	var stdout, stderr strings.Builder
	cmd := d.command(need(d.t, "bash"), "-c", line)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	<-d.launch(cmd)
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ctx returns a context that times out after patience.
func (d *daemon) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	d.t.Cleanup(cancel)
	return ctx
}

// marker returns the environment variable that everything the test starts inherits, and by which owns recognizes it.
// A daemon that is started on demand keeps only a few variables, so it is named like one of those.
func (d *daemon) marker() string { return "XDG_E2E_HOME=" + d.home }

func (d *daemon) owns(pid int) bool {
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // unreadable if gone or not ours
	return bytes.Contains(environ, []byte(d.marker()+"\x00"))
}

// processes returns every living process that the test started, directly or not.
func (d *daemon) processes() (pids []int) {
	entries, err := os.ReadDir("/proc")
	check(d.t, err)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && d.owns(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (d *daemon) cleanUp() {
	d.client.Close()
	if d.keeper != nil && !d.judged {
		d.stop()
	}
	// A client that the test left running ends by itself once the daemon has gone.
	if !eventually(func() bool { return d.t.Failed() || len(d.processes()) == 0 }) {
		d.t.Error("processes were left behind")
	}
	for _, pid := range d.processes() {
		cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		d.t.Logf("killing %d %q", pid, cmdline)
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone meanwhile
	}
	d.checkLogs()
	if log := d.log(); d.t.Failed() {
		d.t.Logf("the daemon's log ends:\n%s", log[max(0, len(log)-16<<10):])
	}
	check(d.t, os.RemoveAll(d.home))
}

func (d *daemon) stop() {
	_ = d.keeper.Process.Signal(syscall.SIGTERM) // it may have stopped already
	select {
	case <-d.exited:
	case <-time.After(patience):
		d.t.Error("the daemon ignored SIGTERM")
		return
	}
	if !d.keeper.ProcessState.Success() {
		d.t.Errorf("the daemon ended with %v", d.keeper.ProcessState)
	}
	if _, err := os.Lstat(d.socket); err == nil {
		d.t.Error("the socket was left behind")
	}
}

var (
	runtimeCrash = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)
	actorPanic   = regexp.MustCompile(`(?m)^.*"message":"[^"]*panic.*`)
)

func (d *daemon) checkLogs() {
	races, _ := filepath.Glob(d.path(".race.*"))
	for _, report := range races {
		d.t.Error(d.readFile(report))
	}
	log := d.log()
	if crash := runtimeCrash.FindString(log); crash != "" {
		d.t.Errorf("the daemon crashed: %s", crash)
	}
	for _, line := range actorPanic.FindAllString(log, -1) {
		if !d.faults || strings.Contains(line, "runtime error") {
			d.t.Errorf("an actor panicked: %s", line)
		}
	}
}
