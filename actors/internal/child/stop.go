package child

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/node"
)

// Stop drives a host.Ending with the actor's timers, from the first signal until the whole tree is dead.
// Its owner decides what to stop, the Ending decides when KILL is due, and a host.Signaller sends the signals.
type Stop struct {
	Ending *host.Ending
	// Report is called after each step.
	Report func(Progress)

	Node *node.Node
	Name string // of its timer
	next *node.Task
}

// Progress is where a stop stands after a step.
type Progress struct {
	Over      bool
	Survivors []int // if it is over: the processes that KILL did not end
	Err       error // if it is over: why the tree may not be signalled
}

// Step signals whoever is due now, and arranges the next step if one is needed.
func (s *Stop) Step() {
	s.Cancel()
	again, survivors, err := s.Ending.Step(s.Node.Now())
	if again > 0 {
		s.StepIn(again)
	}
	s.Report(Progress{Over: again == 0, Survivors: survivors, Err: err})
}

// StepIn arranges a step after a while.
func (s *Stop) StepIn(d time.Duration) { s.next = s.Node.After(d, s.Name, s.Step) }

// Cancel drops the next step.
func (s *Stop) Cancel() { s.next.Cancel() }
