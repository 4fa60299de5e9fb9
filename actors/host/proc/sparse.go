package proc

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// sparseProc is true where /proc is an imitation, as in gVisor. Its stat files have 0 for the flags, the terminal, all
// addresses and the exit status, and it lists a child's threads as children too.
var sparseProc = func() bool {
	r := newReader()
	defer r.release()
	line, err := r.read("/proc/self/stat")
	return err == nil && statNumbers(line[bytes.LastIndexByte(line, ')')+2:])[26] == 0
}()

// fillSparse derives what it can of the missing fields from the size of the process's memory. gVisor swaps that in one
// step at an exec, so only a process that is exiting has none.
func (st *procStat) fillSparse(memory int64) {
	st.emptyEnv = memory != 0
	if memory == 0 {
		st.flags |= flagExiting
	}
}

// isThread reports whether an id belongs to a thread other than the first of its process.
func isThread(id int) bool {
	if unix.Tgkill(id, id, 0) != unix.ESRCH {
		return false
	}
	_, err := unix.Getpgid(id) // This also answers for a thread, but not for a process that has gone.
	return err == nil
}

// markNewest marks the present by the newest process, for a loadavg that does not name it. It reads every process.
func markNewest() (mark Mark) {
	r := newReader()
	defer r.release()
	pids, err := r.numericEntries("/proc")
	if err != nil {
		return Mark{Ticks: ticksNow()}
	}
	for _, pid := range pids {
		if st, err := r.stat(pid); err == nil && mark.precedes(st) {
			mark = Mark{Ticks: st.start, LastPid: int64(pid)}
		}
	}
	return mark
}
