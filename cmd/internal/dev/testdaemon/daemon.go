// Package testdaemon runs a private daemon for the benchmark and the soak, and asks the kernel what it uses.
package testdaemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// Patience is the timeout of every wait. It can be long, because only a failure waits that long.
const Patience = 30 * time.Second

// Options says how to start a daemon.
type Options struct {
	Binary  string
	Config  string   // TOML
	Flags   []string // for `deskbrid daemon`
	Wrapper []string // a command that execs its arguments
	UID     int      // if not 0, the user and group that it runs as, which only root can choose
}

// Daemon is a `deskbrid daemon` with a socket and a HOME of its own.
type Daemon struct {
	*client.Client
	Home, Socket string
	Keeper       int

	terminate context.CancelFunc
	exited    chan struct{}
	state     *os.ProcessState
}

// Environ is the environment of whatever is measured: the user's, without their startup files and prompt.
func Environ(home string) []string {
	return append(os.Environ(), "HOME="+home, "LC_ALL=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/sh",
		"PS1=[$?]> ", "PROMPT_COMMAND=", "HISTFILE=", "ENV=", "BASH_ENV=", "TMUX=", "XDG_STATE_HOME=")
}

func (o Options) makeHome() (string, error) {
	home, err := os.MkdirTemp("", "deskbrid-bench")
	if err != nil || o.UID == 0 {
		return home, err
	}
	err = os.Chown(home, o.UID, o.UID)
	if err != nil {
		return "", errors.Join(err, os.Remove(home))
	}
	return home, nil
}

// command prepares argv to run as the daemon does.
func (o Options) command(ctx context.Context, home string, argv ...string) *exec.Cmd {
	words := slices.Concat(o.Wrapper, argv)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = home, Environ(home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	if o.UID != 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(o.UID), Gid: uint32(o.UID)}
	}
	return cmd
}

// Probe returns the reason why this machine cannot fork and run the binary under the Wrapper and the UID, if it cannot.
func Probe(ctx context.Context, o Options) error {
	home, err := o.makeHome()
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	out, err := o.command(ctx, home, "sh", "-c", `"$0" --help >/dev/null; exit`, o.Binary).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %q", err, out)
	}
	return nil
}

// Start returns a daemon that answers. It gets SIGTERM when ctx ends.
func Start(ctx context.Context, o Options) (*Daemon, error) {
	home, err := o.makeHome()
	if err != nil {
		return nil, err
	}
	d := &Daemon{Home: home, Socket: filepath.Join(home, "socket"), exited: make(chan struct{})}
	d.Client = client.New(d.Socket)
	ctx, d.terminate = context.WithCancel(ctx)
	if err := d.launch(ctx, o); err != nil {
		d.terminate()
		return nil, errors.Join(fmt.Errorf("cannot start the daemon: %w", err), os.RemoveAll(home))
	}
	err = Await(ctx, func() error {
		conn, err := d.Connect(ctx) // not through the pool, which would keep it open
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = client.Do(ctx, conn, &messages.Ping{})
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the daemon did not start: %w\n%s", err, d.Log()), d.Close())
	}
	return d, nil
}

func (d *Daemon) launch(ctx context.Context, o Options) error {
	config := filepath.Join(d.Home, "config.toml")
	if err := os.WriteFile(config, []byte(o.Config), 0o644); err != nil { // for o.UID; the folder is private
		return err
	}
	log, err := os.Create(filepath.Join(d.Home, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	argv := append([]string{o.Binary, "daemon", "--socket", d.Socket, "--config", config}, o.Flags...)
	keeper := o.command(ctx, d.Home, argv...)
	keeper.Stdout, keeper.Stderr = log, log
	keeper.Cancel, keeper.WaitDelay = func() error { return keeper.Process.Signal(syscall.SIGTERM) }, Patience
	if err := keeper.Start(); err != nil {
		return err
	}
	d.Keeper = keeper.Process.Pid
	go func() {
		_ = keeper.Wait() // the status is in ProcessState
		d.state = keeper.ProcessState
		d.terminate()
		close(d.exited)
	}()
	return nil
}

// Info is daemon.info, asked again if the worker is being replaced.
func (d *Daemon) Info(ctx context.Context) (*messages.Daemon, error) {
	return client.Retry(ctx, d.Client, &messages.DaemonInfo{})
}

// SignalWorker signals a worker, once the kernel has confirmed that it is this keeper's child.
func (d *Daemon) SignalWorker(pid int, signal os.Signal) error {
	worker, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer worker.Release() //nolint:errcheck // it cannot fail on Linux
	if !d.Runs(pid) {
		return fmt.Errorf("worker %d is no child of keeper %d", pid, d.Keeper)
	}
	return worker.Signal(signal)
}

// Log returns what the daemon has printed.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(filepath.Join(d.Home, "log")) // an unreadable log is an empty one
	return string(text)
}

// Stop sends SIGTERM, and fails unless the daemon exits 0 and removes its socket.
func (d *Daemon) Stop() error {
	d.terminate()
	<-d.exited
	if !d.state.Success() {
		return fmt.Errorf("the daemon ended with %v", d.state)
	}
	if _, err := os.Lstat(d.Socket); err == nil {
		return errors.New("the daemon left its socket behind")
	}
	return nil
}

// Close is Stop, and removes the daemon's HOME.
func (d *Daemon) Close() error { return errors.Join(d.Client.Close(), d.Stop(), os.RemoveAll(d.Home)) }

// Await polls until check passes, and returns its last error if that takes longer than Patience.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
