package proc

import (
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// onTerminal runs a line in a shell with job control, and returns a function that probes its terminal.
func onTerminal(t testing.TB, line string) func() Foreground {
	need(t, "bash")
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	var st unix.Stat_t
	if err := unix.Fstat(int(slave.Fd()), &st); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "--norc", "-mc", line+"; exit")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	slave.Close()
	go io.Copy(io.Discard, master) //nolint:errcheck // it ends with the terminal
	t.Cleanup(func() {
		// The kernel hangs up the foreground group when the session's leader dies.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		master.Close()
	})
	// Start returns in the middle of the exec, when the shell has its name but does not yet show its arguments.
	until(t, "the shell's exec is over", func() bool { return strings.HasPrefix(Command(cmd.Process.Pid), "bash ") })
	fd := int(master.Fd())
	return func() Foreground {
		pgrp, _ := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		return Probe(st.Rdev, pgrp)
	}
}

func awaitForeground(t testing.TB, probe func() Foreground, name string, want Activity) Foreground {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		fg := probe()
		if fg.Activity == want && fg.Program.Name == name {
			return fg
		}
		if fg.Activity == Reading && want != Reading || time.Now().After(deadline) {
			t.Fatalf("want %s to be %s, got %+v", name, want, fg)
		}
	}
}

func TestProbeTellsWaitingOnTheTerminalFromAnythingElse(t *testing.T) {
	t.Parallel()
	python := func(code string) string {
		return systemPython + " -Sc 'import os, select, time, _thread; r, w = os.pipe(); " + code + "'"
	}
	for _, c := range []struct {
		what, line, name string
		want             Activity
	}{
		{"read", "cat", "cat", Reading},
		{"/dev/tty", "cat /dev/tty </dev/null", "cat", Reading},
		{"builtin", "read x", "bash", Reading},
		{"grandchild", "sh -c 'cat; :'", "cat", Reading},
		{"after the group's leader has gone", "true | cat - /dev/tty", "cat", Reading},
		{"readv", python("os.readv(0, [bytearray(1)])"), "python3", Reading},
		{"select", python("select.select([r, 0], [], [])"), "python3", Reading},
		{"poll", python("p = select.poll(); p.register(r, 1); p.register(0, 1); p.poll()"), "python3", Reading},
		{"epoll", python("p = select.epoll(); p.register(r, 1); p.register(0, 1); p.poll()"), "python3", Reading},
		{"thread", python("_thread.start_new_thread(os.read, (0, 1)); time.sleep(60)"), "python3", Reading},
		{"sleep", "sleep 60", "sleep", Elsewhere},
		{"pipe", "sleep 60 | cat", "sleep", Elsewhere},
		{"select on a pipe", python("select.select([r], [], [0])"), "python3", Elsewhere},
		{
			"poll for hangup", python("p = select.poll(); p.register(r, 1); p.register(0, 0); p.poll()"),
			"python3", Elsewhere,
		},
		{"epoll on a pipe", python("p = select.epoll(); p.register(r, 1); p.poll()"), "python3", Elsewhere},
		{"another terminal", python("os.read(os.openpty()[1], 1)"), "python3", Elsewhere},
		{"loop", "while :; do :; done", "bash", Working},
	} {
		t.Run(c.what, func(t *testing.T) {
			if c.name == "python3" {
				need(t, systemPython)
			}
			fg := awaitForeground(t, onTerminal(t, c.line), c.name, c.want)
			if fg.Leader.Name != "bash" || fg.Leader.Args[1] != "--norc" {
				t.Errorf("leader is %+v", fg.Leader)
			}
		})
	}
}

func TestProbeTellsASubshellFromAShell(t *testing.T) {
	t.Parallel()
	if fg := awaitForeground(t, onTerminal(t, "(read x; :)"), "bash", Reading); !fg.Program.Forked || fg.Leader.Forked {
		t.Errorf("got %+v", fg)
	}
}

func BenchmarkProbe(b *testing.B) {
	probe := onTerminal(b, "cat")
	awaitForeground(b, probe, "cat", Reading)
	for b.Loop() {
		probe()
	}
}
