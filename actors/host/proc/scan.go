package proc

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxRounds bounds every loop that races against forks and exits. A scan that runs out of rounds may have
	// missed a process, so it marks itself incomplete and the next Stop.Step scans again. That is safe because a
	// scan only reads, and each member remembers the signal that it has had.
	maxRounds = 16
	// pidReuseDelay is less than the kernel needs to go through all pids and hand out a freed one again.
	pidReuseDelay = 100 * time.Millisecond
)

// A tracker remembers the members of a scope from one scan to the next. It holds no descriptor, so a tree may be
// of any size.
type tracker struct {
	Scope
	listsChildren bool
	survey        *Survey         // if set, orphans are looked up in it
	tracked       map[int]*member // a member stays one, even if it leaves its session or drops its marker
	rootStart     int64           // when the root began, if it was seen alive
	sessions      map[int]int64   // for a session id, the last tick at which it was surely the tree's
}

type member struct {
	procStat
	root               *Process       // its pidfd, if the scope has one
	sent               syscall.Signal // the last signal that it got from us
	classified, spared bool           // by a jobRule
}

func newTracker(scope Scope) *tracker {
	return &tracker{Scope: scope, listsChildren: kernelListsChildren, sessions: map[int]int64{}}
}

// A scan is one search for the processes that are in scope.
type scan struct {
	*tracker
	*procReader
	began          int64
	found          map[int]*member
	byParent       map[int][]int
	members        []*member  // includes zombies
	exitingOrphans []int      // their environment is gone, and with it their marker
	hidden         []procStat // the kernel refuses us their environment
	incomplete     bool       // a member may have been missed
	err            error      // why, if the reason is not a race
}

func (t *tracker) scan() *scan {
	s := &scan{tracker: t, procReader: newReader(), began: ticksNow(), found: map[int]*member{}}
	defer s.release()
	for _, root := range t.roots {
		s.addRoot(root)
	}
	for pid, m := range t.tracked {
		if s.found[pid] != nil {
			continue
		}
		if st, ok := s.tryStat(pid); ok && st.start == m.start {
			s.add(st)
		}
	}
	// Orphans come last, because a process that the walk above missed when its parent exited is one by now.
	switch {
	case t.reach == reachTree && t.survey != nil:
		s.addSurveyedOrphans()
	case t.reach == reachTree:
		s.addOrphans()
	case t.reach == reachFamily:
		s.addFamily()
	}

	// A member that could not be read may still be alive, so it stays tracked.
	if s.err != nil {
		for pid, m := range t.tracked {
			if s.found[pid] == nil {
				s.found[pid] = m
			}
		}
	}
	t.tracked = s.found
	if t.job != nil {
		if s.err == nil {
			t.job.classify(s.found)
		}
		s.members = slices.DeleteFunc(s.members, func(m *member) bool { return m.spared || !m.classified })
	}
	return s
}

// check reports whether a read succeeded. A failure marks the scan incomplete, unless the process is merely gone
// or hidden.
func (s *scan) check(err error) bool {
	if err != nil && !goneOrHidden(err) {
		s.incomplete, s.err = true, err
	}
	return err == nil
}

func (s *scan) tryStat(pid int) (procStat, bool) {
	st, err := s.stat(pid)
	return st, s.check(err)
}

func (s *scan) addRoot(root *Process) {
	if root.holdsPid() {
		st, ok := s.tryStat(root.pid)
		if root.holdsPid() {
			if !ok { // /proc will not show it, but its pidfd works.
				st = procStat{pid: root.pid, session: root.pid}
			}
			if m := s.tracked[root.pid]; m != nil && m.root == root {
				m.start = st.start // It is the same process, even if one of the two reads failed.
			}
			s.rootStart = st.start
			if m := s.add(st); m != nil {
				m.root = root
			}
			return
		}
	}
	// The leader is gone, but its number cannot be reused while its process group lives on.
	ownedUntil := root.ended.Load()
	if s.reach >= reachTree && root.send(0, toGroup) == nil {
		ownedUntil = s.began
	}
	s.sessions[root.pid] = max(s.sessions[root.pid], ownedUntil)
}

