package proc

import (
	"bytes"
	"slices"
	"sync"
	"time"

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

// newest is the last result of markNewest, so that many stops at once do not each read every process.
var newest struct {
	sync.Mutex
	mark   Mark
	pids   []int // sorted
	listed time.Time
}

// markNewest marks the present by the newest process, for a loadavg that does not name it.
func markNewest() Mark {
	newest.Lock()
	defer newest.Unlock()
	r := newReader()
	defer r.release()
	pids, err := r.listPids()
	if err != nil {
		return Mark{Ticks: ticksNow()}
	}
	if time.Since(newest.listed) > time.Second { // gVisor takes far longer to use every pid.
		newest.pids = nil
	}
	for _, pid := range pids {
		if _, known := slices.BinarySearch(newest.pids, pid); known {
			continue
		}
		if st, err := r.stat(pid); err == nil && newest.mark.precedes(st) {
			newest.mark = Mark{Ticks: st.start, LastPid: int64(pid)}
		}
	}
	newest.pids, newest.listed = pids, time.Now()
	return newest.mark
}
