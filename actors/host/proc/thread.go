package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// sources is a set of the kinds of descriptor that a thread waits on.
type sources uint8

const (
	fromTerminal   sources = 1 << iota // the terminal that is being probed
	fromMaster                         // the master of another terminal
	fromSocket                         // any socket
	fromUnixSocket                     // and that to a program on this machine
	fromFiles                          // inotify
	fromOther                          // such as a pipe or an eventfd, with which every event loop wakes itself
)

// A thread is what one thread is doing.
type thread struct {
	id       int
	name     string
	activity Activity

	// The rest is known of a thread that is Reading or Elsewhere.
	call  blockedCall
	input sources
	timer time.Duration // until a timerfd that it waits on fires, or 0
}

// inspectThreads finds out what each thread of a process is doing about the terminal with the device number tty.
func (r *procReader) inspectThreads(pid int, tty uint64) (threads []thread) {
	tids, _ := r.threads(pid) // A process that has just ended has none.
	for _, tid := range tids {
		dir := threadPath(pid, tid, "")
		st, err := r.statAt(dir + "stat")
		if err != nil || st.threadEnded() {
			continue
		}
		t := thread{id: tid, name: st.name}
		switch {
		case st.working():
			t.activity = Working
		case st.stopped():
			t.activity = Elsewhere // It still shows the call that it was in, but input would not wake it.
		default:
			t.inspectCall(r, dir, tty)
		}
		threads = append(threads, t)
	}
	return threads
}

func (t *thread) inspectCall(r *procReader, dir string, tty uint64) {
	line, err := r.read(dir + "syscall")
	// gVisor has no such file. Elsewhere it is missing only once the thread has ended, and its folder with it.
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) && unix.Access(dir, unix.F_OK) == nil {
		t.activity = Hidden
		return
	}
	var blocked bool
	t.call, blocked = r.parseBlockedCall(dir, line)
	for _, fd := range t.call.descriptors() {
		t.inspectDescriptor(strconv.Itoa(int(fd)), tty)
	}
	switch {
	case !blocked:
		t.activity = Working
	case t.input&fromTerminal != 0:
		t.activity = Reading
	default:
		t.activity = Elsewhere
	}
}

func (t *thread) inspectDescriptor(fd string, tty uint64) {
	path := t.call.dir + "fd/" + fd
	// The name decides what may be looked at: stat on a file of a dead network mount would hang the keeper.
	switch name, _ := os.Readlink(path); {
	case strings.HasPrefix(name, "socket:"):
		t.input |= fromSocket
		if t.input&fromUnixSocket == 0 && isUnixSocket(path) {
			t.input |= fromUnixSocket
		}
	case name == "anon_inode:inotify":
		t.input |= fromFiles
	case name == "anon_inode:[timerfd]":
		t.input |= fromOther
		t.timer = sooner(t.timer, t.call.reader.timerLeft(t.call.dir+"fdinfo/"+fd))
	case strings.HasSuffix(name, "/ptmx"):
		t.input |= fromMaster
	case (strings.Contains(name, "/pts/") || strings.HasSuffix(name, "/tty")) && isTerminal(path, tty):
		t.input |= fromTerminal
	default:
		t.input |= fromOther
	}
}

// hasTerminalInput reports whether a process's standard input is the terminal.
func (r *procReader) hasTerminalInput(pid int, tty uint64) bool {
	t := thread{call: blockedCall{reader: r, dir: procPath(pid, "")}}
	t.inspectDescriptor("0", tty)
	return t.input == fromTerminal
}

// isTerminal reports whether a descriptor is the terminal, by its own name or as /dev/tty.
func isTerminal(path string, tty uint64) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFCHR &&
		(st.Rdev == tty || st.Rdev == unix.Mkdev(5, 0))
}

func isUnixSocket(path string) bool {
	var protocol [32]byte
	_, err := unix.Getxattr(path, "system.sockprotoname", protocol[:])
	return err == nil && strings.HasPrefix(string(protocol[:]), "UNIX")
}

// timerLeft returns the time until the timerfd with this fdinfo file fires, or 0 if it is not set.
func (r *procReader) timerLeft(fdinfo string) time.Duration {
	info, _ := r.read(fdinfo) // It may be closed by now.
	_, value, _ := strings.Cut(string(info), "it_value:")
	var seconds, nanoseconds time.Duration
	_, _ = fmt.Sscanf(value, " (%d, %d)", &seconds, &nanoseconds)
	return min(seconds, 1<<32)*time.Second + nanoseconds
}

// sooner returns the shorter of two timeouts, where 0 means none.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
