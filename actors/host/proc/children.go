package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

// kernelListsChildren is false on a kernel built without CONFIG_PROC_CHILDREN.
var kernelListsChildren = unix.Access("/proc/thread-self/children", unix.F_OK) == nil

// children returns the children of a process: of its main thread only, unless allThreads.
//
// The kernel finds its place in the list by counting, so it skips a child when one that it has already
// printed is reaped. A reading is therefore whole if a second one still begins with all of it.
func (s *scan) children(pid int, allThreads bool) []int {
	if !s.listsChildren {
		return s.childrenByCensus(pid)
	}
	pids := s.readChildren(pid, allThreads)
	if len(pids) == 0 && !allThreads {
		return nil
	}
	for range maxRounds {
		again := s.readChildren(pid, allThreads)
		if len(again) >= len(pids) && slices.Equal(again[:len(pids)], pids) {
			return again
		}
		pids = again
	}
	s.unsure = true
	return pids
}

func (s *scan) readChildren(pid int, allThreads bool) (pids []int) {
	tids := []int{pid}
	var err error
	if allThreads {
		tids, err = s.numbered(procPath(pid, "task"))
		s.check(err)
	}
	for _, tid := range tids {
		pids, err = s.readPids(pids, threadPath(pid, tid, "children"))
		s.check(err)
	}
	return pids
}

// childrenByCensus reads every process's parent, and keeps the result until s.census is cleared.
func (s *scan) childrenByCensus(pid int) []int {
	if s.census == nil {
		s.census = map[int][]int{}
		s.settle(s.allPids, func(st procStat) bool {
			s.census[st.ppid] = append(s.census[st.ppid], st.pid)
			return true
		})
	}
	return s.census[pid]
}

func (s *scan) allPids() []int {
	pids, err := s.numbered("/proc")
	s.check(err)
	return pids
}
