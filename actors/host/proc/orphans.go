package proc

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// knownOrphans saves each scan from reading the orphans of every other tree. It is only ever used to pass over a
// process, so it cannot make a stranger a member.
var knownOrphans = orphanCache{byPid: map[int]*knownOrphan{}}

type orphanCache struct {
	mu    sync.Mutex
	byPid map[int]*knownOrphan
}

type knownOrphan struct {
	stat   procStat
	marker string
	seen   time.Time // when its pid was last known to be its own
}

// current reports whether the pid cannot have gone to another process yet.
func (o *knownOrphan) current(now time.Time) bool { return now.Sub(o.seen) < pidReuseDelay }

func (c *orphanCache) remember(o knownOrphan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byPid[o.stat.pid] = &o
}

// filter takes a listing that was begun at listed, and leaves out each known orphan for which skip returns true.
func (c *orphanCache) filter(pids []int, listed time.Time, skip func(*knownOrphan) bool) (rest []int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, pid := range pids {
		o := c.byPid[pid]
		known := o != nil && o.current(now)
		if known && listed.After(o.seen) {
			o.seen = listed
		}
		if !known || !skip(o) {
			rest = append(rest, pid)
		}
	}
	if len(c.byPid) > 2*len(pids) {
		maps.DeleteFunc(c.byPid, func(_ int, o *knownOrphan) bool { return !o.current(now) })
	}
	return rest
}

// addOrphans finds the tree's part of the keeper's children. Every descendant is below one of those.
func (s *scan) addOrphans() {
	var unmatched []procStat
	var listed time.Time
	list := func() []int {
		listed = time.Now()
		return s.withoutSettled(knownOrphans.filter(s.orphanCandidates(), listed, func(o *knownOrphan) bool {
			unread := o.marker == "" && !s.family.leads(o.stat.session) // Its session's leader has ended since.
			if unread || s.isMarked(o.marker) || s.found[o.stat.pid] != nil || s.inSession(o.stat) {
				return false
			}
			unmatched = append(unmatched, o.stat)
			return true
		}))
	}
	s.visitUntilStable(list, func(st procStat) bool {
		if s.found[st.pid] != nil || s.inSession(st) {
			s.add(st)
			return true
		}
		if s.family.leads(st.session) && !s.isRoot(st.session) {
			knownOrphans.remember(knownOrphan{stat: st, seen: listed})
			return true
		}
		marker, decided := s.markerOf(st)
		switch {
		case s.isMarked(marker):
			s.add(st)
		case st.exiting() && !st.dead():
			s.exitingOrphans = append(s.exitingOrphans, st.pid)
		case decided:
			unmatched = append(unmatched, st)
			if marker != "" { // One that shows no marker may show one after its next exec.
				knownOrphans.remember(knownOrphan{st, marker, listed})
			}
		}
		return decided
	})
	s.addBySession(unmatched)
}

// hiddenOrphans returns those that may be members for all that the scan could see.
func (s *scan) hiddenOrphans() (pids []int) {
	for _, st := range s.hidden {
		if s.found[st.pid] == nil && st.start >= s.rootStart {
			pids = append(pids, st.pid)
		}
	}
	return pids
}

func (s *scan) isMarked(marker string) bool {
	return marker != "" && (marker == s.marker || marker == s.tag || s.claims != nil && s.claims(marker))
}

func (s *scan) isRoot(pid int) bool {
	return slices.ContainsFunc(s.roots, func(root *Process) bool { return root.pid == pid })
}

// orphanCandidates lists the processes that may be orphans of the tree.
func (s *scan) orphanCandidates() []int {
	s.byParent = nil
	var pids []int
	// An exiting orphan shows no marker, so each of its children is examined separately.
	for _, pid := range s.exitingOrphans {
		pids = append(pids, s.children(pid, true)...)
	}
	// The kernel hands orphans to a subreaper's first thread.
	return append(pids, s.children(s.family.Keeper, false)...)
}

// withoutSettled leaves out the candidates that are known to be orphans of the tree, and those that are no orphans.
func (s *scan) withoutSettled(pids []int) []int {
	f := s.family
	return slices.DeleteFunc(pids, func(pid int) bool {
		m := s.found[pid]
		return pid == f.Worker || m != nil && m.ppid == f.Keeper || m == nil && f.leads(pid)
	})
}
