package proc

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxRounds bounds every loop that races against forks and exits. Who loses says so, and is run again.
	maxRounds = 16
	// reuseTime is less than the kernel needs to go through all pids and hand out a freed one again.
	reuseTime = 100 * time.Millisecond
)

// A tracker follows a scope through time. It holds no descriptor, so a tree may be of any size.
type tracker struct {
	Scope
	listsChildren bool
	known         map[int]*member // once found, a member stays one, whatever it does to hide
	sessions      map[int]int64   // for a session id, the last tick at which it was surely the tree's
}

type member struct {
	procStat
	root           *Process       // its pidfd, if the scope has one
	sent           syscall.Signal // the last signal that it got from us
	judged, spared bool           // by a jobRule
}

func newTracker(scope Scope) *tracker {
	return &tracker{Scope: scope, listsChildren: kernelListsChildren, sessions: map[int]int64{}}
}

// A scan is one look at who is in scope.
type scan struct {
	*tracker
	*procReader
	began   int64
	found   map[int]*member
	census  map[int][]int
	members []*member // zombies too
	dying   []int     // orphans that are exiting, and no longer show whose they are
	unsure  bool      // a member may have been missed
	err     error     // why, if the reason is not a race
}

func (t *tracker) scan() *scan {
	s := &scan{tracker: t, procReader: newReader(), began: ticksNow(), found: map[int]*member{}}
	defer s.release()
	for _, root := range t.roots {
		s.takeRoot(root)
	}
	for pid, m := range t.known {
		if s.found[pid] != nil {
			continue
		}
		if st, ok := s.look(pid); ok && st.start == m.start {
			s.take(st)
		}
	}
	// Orphans come last, because whoever slipped from the walk above has become one.
	switch t.reach {
	case reachTree:
		s.takeOrphans()
	case reachFamily:
		s.takeFamily()
	}

	if s.err != nil { // Forget nobody for want of a look.
		for pid, m := range t.known {
			if s.found[pid] == nil {
				s.found[pid] = m
			}
		}
	}
	t.known = s.found
	if t.job != nil {
		if s.err == nil {
			t.job.judge(s.found)
		}
		s.members = slices.DeleteFunc(s.members, func(m *member) bool { return m.spared || !m.judged })
	}
	return s
}

// check reports whether a read succeeded, and notes a failure that is not the process's own doing.
func (s *scan) check(err error) bool {
	if err != nil && !outOfSight(err) {
		s.unsure, s.err = true, err
	}
	return err == nil
}

func (s *scan) look(pid int) (procStat, bool) {
	st, err := s.stat(pid)
	return st, s.check(err)
}

func (s *scan) takeRoot(root *Process) {
	if root.holdsPid() {
		st, ok := s.look(root.pid)
		if root.holdsPid() {
			if !ok { // /proc will not show it, but its pidfd works.
				st = procStat{pid: root.pid, session: root.pid}
			}
			if m := s.known[root.pid]; m != nil && m.root == root {
				m.start = st.start // The same process, even if one of the two looks failed.
			}
			if m := s.take(st); m != nil {
				m.root = root
			}
			return
		}
	}
	// The leader is gone, but its number cannot be reused while its process group lives on.
	sure := root.ended.Load()
	if s.reach >= reachTree && root.send(0, toGroup) == nil {
		sure = s.began
	}
	s.sessions[root.pid] = max(s.sessions[root.pid], sure)
}

// take makes members of a process and its descendants. It returns nil for one that is guarded.
func (s *scan) take(st procStat) *member {
	if m := s.found[st.pid]; m != nil {
		m.procStat = st
		return m
	}
	if s.family.Guard(st.pid) != nil {
		return nil
	}
	m := s.known[st.pid]
	if m == nil || m.start != st.start {
		m = &member{}
	}
	m.procStat, m.root = st, nil
	s.found[st.pid] = m
	s.members = append(s.members, m)
	// A session is entered only by birth, so one that was founded in the tree holds nobody else.
	if s.reach == reachTree || st.session == st.pid {
		s.sessions[st.session] = s.began
	}
	if s.reach == reachSelf || st.dead() {
		return m
	}
	for _, pid := range s.children(st.pid, st.threads > 1) {
		// A child older than the scan bears no reused pid, and is ours even if it was orphaned just now.
		if child, ok := s.look(pid); ok && (child.start <= s.began || s.isParent(st, child)) {
			s.take(child)
		}
	}
	return m
}

