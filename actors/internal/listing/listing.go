// Package listing is the actor that answers the lists, which read /proc. That takes milliseconds, which no
// supervisor may spend, and making one list at a time bounds what a crowd of clients can make it cost.
package listing

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// Request asks for a call to be answered, given the children that it is about.
type Request struct {
	Call     *messages.Call
	Children []*child.Child
}

type actor struct {
	host *host.Host
}

// New returns the actor's behavior.
func New(h *host.Host) node.Behavior { return &actor{h} }

func (*actor) Vitals() messages.Vitals { return messages.Vitals{State: "idle"} }

// CarriedCall has the node treat the request as it does a call: clients take turns, and one that has left is skipped.
func (r Request) CarriedCall() *messages.Call { return r.Call }

func (a *actor) Receive(msg any) {
	request := msg.(Request)
	call := request.Call
	slices.SortFunc(request.Children, func(a, b *child.Child) int { return a.Handle.Created.Compare(b.Handle.Created) })
	survey := new(proc.Survey)
	switch r := call.Request.(type) {
	case *messages.ProcessExists:
		exists, err := proc.ExistsNamed(r.Name)
		call.Finish(&messages.Existence{Exists: exists}, err)
	case *messages.ProcessList:
		call.Finish(a.processes(r, request.Children))
	case *messages.TerminalList:
		list := &messages.Terminals{Sessions: []messages.TerminalRow{}}
		for _, c := range request.Children {
			if !r.Shows(c.Spec.Workspace) {
				continue
			}
			if row := a.terminalRow(c, survey); r.All || !row.Exited {
				list.Sessions = append(list.Sessions, row)
			}
		}
		call.Reply(list)
	case *messages.ServiceList:
		list := &messages.Services{Services: []messages.ServiceRow{}}
		for _, c := range request.Children {
			if r.Shows(c.Spec.Workspace) {
				list.Services = append(list.Services, ServiceRow(c.Spec, c.Summary.Service, survey))
			}
		}
		call.Reply(list)
	case *messages.QuestionList:
		call.Reply(questions(r, request.Children))
	case *messages.WorkspaceList:
		call.Reply(a.workspaces(r, request.Children))
	default:
		call.Unhandled()
	}
}

func (a *actor) processes(r *messages.ProcessList, children []*child.Child) (*messages.Processes, error) {
	infos, err := a.host.Lister.List()
	origins, tracked := map[int]messages.Origin{}, map[int]bool{}
	wanted := func(workspace string) bool { return r.Shows(workspace) && (workspace != "" || r.InWorkspace != nil) }
	for workspace, pids := range a.host.Members(new(proc.Survey), wanted) {
		for _, pid := range pids {
			origins[pid] = messages.Origin{Workspace: workspace}
		}
	}
	for _, c := range children {
		if !c.Ended() && r.Shows(c.Spec.Workspace) {
			origins[c.Handle.Pid], tracked[c.Handle.Pid] = c.Spec.Origin, true
		}
	}
	list := &messages.Processes{Processes: make([]messages.ProcessRow, 0, len(infos))}
	for _, info := range infos {
		origin, ours := origins[info.Pid]
		shown := (ours || r.InWorkspace == nil) && (!r.Tracked || tracked[info.Pid])
		if shown && (r.Name == "" || info.Matches(r.Name)) {
			row := ProcessRow(info)
			row.Tracked, row.Origin = tracked[info.Pid], origin
			list.Processes = append(list.Processes, row)
		}
	}
	return list, err
}
