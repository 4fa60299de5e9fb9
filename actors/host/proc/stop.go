package proc

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// exitTime is how long a stop waits for an exiting orphan, which may be a stranger and stuck.
const exitTime = 500 * time.Millisecond

// A Stop ends the processes of a scope. It never waits: its owner calls Step from time to time,
// and decides when the grace period is over. It is not safe for concurrent use.
type Stop struct {
	*tracker
	first syscall.Signal
	asked *Mark // those who began before it have had the first signal from an earlier Stop
	last  []int // who remained when there last was somebody

	emptied time.Time // when the scope was first found empty
	dying   []int     // the orphans that were exiting then
}

// NewStop prepares to end scope, asking first with the given signal. Nothing is sent before Step.
func NewStop(scope Scope, first syscall.Signal) *Stop {
	s := &Stop{tracker: newTracker(scope), first: first, last: []int{scope.family.Keeper}}
	if len(scope.roots) > 0 {
		s.last[0] = scope.roots[0].pid
	}
	return s
}

// Resume carries on from a Stop that sent its first signal just after asked, so that nobody gets that twice.
func (s *Stop) Resume(asked Mark) { s.asked = &asked }

// Step looks for members and signals each once: with the first signal and CONT, or, if kill, with KILL.
//
// It returns who remains, sorted. None means that all are dead for certain, and reaped if that is up to
// the keeper; when in doubt it repeats its last answer. The only error is ErrForbidden, when the process
// that the scope is about may not be signalled, and then no other has been.
func (s *Stop) Step(kill bool) (alive []int, err error) {
	if p := s.subject(); p != nil {
		if err := s.family.Signal(p, 0); errors.Is(err, ErrForbidden) && p.Alive() {
			return []int{p.pid}, err
		}
	}
	var found *scan
	_ = withDescriptors(func() (err error) {
		if kill {
			found, err = s.killAll()
		} else {
			found = s.scan()
			err = s.signalAll(s.unasked(found), s.first)
		}
		return err
	})
	for _, m := range found.members {
		if !m.dead() || m.ppid == s.family.Keeper {
			alive = append(alive, m.pid)
		}
	}
	if len(alive) == 0 && !found.unsure && !s.lingers(found.dying, time.Now()) {
		return nil, nil
	}
	if len(alive) > 0 {
		slices.Sort(alive)
		s.last = alive
	}
	return slices.Clone(s.last), nil
}

// lingers reports whether an orphan that was exiting when the scope became empty still is. It may
// have been a member, and holds its ports and locks until it is done.
func (s *Stop) lingers(dying []int, now time.Time) bool {
	if s.emptied.IsZero() {
		s.emptied, s.dying = now, dying
	}
	return now.Sub(s.emptied) < exitTime && slices.ContainsFunc(dying, func(pid int) bool { return slices.Contains(s.dying, pid) })
}

// Close forgets the members. It leaves the scope's Processes open.
func (s *Stop) Close() { s.known = nil }

// unasked leaves out the newcomers below a member that was asked to end and is still at it: they may be
// its cleanup. They are asked once it has gone, or killed with it.
func (s *Stop) unasked(found *scan) *scan {
	for _, m := range found.members {
		if m.sent == 0 && s.asked != nil && !s.asked.precedes(m.procStat) {
			m.sent = s.first
		}
	}
	cleansUp := func(m *member) bool {
		for range len(found.members) {
			m = found.found[m.ppid]
			if m == nil || m.sent != 0 {
				break
			}
		}
		return m != nil && m.sent != 0 && !m.dead()
	}
	rest := *found
	rest.members = slices.DeleteFunc(slices.Clone(found.members), func(m *member) bool { return m.sent == 0 && cleansUp(m) })
	return &rest
}

// killAll kills the members, and then those that they forked meanwhile. These are frozen until no more
// turn up, and only then killed: in a tree that forks up to a limit, each death makes room for a birth.
func (s *Stop) killAll() (*scan, error) {
	found := s.scan()
	if leader := s.subject(); s.reach == reachTree && leader != nil && s.family.Guard(leader.pid) == nil {
		_ = leader.send(unix.SIGKILL, toGroup) // No fork outruns this, where the kernel has it.
	}
	if err := s.signalAll(found, unix.SIGKILL); err != nil {
		return found, err
	}
	for range maxRounds {
		if len(found.members) == 0 && !found.unsure {
			break
		}
		found = s.scan()
		quiet := !found.unsure && !slices.ContainsFunc(found.members, func(m *member) bool { return m.sent == 0 })
		if quiet || s.signalAll(found, unix.SIGSTOP) != nil {
			break
		}
	}
	return found, s.signalAll(found, unix.SIGKILL)
}

// signalAll sends sig to each member that has had neither it nor KILL. One that it fails to reach is tried next time.
func (s *Stop) signalAll(found *scan, sig syscall.Signal) error {
	failure := found.err
	for _, m := range found.members {
		sig := sig
		if sig == unix.SIGSTOP && s.job != nil && m.ppid == s.job.shell {
			sig = unix.SIGKILL // The shell would report a stopped job, and go on.
		}
		if m.sent == sig || m.sent == unix.SIGKILL {
			continue
		}
		if err := s.signal(m, sig); err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, ErrForbidden) {
			m.sent = sig
		} else {
			failure = err
		}
	}
	return failure
}

func (s *Stop) signal(m *member, sig syscall.Signal) error {
	if err := s.family.Guard(m.pid); err != nil || m.dead() {
		return err
	}
	deliver := func(pidfd int) error {
		err := sendSignal(pidfd, sig, toProcess)
		if err == nil && sig != unix.SIGKILL && sig != unix.SIGSTOP {
			return sendSignal(pidfd, unix.SIGCONT, toProcess) // A stopped process would not act on it.
		}
		return err
	}
	if m.root != nil {
		return m.root.Control(deliver)
	}

	pidfd, err := openPidfd(m.pid)
	if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	// If the process that we scanned has the pid now, it had it when the pidfd was opened.
	r := newReader()
	defer r.release()
	switch st, err := r.stat(m.pid); {
	case outOfSight(err) || err == nil && st.start != m.start:
		return ErrNotFound
	case err != nil:
		return err
	}
	return deliver(pidfd)
}
