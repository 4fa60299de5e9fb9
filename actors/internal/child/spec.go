package child

import (
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// The kinds of children. They are stored with the keeper, so they never change.
const (
	KindProcess  = "process"
	KindTerminal = "terminal"
	KindService  = "service"
)

// Spec is what a child was asked to be. The keeper stores it as JSON, for any later worker to read.
type Spec struct {
	host.Program
	messages.Origin
	Name      string          `json:"name,omitempty"`       // of a terminal or a service
	Size      host.Size       `json:"size,omitzero"`        // of a terminal when it was created, or of a service's
	KillAfter messages.Millis `json:"kill_after,omitempty"` // of a process
	Service   string          `json:"service,omitempty"`    // the name of the service that a process is a run of
	Policy    Policy          `json:"policy,omitzero"`      // of a service
	Stdin     bool            `json:"stdin,omitempty"`      // of a service
	Exec      bool            `json:"exec,omitempty"`       // it was started by process.exec
	messages.StopStyle
	// RunID is its run in the history, or a service's first. It is empty if the child is not recorded.
	RunID messages.RunID `json:"run_id,omitempty"`
}

// Policy says when a service counts as ready, and when it starts again.
type Policy struct {
	When  messages.Restart `json:"when"`
	Max   int              `json:"max"` // restarts within a minute
	Ready *messages.Ready  `json:"ready,omitempty"`
}

// Plan returns the plan for starting the child. Its caller adds the buffers and the stdin.
func (s Spec) Plan(kind, key string) host.Plan {
	if s.Service == "" { // A service names its own runs.
		s.RunID = host.NewRunID()
	}
	plan := host.Plan{
		Key: key, Kind: kind, Spec: s, Workspace: s.Workspace, StopStyle: s.StopStyle, Program: &s.Program,
	}
	if s.Size != (host.Size{}) {
		plan.PTY = &s.Size
	}
	if kind == KindService { // A service has only streams. Each of its runs is a process.
		plan.Program, plan.Later = nil, plan.Program
	}
	return plan
}