func (s *scan) isParent(parent, child procStat) bool {
	now, ok := s.look(child.ppid)
	return ok && now.pid == parent.pid && now.start == parent.start
}

// settle shows each listed process to decide, until a listing holds no process that could have
// handed over to a child unseen: none that is new and already dead, and none left undecided.
// That is what makes an empty scan certain, even against a process that forks and exits in a loop.
func (s *scan) settle(list func() []int, decide func(procStat) bool) {
	done := map[int]bool{}
	for range maxRounds {
		settled := true
		for _, pid := range list() {
			if done[pid] {
				continue
			}
			st, ok := s.look(pid)
			done[pid] = !ok || decide(st)
			settled = settled && ok && done[pid] && !st.exiting()
		}
		if settled {
			return
		}
	}
	s.unsure = true
}

// takeOrphans finds the tree's part of the keeper's children. Every descendant is below one of those.
func (s *scan) takeOrphans() {
	f := s.family
	var others []procStat
	s.settle(func() []int {
		s.census = nil
		var pids []int
		for _, pid := range s.dying { // Their children must speak for themselves.
			pids = append(pids, s.children(pid, true)...)
		}
		// The kernel hands orphans to a subreaper's first thread.
		return slices.DeleteFunc(append(pids, s.children(f.Keeper, false)...), func(pid int) bool {
			m := s.found[pid]
			return pid == f.Worker || m != nil && m.ppid == f.Keeper || m == nil && f.leads(pid)
		})
	}, func(st procStat) bool {
		if s.found[st.pid] != nil || s.inSession(st) {
			s.take(st)
			return true
		}
		if st.session != s.roots[0].pid && f.leads(st.session) {
			return true
		}
		marker, decided := s.markerOf(st)
		switch {
		case marker != "" && marker == s.marker:
			s.take(st)
		case st.exiting() && !st.dead():
			s.dying = append(s.dying, st.pid)
		case decided:
			others = append(others, st)
		}
		return decided
	})
	s.takeSessions(others)
}

// takeFamily finds all that the keeper started, whether or not it is still there to hold them.
func (s *scan) takeFamily() {
	if s.keeperLives() {
		s.settle(func() []int {
			s.census = nil
			return s.children(s.family.Keeper, true)
		}, func(st procStat) bool {
			if st.ppid == s.family.Keeper {
				s.take(st)
			}
			return true
		})
		if s.keeperLives() {
			return
		}
	}
	var others []procStat
	s.settle(s.allPids, func(st procStat) bool {
		marker, decided := s.markerOf(st)
		if strings.HasPrefix(marker, s.family.Instance+".") {
			s.take(st)
		} else {
			others = append(others, st)
		}
		return decided
	})
	s.takeSessions(others)
}

// keeperLives goes by our own parentage, since the keeper's pid may be a stranger's by now.
func (s *scan) keeperLives() bool {
	if s.family.Keeper == unix.Getpid() {
		return true
	}
	st, ok := s.look(s.family.Keeper)
	return ok && !st.exiting() && s.family.Keeper == unix.Getppid()
}

// inSession reports whether a process was born into a session while that was the tree's.
func (s *scan) inSession(st procStat) bool {
	sure := s.sessions[st.session]
	return sure > 0 && st.pid != st.session && st.start <= sure+toTicks(reuseTime)
}

// takeSessions takes those whose session has turned out to be the tree's, which may bring in more sessions.
func (s *scan) takeSessions(others []procStat) {
	for before := -1; before != len(s.members); {
		before = len(s.members)
		for _, st := range others {
			if s.found[st.pid] == nil && s.inSession(st) {
				s.take(st)
			}
		}
	}
}

// markerOf returns a process's marker, or "". It is undecided if the process is in the middle of an
// exec or has begun to exit since st was read, because its environment then reads as empty.
func (s *scan) markerOf(st procStat) (marker string, decided bool) {
	if st.flags&flagKernel != 0 || st.exiting() && st.threads <= 1 {
		return "", true
	}
	environ, err := s.read(s.livePath(st, "environ"))
	if s.check(err) && len(environ) > 0 {
		for entry := range bytes.SplitSeq(environ, []byte{0}) {
			if value, ok := bytes.CutPrefix(entry, []byte(MarkerVar+"=")); ok {
				return string(value), true
			}
		}
		return "", true
	}
	if st.exiting() {
		return "", true
	}
	now, ok := s.look(st.pid)
	return "", ok && !now.exiting() && (now.emptyEnv || errors.Is(err, os.ErrPermission))
}
