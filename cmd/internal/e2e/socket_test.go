package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// The machine's own /tmp/deskbrid-$UID is out of reach: the script has a /tmp of its own.
func TestSocketIsFoundByFlagThenVariablesThenInAPrivateFolder(t *testing.T) {
	t.Parallel()
	need(t, "mount")
	d := newDaemon(t)
	script := `cd "$0"; mount -t tmpfs none /tmp; mkdir /tmp/run; cp deskbrid /tmp; cd /tmp
		serve() { ./deskbrid daemon --detach "$@" >/dev/null && find /tmp -type s && ` +
		`./deskbrid daemon.stop "$@" >/dev/null; }
		export DESKBRID_SOCKET=/tmp/variable XDG_RUNTIME_DIR=/tmp/run
		serve --socket /tmp/flag
		serve; unset DESKBRID_SOCKET
		serve; unset XDG_RUNTIME_DIR
		serve; stat -c %a /tmp/deskbrid-0
		chmod 755 /tmp/deskbrid-0; serve 2>&1 || true
		rm -r /tmp/deskbrid-0; mkdir -m 700 /tmp/other; ln -s other /tmp/deskbrid-0; serve 2>&1 || true`
	words := append(privateNamespaces(t), "sh", "-ec", script, binDir)
	out, err := d.command(words[0], words[1:]...).CombinedOutput()
	const refusal = "deskbrid: /tmp/deskbrid-0 is not a folder of this user's with mode 0700; " +
		"remove it, or give --socket\n"
	expectSame(t, string(out),
		"/tmp/flag\n/tmp/variable\n/tmp/run/deskbrid.sock\n/tmp/deskbrid-0/deskbrid.sock\n700\n"+refusal+refusal)
	check(t, err)
}

func TestSocketIsPrivateFromTheFirstInstant(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withWrapper("sh", "-c", `umask 0; exec "$@"`, "sh"))
	first := make(chan fs.FileMode, 1)
	go func() {
		for t.Context().Err() == nil {
			if info, err := os.Lstat(d.socket); err == nil {
				first <- info.Mode()
				return
			}
		}
	}()
	d.start()
	expectSame(t, <-first, fs.ModeSocket|0o600)
}

func TestSocketRefusesAnotherUser(t *testing.T) {
	t.Parallel()
	needsRoot(t)
	d := startDaemon(t, unprivileged()) // and root's calls are served
	check(t, os.Chmod(d.home, 0o755))
	ask := func(program string, args ...string) (string, error) {
		cmd := d.command(program, args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65533, Gid: 65533}}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, _ := ask(need(t, "nc"), "-vU", d.socket)
	expectWithin(t, out, "Permission denied")

	check(t, os.Chmod(d.socket, 0o666))
	out, err := ask("nc", "-U", d.socket)
	check(t, err)
	expectErrorLine(t, out, messages.Forbidden, "only uid 65534 and root")
	d.awaitLogged(`"peer_uid":65533`)

	out, _ = ask("deskbrid", "ping")
	expectWithin(t, out, client.ErrUntrusted.Error())
}

func TestSecondDaemonLeavesALiveSocketAlone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.refusesToStart("", "a daemon is running there already")
	d.refusesToStart("--detach", "a daemon is running there already")
	// The socket itself is asked too, as a cleaner of /tmp may have taken the lock.
	check(t, os.Remove(d.socket+".lock"))
	d.refusesToStart("", "a daemon is running there already")
	expectSame(t, d.raw().ask(pingLine), okLine)
}

func TestOneOfManyDaemonsReplacesAStaleSocket(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: d.socket})
	check(t, err)
	stale.SetUnlinkOnClose(false)
	stale.Close()
	d.writeFile(d.socket+".lock", "")

	d.stopDetached()
	got := d.sh(`for i in 1 2 3 4; do deskbrid daemon --detach & done; wait`)
	if strings.Count(got.stdout, "is listening") != 1 || strings.Count(got.stderr, "running there already") != 3 {
		t.Errorf("%+v", got)
	}
	expectWithin(t, got.stdout, fmt.Sprintf("(pid %d)", d.daemonInfo().Pid))
}

func TestOtherFilesAtTheSocketsPathAreLeftAlone(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.writeFile("file", "precious")
	check(t, os.Mkdir(d.path("folder"), 0o700))
	check(t, os.Symlink("nowhere", d.path("link")))
	for _, name := range []string{"file", "folder", "link"} {
		d.refusesToStart("--socket "+name, "no socket")
		_, err := os.Lstat(d.path(name))
		check(t, err)
		if _, err := os.Lstat(d.path(name + ".lock")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a lock was left beside %s", name)
		}
	}
	expectSame(t, d.readFile("file"), "precious")
	d.refusesToStart("--socket missing/s", "no such file or directory")
	d.refusesToStart("--socket "+strings.Repeat("s", 108), "at most 107 bytes")
}

func TestStoppingDaemonLeavesItsSuccessorsSocketAlone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.signal(syscall.SIGSTOP) // or it would restore its socket
	check(t, os.Remove(d.socket))
	check(t, os.Remove(d.socket+".lock"))
	d.stopDetached()
	expectSame(t, d.sh("deskbrid daemon --detach").status, 0)
	d.signal(syscall.SIGCONT)
	d.awaitLogged("cannot be made again yet")
	d.signal(syscall.SIGTERM)
	expectSame(t, d.wait(), 0)
	expectSame(t, d.raw().ask(pingLine), okLine)
	_, err := os.Lstat(d.socket + ".lock")
	check(t, err)
}

func TestBadConfigStopsTheStartAndLeavesNothing(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig("[process]\nmax_traked = 3"))
	d.refusesToStart("", "process.max_traked")
	d.writeFile("other.toml", `terminal.buffer_size = "lots"`)
	d.refusesToStart("--detach --config other.toml", "terminal.buffer_size")
	d.refusesToStart("--config missing.toml", "missing.toml")
	for _, path := range []string{d.socket, d.socket + ".lock"} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s was left behind", path)
		}
	}
}
