package child

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// Child is a process, terminal or service as its supervisor knows it. It never changes once it is shared:
// the supervisor replaces it with a copy, so it is safe in any goroutine.
type Child struct {
	Spec   Spec
	Handle *host.Handle
	Node   *node.Node
	// Unlisted says that no request may find it: the daemon did not start it, or an earlier worker had forgotten it.
	Unlisted bool
	Summary  Summary
}

// Summary is the part of an actor's state that lists show. The actor sends it to its supervisor when it changes.
type Summary struct {
	Size     host.Size             // of a terminal
	Activity messages.Activity     // of a terminal
	Question *messages.QuestionRow // a terminal's open one, without what its Spec and Handle say
	Taken    bool                  // a person has taken the terminal over
	Service  *ServiceSummary       // nil unless it is a service
}

// ServiceSummary is where a service stands.
type ServiceSummary struct {
	State     messages.ServiceState
	Restarts  int
	RunID     messages.RunID  // of the newest run
	Status    messages.Status // of the last run that ended
	Failure   string          // why the last run could not be started
	Breach    messages.Usage  // the limit that the last run hit
	EndReason string
	Run       *host.Handle // nil unless a run has its process
}

// Ended reports whether the child is over, which its actor may not have said yet.
func (c *Child) Ended() bool {
	if service := c.Summary.Service; service != nil {
		return service.State.Ended()
	}
	return c.Handle.Exit() != nil
}

// What a child tells its supervisor. It does so before it replies to any client, so a client that has heard
// of a change finds the supervisor up to date.
type (
	// Changed carries a child's new Summary.
	Changed struct {
		Key     string
		Summary Summary
	}
	// Ended says that a child no longer counts against its limit. It may be repeated.
	Ended struct{ Key string }
	// Unpin says that nobody will pull the output of a process.exec any more. It may be repeated.
	Unpin struct{ Key string }
	// Forget asks the supervisor to drop a child's record.
	Forget struct{ Key string }
)

// What a supervisor tells its children. A record is dropped when its child sends Forget, or when newer ones need
// its place. The supervisor then sends Retire, and the actor stops once it has nothing left to do.
type (
	// Retire tells a child that its record is dropped. It finishes any stop, and frees everything.
	Retire struct{}
	// Dismiss tells a service that its workspace is being stopped, so a failure no longer needs anybody.
	Dismiss struct{}
	// Refresh tells a terminal that somebody is looking at its Summary, which it may not have checked for a while.
	Refresh struct{}
	// Shutdown says that the daemon is stopping.
	Shutdown = node.Shutdown
)

// What a service and the supervisor of processes tell each other. Each may be repeated, so that either
// side can say it again after a restart.
type (
	// Launch asks for a run with the plan's key, unless there is one, and for news of it.
	Launch struct {
		Plan  host.Plan
		Owner *node.Node
	}
	// Halt asks for a run's tree to be stopped.
	Halt struct {
		Key   string
		Grace time.Duration
	}
	// RunStarted says that a run has its process.
	RunStarted struct{ Handle *host.Handle }
	// RunEnded says that a run's whole tree is dead, or why there never was one.
	RunEnded struct {
		Key     string
		Status  messages.Status
		Failure error
		Usage   messages.Usage
		// LeftBehind is the command line of something that outlived its main process, and was stopped.
		LeftBehind string
	}
)
