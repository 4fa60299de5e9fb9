package proc

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// orphanExitTimeout is how long a stop waits for an exiting orphan, which may be no member and may be stuck.
const orphanExitTimeout = 500 * time.Millisecond

// A Stop ends the processes of a scope. It never waits: its owner calls Step from time to time,
// and decides when the grace period is over. It is not safe for concurrent use.
type Stop struct {
	*tracker
	firstSignal syscall.Signal
	signalledAt *Mark // processes older than this had firstSignal from an earlier Stop
	lastAlive   []int // the last result of Step that was not empty
	hidden      []int

	emptySince     time.Time // when the scope was first found empty
	exitingOrphans []int     // those that were exiting at that time
}

// NewStop prepares to end scope, asking first with the given signal. Nothing is sent before Step.
func NewStop(scope Scope, first syscall.Signal) *Stop {
	s := &Stop{tracker: newTracker(scope), firstSignal: first, lastAlive: []int{scope.family.Keeper}}
	if len(scope.roots) > 0 {
		s.lastAlive[0] = scope.roots[0].pid
	}
	return s
}

// Resume carries on from a Stop that sent its first signal just after asked, so that no process gets it twice.
func (s *Stop) Resume(asked Mark) { s.signalledAt = &asked }

// Step looks for members and signals each once: with the first signal and CONT, or, if kill, with KILL.
//
// It returns the pids that remain, sorted. None means that all are dead for certain, and reaped if that is up to
// the keeper; if it finds none but cannot be certain, it repeats its last answer. The only error is ErrForbidden,
// when the process that the scope is about may not be signalled, and then no other has been.
func (s *Stop) Step(kill bool) (alive []int, err error) {
	if p := s.target(); p != nil {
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
			err = s.signalAll(s.withoutCleanup(found), s.firstSignal)
		}
		return err
	})
	for _, m := range found.members {
		if !m.dead() || m.ppid == s.family.Keeper {
			alive = append(alive, m.pid)
		}
	}
	s.hidden = found.hiddenOrphans()
	if len(alive) == 0 && !found.incomplete && !s.awaitsExitingOrphan(found.exitingOrphans, time.Now()) {
		return nil, nil
	}
	if len(alive) > 0 {
		slices.Sort(alive)
		s.lastAlive = alive
	}
	return slices.Clone(s.lastAlive), nil
}

// Hidden returns the orphans that the last Step left alone because it could not read their markers.
func (s *Stop) Hidden() []int { return s.hidden }

// awaitsExitingOrphan reports whether an orphan that was exiting when the scope became empty still is. It may
// have been a member, and holds its ports and locks until it is done.
func (s *Stop) awaitsExitingOrphan(exitingOrphans []int, now time.Time) bool {
	if s.emptySince.IsZero() {
		s.emptySince, s.exitingOrphans = now, exitingOrphans
	}
	wasExiting := func(pid int) bool { return slices.Contains(s.exitingOrphans, pid) }
	return now.Sub(s.emptySince) < orphanExitTimeout && slices.ContainsFunc(exitingOrphans, wasExiting)
}

// Close forgets the members. It leaves the scope's Processes open.
func (s *Stop) Close() { s.tracked = nil }

// withoutCleanup leaves out the new descendants of a member that has had the signal and is still alive, since they
// may be doing its cleanup. They get the signal once it has gone, or are killed with it.
func (s *Stop) withoutCleanup(found *scan) *scan {
	for _, m := range found.members {
		if m.sent == 0 && s.wasAsked(m) {
			m.sent = s.firstSignal
		}
	}
	leaderLives := s.mainFirst && s.target().Alive()
	belowSignalled := func(m *member) bool {
		for range len(found.members) {
			m = found.found[m.ppid]
			if m == nil || m.sent != 0 {
				break
			}
		}
		return m != nil && m.sent != 0 && !m.dead()
	}
	rest := *found
	rest.members = slices.DeleteFunc(slices.Clone(found.members), func(m *member) bool {
		return m.sent == 0 && belowSignalled(m) || leaderLives && m.root == nil
	})
	return &rest
}

// wasAsked reports whether a member has had the first signal from another Stop.
func (s *Stop) wasAsked(m *member) bool {
	resumed := s.signalledAt != nil && !s.signalledAt.precedes(m.procStat)
	return resumed && (!s.mainFirst || m.root != nil) || m.root != nil && s.askedByOthers[m.pid]
}

// killAll kills the members, and then those that they forked meanwhile. It stops the new ones with STOP until no
// more turn up, and only then kills them: in a tree that forks up to a limit, each kill makes room for another
// fork.
func (s *Stop) killAll() (*scan, error) {
	found := s.scan()
	if leader := s.target(); s.reach == reachTree && leader != nil && s.family.Guard(leader.pid) == nil {
		// A signal to the group also reaches a child that is being forked. Before Linux 6.9 the call just fails.
		_ = leader.send(unix.SIGKILL, toGroup)
	}
	if err := s.signalAll(found, unix.SIGKILL); err != nil {
		return found, err
	}
	for range maxRounds {
		if len(found.members) == 0 && !found.incomplete {
			break
		}
		found = s.scan()
		foundNew := slices.ContainsFunc(found.members, func(m *member) bool { return m.sent == 0 })
		if !foundNew && !found.incomplete || s.signalAll(found, unix.SIGSTOP) != nil {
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
	case goneOrHidden(err) || err == nil && st.start != m.start:
		return ErrNotFound
	case err != nil:
		return err
	}
	return deliver(pidfd)
}
