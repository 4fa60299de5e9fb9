package listing

import (
	"maps"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// workspaces answers workspace.list. A workspace is listed if it has a live process, or a service between two runs.
func (a *actor) workspaces(r *messages.WorkspaceList, children []*child.Child) *messages.Workspaces {
	survey := new(proc.Survey)
	members := a.host.Members(survey, r.Shows)
	byWorkspace := map[string][]*child.Child{}
	for _, c := range children {
		name := c.Spec.Workspace
		byWorkspace[name] = append(byWorkspace[name], c)
		if members[name] == nil && !c.Ended() && r.Shows(name) {
			members[name] = []int{}
		}
	}
	list := &messages.Workspaces{Workspaces: []messages.WorkspaceRow{}}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		row, pids := workspaceRow(name, byWorkspace[name]), slices.Compact(slices.Sorted(slices.Values(members[name])))
		row.Ports, _ = survey.PortsOf(pids)
		row.MemoryBytes = proc.Memory(pids)
		if len(byWorkspace[name]) == 0 { // It has only what ended commands left behind.
			for _, pid := range pids {
				info, _ := a.host.Lister.Info(pid) // It may have ended meanwhile.
				row.LastActive = later(row.LastActive, info.Started)
			}
		}
		row.LastActive = messages.Timestamp(row.LastActive)
		list.Workspaces = append(list.Workspaces, row)
	}
	return list
}

func workspaceRow(name string, children []*child.Child) messages.WorkspaceRow {
	row := messages.WorkspaceRow{Name: name, Clients: []string{}}
	running := map[string]int{}
	for _, c := range children {
		if !c.Ended() {
			running[c.Handle.Kind]++
		}
		if c.Spec.Client != "" {
			row.Clients = append(row.Clients, c.Spec.Client)
		}
		row.LastActive = later(row.LastActive, c.Handle.Created)
		if exit := c.Handle.Exit(); exit != nil {
			row.LastActive = later(row.LastActive, exit.At)
		}
		for _, stream := range c.Handle.Streams {
			row.LastActive = later(row.LastActive, stream.LastOutput())
		}
	}
	slices.Sort(row.Clients)
	row.Clients = slices.Compact(row.Clients)
	row.Processes, row.Terminals = running[child.KindProcess], running[child.KindTerminal]
	row.Services = running[child.KindService]
	return row
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
