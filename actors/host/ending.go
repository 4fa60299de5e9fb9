package host

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
)

const (
	// killPatience is how long processes get to die of KILL before they are reported as survivors.
	killPatience = 2 * time.Second
	// Descendants die without a word to us, so an ending looks again, soon at first.
	firstLook = 500 * time.Microsecond
	lastLook  = 20 * time.Millisecond
)

// Ending takes a scope from a polite signal to KILL. It never waits: its owner
// calls Step when the last Step said to.
type Ending struct {
	// Deadline is the end of the grace period.
	Deadline time.Time
	// Escalated is true once KILL has been sent.
	Escalated bool

	stop   Signaller
	asked  bool
	killed time.Time
	pause  time.Duration
}

// NewEnding prepares to end scope. Nothing is sent before Step.
func NewEnding(scope proc.Scope, first unix.Signal, deadline time.Time) *Ending {
	return NewTreeEnding(Search(scope), first, deadline)
}

// NewTreeEnding is NewEnding for any kind of tree.
func NewTreeEnding(tree Tree, first unix.Signal, deadline time.Time) *Ending {
	return &Ending{Deadline: deadline, stop: tree.Signaller(first), pause: firstLook}
}

// Resume spares those who had the polite signal from an earlier ending, which took its first step just after asked.
func (e *Ending) Resume(asked proc.Mark) { e.stop.Resume(asked) }

// Step sends the signals that are due, and returns when to step again. When that is 0 the ending is over, and
// survivors are the processes that KILL did not end.
func (e *Ending) Step(now time.Time) (again time.Duration, survivors []int, err error) {
	// Even with no grace the polite signal goes first, so that Escalated is true only if somebody was there.
	kill := e.asked && !now.Before(e.Deadline)
	if kill && e.killed.IsZero() {
		if alive, err := e.stop.Step(false); len(alive) == 0 {
			return 0, nil, err
		}
		e.Escalated, e.killed, e.pause = true, now, firstLook
	}
	alive, err := e.stop.Step(kill)
	e.asked = true
	switch {
	case err != nil || len(alive) == 0:
		return 0, nil, err
	case kill && now.Sub(e.killed) >= killPatience:
		return 0, alive, nil
	}
	again, e.pause = e.pause, min(e.pause*2, lastLook)
	if !kill {
		again = max(min(again, e.Deadline.Sub(now)), time.Nanosecond)
	}
	return again, nil, nil
}

// Close frees the ending's descriptors.
func (e *Ending) Close() { e.stop.Close() }

// End ends a scope and returns the survivors, for callers that may block. It calls reap between steps.
func End(scope proc.Scope, grace time.Duration, reap func()) []int {
	e := NewEnding(scope, unix.SIGTERM, time.Now().Add(grace))
	defer e.Close()
	for {
		reap()
		again, survivors, _ := e.Step(time.Now()) // only a scope about one process can be forbidden
		if again == 0 {
			return survivors
		}
		time.Sleep(again)
	}
}