// add makes members of a process and its descendants. It returns nil for one that Family.Guard refuses.
func (s *scan) add(st procStat) *member {
	if m := s.found[st.pid]; m != nil {
		m.procStat = st
		return m
	}
	if s.family.Guard(st.pid) != nil {
		return nil
	}
	m := s.tracked[st.pid]
	if m == nil || m.start != st.start {
		m = &member{}
	}
	m.procStat, m.root = st, nil
	s.found[st.pid] = m
	s.members = append(s.members, m)
	// A process joins a session only by being forked in it, so a session that a member created holds only members.
	if s.reach == reachTree || st.session == st.pid {
		s.sessions[st.session] = s.began
	}
	if s.reach == reachSelf || st.dead() {
		return m
	}
	for _, pid := range s.children(st.pid, st.threads > 1) {
		// A child that is older than the scan cannot have a reused pid, so it is a member even if it was orphaned
		// just now.
		if child, ok := s.tryStat(pid); ok && (child.start <= s.began || s.isParent(st, child)) {
			s.add(child)
		}
	}
	return m
}

func (s *scan) isParent(parent, child procStat) bool {
	now, ok := s.tryStat(child.ppid)
	return ok && now.pid == parent.pid && now.start == parent.start
}

// visitUntilStable passes each listed process to decide, which returns false if it must see the process again. It
// lists again as long as a listing holds a process that may have forked an unseen child: one that is new and
// already dead or exiting, or one that is undecided. That makes an empty scan certain, even against a process that
// forks and exits in a loop.
func (s *scan) visitUntilStable(list func() []int, decide func(procStat) bool) {
	done := map[int]bool{}
	for range maxRounds {
		stable := true
		for _, pid := range list() {
			if done[pid] {
				continue
			}
			st, ok := s.tryStat(pid)
			done[pid] = !ok || decide(st)
			stable = stable && ok && done[pid] && !st.exiting()
		}
		if stable {
			return
		}
	}
	s.incomplete = true
}

// addFamily finds all that the keeper started, whether or not the keeper is still alive.
func (s *scan) addFamily() {
	if s.keeperAlive() {
		s.visitUntilStable(func() []int {
			s.byParent = nil
			return s.children(s.family.Keeper, true)
		}, func(st procStat) bool {
			if st.ppid == s.family.Keeper {
				s.add(st)
			}
			return true
		})
		if s.keeperAlive() {
			return
		}
	}
	var unmatched []procStat
	s.visitUntilStable(s.allPids, func(st procStat) bool {
		marker, decided := s.markerOf(st)
		if _, _, ours := s.family.splitMarker(marker); ours {
			s.add(st)
		} else {
			unmatched = append(unmatched, st)
		}
		return decided
	})
	s.addBySession(unmatched)
}

// keeperAlive checks that we are the keeper or its child, since a dead keeper's pid may have been reused.
func (s *scan) keeperAlive() bool {
	if s.family.Keeper == unix.Getpid() {
		return true
	}
	st, ok := s.tryStat(s.family.Keeper)
	return ok && !st.exiting() && s.family.Keeper == unix.Getppid()
}

// inSession reports whether a process was born into a session while that was the tree's.
func (s *scan) inSession(st procStat) bool {
	ownedUntil := s.sessions[st.session]
	return ownedUntil > 0 && st.pid != st.session && st.start <= ownedUntil+toTicks(pidReuseDelay)
}

// addBySession adds the processes whose session has turned out to be the tree's, which may bring in more sessions.
func (s *scan) addBySession(unmatched []procStat) {
	for before := -1; before != len(s.members); {
		before = len(s.members)
		for _, st := range unmatched {
			if s.found[st.pid] == nil && s.inSession(st) {
				s.add(st)
			}
		}
	}
}
