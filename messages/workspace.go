package messages

import (
	"strings"
	"time"
)

// WorkspaceVar is the environment variable that tells a child its workspace, and the command line which one to use.
const WorkspaceVar = "DESKBRID_WORKSPACE"

// FullName returns the name by which a request from anywhere finds a terminal or a service, such as shop/web.
// In the unnamed workspace it is /web.
func FullName(workspace, name string) string { return workspace + "/" + name }

// SplitName undoes FullName. A plain name is not full.
func SplitName(name string) (workspace, rest string, full bool) { return strings.Cut(name, "/") }

// Narrowed is what the lists share.
type Narrowed struct {
	InWorkspace *string `json:"in_workspace,omitempty" doc:"only what is in this workspace; empty for the unnamed one"`
}

// Shows reports whether the list includes a workspace.
func (n Narrowed) Shows(workspace string) bool {
	return n.InWorkspace == nil || *n.InWorkspace == workspace
}

// WorkspaceList is workspace.list.
type WorkspaceList struct {
	returns[Workspaces]
	Narrowed
}

// Workspaces is the reply to workspace.list.
type Workspaces struct {
	Workspaces []WorkspaceRow `json:"workspaces" doc:"one row a workspace, in the order of their names"`
}

// WorkspaceRow describes a workspace.
type WorkspaceRow struct {
	Name        string    `json:"name" doc:"empty for the unnamed one"`
	Clients     []string  `json:"clients" doc:"the labels of those who started things in it"`
	Processes   int       `json:"processes" doc:"running, those of services included"`
	Terminals   int       `json:"terminals" doc:"running"`
	Services    int       `json:"services" doc:"neither stopped nor failed"`
	MemoryBytes int64     `json:"memory_bytes" doc:"of all its trees, and of what ended commands left behind"`
	Ports       []int     `json:"ports" doc:"the TCP ports on which those listen"`
	LastActive  time.Time `json:"last_active" doc:"when something in it last started, printed or ended"`
}

// WorkspaceStop is workspace.stop.
type WorkspaceStop struct {
	returns[WorkspaceStopped]
	Name *string `json:"name,omitempty" doc:"the workspace; it must be given, and is empty for the unnamed one"`
}

func (r *WorkspaceStop) check(given) error {
	if r.Name == nil {
		return invalid("name", `is required; workspace.list shows the names, and "" is the unnamed workspace`)
	}
	return checkName("name", *r.Name)
}

// WorkspaceStopped is the reply to workspace.stop and workspace.leave.
type WorkspaceStopped struct {
	Stopped int    `json:"stopped" doc:"how many processes were alive in it, descendants included"`
	Unseen  string `json:"unseen,omitempty" doc:"the orphans that still run because the kernel hides whose they are"`
}

// WorkspaceJoin is workspace.join.
type WorkspaceJoin struct {
	returns[Joined]
	StopOnExit bool `json:"stop_on_exit,omitempty" doc:"stop the workspace once its last member has left"`
	Number     int  `json:"number,omitempty" range:"1,1000000" doc:"the number that it had before a restart of the worker"`
}

// Joined is the reply to workspace.join.
type Joined struct {
	Number int `json:"number" doc:"the one that it asked for, else the lowest from 1 that no other member has"`
}

// WorkspaceLeave is workspace.leave.
type WorkspaceLeave struct {
	returns[WorkspaceStopped]
}
