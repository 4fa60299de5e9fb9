package host

import "github.com/deskbrid/deskbrid/actors/host/proc"

// children returns the handles of the processes that the daemon has started, ended or not, that pick accepts.
func (h *Host) children(pick func(key, workspace string) bool) (children []*Handle) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, handle := range h.handles {
		if handle.Process != nil && !handle.Stranger && pick(key, handle.Workspace) {
			children = append(children, handle)
		}
	}
	return children
}

// Workspace is all that was started in a workspace, other than the trees of the children with the spared keys.
// It includes what was left behind by children whose handles are gone.
func (h *Host) Workspace(name string, spared map[string]bool) Tree {
	var leaders []*proc.Process
	for _, child := range h.children(func(key, workspace string) bool { return workspace == name && !spared[key] }) {
		leaders = append(leaders, child.Process)
	}
	return Search(h.Family.Workspace(name, leaders, spared))
}

// Members returns the live processes of each workspace that is wanted and has any.
func (h *Host) Members(survey *proc.Survey, wanted func(workspace string) bool) map[string][]int {
	children, held := h.children(func(_, workspace string) bool { return wanted(workspace) }), map[string]bool{}
	for _, child := range children {
		held[child.Key] = true
	}
	members := survey.Orphans(h.Family, func(key, workspace string) bool { return wanted(workspace) && !held[key] })
	for _, child := range children {
		if pids := child.WholeTree().Surveyed(survey); len(pids) > 0 {
			members[child.Workspace] = append(members[child.Workspace], pids...)
		}
	}
	return members
}
