package host

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

const (
	// killTimeout is how long processes get to exit after KILL before they are reported as survivors.
	killTimeout = 2 * time.Second
	// The daemon is not notified when a descendant exits, so an Ending polls, at an interval that doubles.
	minPollInterval = 500 * time.Microsecond
	maxPollInterval = 20 * time.Millisecond
)

// Ending stops a set of processes: it sends a first signal, such as TERM, and then KILL after the grace period. It
// never waits: its owner calls Step again after the delay that the last Step returned.
type Ending struct {
	// Deadline is the end of the grace period.
	Deadline time.Time
	// Escalated is true once KILL has been sent.
	Escalated bool

	signaller    Signaller
	firstSent    bool
	killedAt     time.Time
	pollInterval time.Duration
}

// NewEnding prepares to end scope. Nothing is sent before Step.
func NewEnding(scope proc.Scope, first unix.Signal, deadline time.Time) *Ending {
	return NewTreeEnding(Search(scope), first, deadline)
}

// NewTreeEnding is NewEnding for any kind of tree.
func NewTreeEnding(tree Tree, first unix.Signal, deadline time.Time) *Ending {
	return &Ending{Deadline: deadline, signaller: tree.Signaller(first), pollInterval: minPollInterval}
}

// Resume continues an earlier ending, which took its first step just after the mark asked. Processes that got the
// first signal from that ending are not sent it again.
func (e *Ending) Resume(asked proc.Mark) { e.signaller.Resume(asked) }

// Step sends the signals that are due, and returns when to step again. When that is 0 the ending is over, and
// survivors are the processes that KILL did not end.
func (e *Ending) Step(now time.Time) (again time.Duration, survivors []int, err error) {
	// The first signal is sent even with no grace period, so that Escalated is true only if a process outlived it.
	kill := e.firstSent && !now.Before(e.Deadline)
	if kill && e.killedAt.IsZero() {
		if alive, err := e.signaller.Step(false); len(alive) == 0 {
			return 0, nil, err
		}
		e.Escalated, e.killedAt, e.pollInterval = true, now, minPollInterval
	}
	alive, err := e.signaller.Step(kill)
	e.firstSent = true
	switch {
	case err != nil || len(alive) == 0:
		return 0, nil, err
	case kill && now.Sub(e.killedAt) >= killTimeout:
		return 0, alive, nil
	}
	again, e.pollInterval = e.pollInterval, min(e.pollInterval*2, maxPollInterval)
	if !kill {
		again = max(min(again, e.Deadline.Sub(now)), time.Nanosecond)
	}
	return again, nil, nil
}

// Hidden returns the orphans that were left alone because the kernel hides whose they are.
func (e *Ending) Hidden() []int { return e.signaller.Hidden() }

// Close forgets the tree's members.
func (e *Ending) Close() { e.signaller.Close() }

// End ends a scope and returns the survivors, for callers that may block. It calls reap between steps.
func End(scope proc.Scope, grace time.Duration, reap func()) []int {
	e := NewEnding(scope, unix.SIGTERM, time.Now().Add(grace))
	defer e.Close()
	for {
		reap()
		again, survivors, _ := e.Step(time.Now()) // Step refuses only a scope about one process
		if again == 0 {
			return survivors
		}
		time.Sleep(again)
	}
}
