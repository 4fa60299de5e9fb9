package proc

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Besides is what could make a program that reads the terminal go on without any input. If there is nothing, it
// must be waiting for an answer. Otherwise it may only be listening for a key while it works.
type Besides struct {
	Running bool          `json:"running,omitempty"` // one of its threads is at work
	Peer    bool          `json:"peer,omitempty"`    // it waits for a socket, another terminal or a child
	Files   bool          `json:"files,omitempty"`   // it watches files
	Timer   time.Duration `json:"timer,omitempty"`   // its next timer fires within this time
}

const (
	// A program that waits for the terminal alone is polling for a key if it gives up within maxPoll. With more
	// time, it is asking a question that has a deadline.
	maxPoll = time.Second
	// A lock that is awaited for longer is a runtime's housekeeping, as Go's is.
	maxLockWait = 30 * time.Second
)

// besides finds what else a process waits for, given its threads and the one of them that is Reading.
func (r *procReader) besides(pid int, threads []thread, reader thread) (b Besides) {
	main, exclusive := reader.id == pid, reader.input == fromTerminal
	// An event loop on the main thread has all of the program's timers. Those of other threads are its runtime's.
	eventLoop := main && !exclusive
	// Runtimes such as Java's name the threads of their own, which wake now and then in any program. Their timers
	// count only if the reader has a name too: it then runs beside the program, and even while the runtime shuts down.
	named := func(t thread) bool { return t.name != threads[0].name }
	for _, t := range threads {
		b.Running = b.Running || t.activity == Working
		b.Peer = b.Peer || t.input&(fromSocket|fromMaster) != 0
		b.Files = b.Files || t.input&fromFiles != 0

		switch timeout := sooner(t.call.timeout(), t.timer); {
		case t.id == reader.id && exclusive && timeout > maxPoll:
		case t.call.kind == callFutex && timeout > maxLockWait:
		case t.id == reader.id, !eventLoop && (!named(t) || named(reader)):
			b.Timer = sooner(b.Timer, timeout)
		}
	}
	// A main thread that waits for the terminal alone would not notice its children.
	if !main || !exclusive {
		b.Peer = b.Peer || slices.ContainsFunc(r.listedChildren(pid), Exists)
	}
	return b
}

// relayedReader reports whether a process relays to another terminal on this machine, as script and sudo do, and a
// program there waits for that terminal alone.
func (r *procReader) relayedReader(pid int, tty uint64) bool {
	for _, st := range r.outsideGroup(pid) {
		if st.tty != 0 && st.tty != tty {
			inner := r.probe(st.tty, st.foreground)
			return inner.Activity == Reading && inner.Besides == Besides{}
		}
	}
	return false
}

// outsideGroup returns a process's descendants that are not in its process group, the nearest first.
func (r *procReader) outsideGroup(pid int) (outside []procStat) {
	group, _ := unix.Getpgid(pid) // A process that is gone has no children either.
	for queue := r.listedChildren(pid); len(queue) > 0; queue = append(queue[1:], r.listedChildren(queue[0])...) {
		if st, err := r.stat(queue[0]); err == nil && st.group != group {
			outside = append(outside, st)
		}
	}
	return outside
}
