// Package listing is the actor that answers the lists, which read /proc. That takes milliseconds, which no
// supervisor may spend, and making one list at a time bounds what a crowd of clients can make it cost.
package listing

import (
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
	switch r := call.Request.(type) {
	case *messages.ProcessExists:
		exists, err := proc.ExistsNamed(r.Name)
		call.Finish(&messages.Existence{Exists: exists}, err)
	case *messages.ProcessList:
		call.Finish(a.processes(r, request.Children))
	case *messages.TerminalList:
		list := &messages.Terminals{Sessions: []messages.TerminalRow{}}
		for _, c := range request.Children {
			if row := a.terminalRow(c); r.All || !row.Exited {
				list.Sessions = append(list.Sessions, row)
			}
		}
		call.Reply(list)
	case *messages.ServiceList:
		list := &messages.Services{Services: []messages.ServiceRow{}}
		survey := new(proc.Survey)
		for _, c := range request.Children {
			list.Services = append(list.Services, ServiceRow(c.Spec, c.Summary.Service, survey))
		}
		call.Reply(list)
	default:
		call.Unhandled()
	}
}

func (a *actor) processes(r *messages.ProcessList, children []*child.Child) (*messages.Processes, error) {
	infos, err := a.host.Lister.List()
	tracked := map[int]bool{}
	for _, c := range children {
		tracked[c.Handle.Pid] = !c.Ended()
	}
	list := &messages.Processes{Processes: make([]messages.ProcessRow, 0, len(infos))}
	for _, info := range infos {
		if (!r.Tracked || tracked[info.Pid]) && (r.Name == "" || info.Matches(r.Name)) {
			row := ProcessRow(info)
			row.Tracked = tracked[info.Pid]
			list.Processes = append(list.Processes, row)
		}
	}
	return list, err
}
