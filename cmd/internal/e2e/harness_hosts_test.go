package e2e

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// These options take an ability of the host away from the daemon, and from every worker that it starts.

func withTraps(traps ...trap) option { return func(d *daemon) { d.traps = append(d.traps, traps...) } }

func failWith(errno unix.Errno) func(*trappedCall) unix.Errno {
	return func(*trappedCall) unix.Errno { return errno }
}

// withoutPidfds is a kernel before 5.3, or a seccomp profile from that time.
func withoutPidfds() option {
	return withTraps(trap{number: unix.SYS_PIDFD_OPEN, answer: failWith(unix.ENOSYS)},
		trap{number: unix.SYS_PIDFD_SEND_SIGNAL, answer: failWith(unix.ENOSYS)})
}

func withoutHolePunching() option {
	return withTraps(trap{number: unix.SYS_FALLOCATE, answer: failWith(unix.EOPNOTSUPP)})
}

// withoutForegroundGroup refuses TIOCGPGRP on a master.
func withoutForegroundGroup() option {
	return withTraps(trap{unix.SYS_IOCTL, unix.TIOCGPGRP, func(c *trappedCall) unix.Errno {
		if name, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", c.tid, c.args[0])); strings.HasSuffix(name, "ptmx") {
			return unix.ENOTTY
		}
		return 0
	}})
}

var (
	tracersFile = regexp.MustCompile(`^/proc/\d+/(task/\d+/)?(syscall|mem)$`)
	statFile    = regexp.MustCompile(`^/proc/(self|\d+(/task/\d+)?)/stat$`)
)

// withoutInputProbe is Yama 2 or 3, which refuse a process's syscall and mem files. Yama refuses the read of syscall,
// where this refuses the open.
func withoutInputProbe() option { return withoutTracersFiles(unix.EPERM) }

func withoutTracersFiles(errno unix.Errno) option {
	return withTraps(trap{number: unix.SYS_OPENAT, answer: func(c *trappedCall) unix.Errno {
		if tracersFile.MatchString(c.path()) {
			return errno
		}
		return 0
	}})
}

// withSparseStat puts 0 in the fields of a stat file that gVisor does not fill.
func withSparseStat() option {
	return withTraps(trap{number: unix.SYS_OPENAT, answer: func(c *trappedCall) unix.Errno {
		path := c.path()
		if !statFile.MatchString(path) {
			return 0
		}
		line, err := os.ReadFile(strings.Replace(path, "self", fmt.Sprint(c.tid), 1))
		if err != nil {
			return unix.ENOENT
		}
		const first = 3 // The fields after the name are numbered from here in proc_pid_stat(5).
		name := line[:bytes.LastIndexByte(line, ')')+2]
		fields := bytes.Fields(line[len(name):])
		for i := range fields {
			if n := first + i; 7 <= n && n <= 13 || n >= 26 && n != 38 {
				fields[i] = []byte("0")
			}
		}
		return c.returnFile(fmt.Appendf(nil, "%s%s\n", name, bytes.Join(fields, []byte(" "))))
	}})
}

// likeGVisor takes away the calls and files that gVisor lacks. Its line discipline, loadavg and lists of children
// differ too, which only TestUnderRunsc meets.
func likeGVisor() option {
	noSockDiag := func(c *trappedCall) unix.Errno {
		if c.args[0] == unix.AF_NETLINK && c.args[2] == unix.NETLINK_SOCK_DIAG {
			return unix.EPROTONOSUPPORT
		}
		return 0
	}
	return func(d *daemon) {
		if inGVisor() {
			return
		}
		for _, apply := range []option{
			withoutHolePunching(), withoutForegroundGroup(), withoutTracersFiles(unix.ENOENT), withSparseStat(),
			withTraps(trap{unix.SYS_IOCTL, unix.TIOCSIG, failWith(unix.ENOTTY)}, trap{unix.SYS_SOCKET, 0, noSockDiag}),
		} {
			apply(d)
		}
	}
}

// inGVisor reports whether the tests run in the real one.
func inGVisor() bool {
	_, err := os.Stat("/proc/gvisor")
	return err == nil
}
