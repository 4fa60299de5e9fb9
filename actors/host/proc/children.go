package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

// kernelListsChildren is false on a kernel built without CONFIG_PROC_CHILDREN.
var kernelListsChildren = unix.Access("/proc/thread-self/children", unix.F_OK) == nil

// readChildren reads the kernel's list of a process's children once: that of its main thread only, unless
// allThreads. It goes on after a failure, and a process or thread that is gone or hidden is not one.
func (r *procReader) readChildren(pid int, allThreads bool) (pids []int, failure error) {
	note := func(err error) {
		if err != nil && !goneOrHidden(err) {
			failure = err
		}
	}
	tids := []int{pid}
	var err error
	if allThreads {
		tids, err = r.threads(pid)
		note(err)
	}
	for _, tid := range tids {
		pids, err = r.readPids(pids, threadPath(pid, tid, "children"))
		note(err)
	}
	if sparseProc {
		pids = slices.DeleteFunc(pids, isThread)
	}
	return pids, failure
}

// children returns all the children that readChildren is meant to, or else marks the scan as incomplete.
//
// The kernel finds its place in the list by counting, so it skips a child when one that it has already
// printed is reaped. A reading is therefore whole if a second one still begins with all of it.
func (s *scan) children(pid int, allThreads bool) []int {
	if !s.listsChildren {
		return s.childrenByParent(pid)
	}
	pids, err := s.readChildren(pid, allThreads)
	s.check(err)
	if len(pids) == 0 && !allThreads {
		return nil
	}
	for range maxRounds {
		again, err := s.readChildren(pid, allThreads)
		s.check(err)
		if len(again) >= len(pids) && slices.Equal(again[:len(pids)], pids) {
			return again
		}
		pids = again
	}
	s.incomplete = true
	return pids
}

// childrenByParent serves kernels that list no children. It reads every process's parent, and keeps the result
// until s.byParent is cleared.
func (s *scan) childrenByParent(pid int) []int {
	if s.byParent == nil {
		s.byParent = map[int][]int{}
		s.visitUntilStable(s.allPids, func(st procStat) bool {
			s.byParent[st.ppid] = append(s.byParent[st.ppid], st.pid)
			return true
		})
	}
	return s.byParent[pid]
}

func (s *scan) allPids() []int {
	pids, err := s.listPids()
	s.check(err)
	return pids
}
