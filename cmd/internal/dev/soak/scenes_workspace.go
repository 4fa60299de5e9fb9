package soak

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// stopWorkspaces fills two workspaces and stops them in turn. Each stop must end all of one, and none of the other.
func (u *user) stopWorkspaces() {
	// One name begins with the other, so a stop that compares only a prefix ends too much.
	names := []string{u.name, u.name + "-other"}
	u.rng.Shuffle(2, func(i, j int) { names[i], names[j] = names[j], names[i] })
	first, second := u.fillWorkspace(names[0]), u.fillWorkspace(names[1])
	u.stopWorkspace(names[0], first)
	for _, pid := range second {
		if !u.daemon.Runs(pid) {
			u.failf("%d of the workspace %s did not outlive the stop of %s", pid, names[1], names[0])
		}
	}
	u.stopWorkspace(names[1], second)
}

// fillWorkspace returns the pids of what it could start. A start whose reply is lost is left for the stop to find.
func (u *user) fillWorkspace(name string) (pids []int) {
	u.workspace = name
	leaveOrphan := shellRun(`trap '' TERM; setsid sleep 1000 >/dev/null 2>&1 & echo $!`, u.tag())
	if ran, err := ask(u, leaveOrphan, messages.LimitReached); err == nil {
		orphan, err := strconv.Atoi(strings.TrimSpace(ran.Stdout))
		u.check(err)
		pids = append(pids, orphan)
	}
	if c, orphan := u.startStubborn(u.anyKind()); c != nil {
		pids = append(pids, c.pid, orphan)
	}
	if name == u.name { // A service anywhere else would leave a record that the state of rest lacks.
		start := &messages.ServiceStart{Service: service, Command: "exec sleep 1000"}
		start.Shell = true
		if row, err := ask(u, start, messages.LimitReached); err == nil && row.Pid != nil {
			pids = append(pids, *row.Pid)
		}
	}
	return pids
}

func (u *user) stopWorkspace(name string, pids []int) {
	must(u, &messages.WorkspaceStop{Name: &name})
	if i := slices.IndexFunc(pids, u.daemon.Runs); i >= 0 {
		u.failf("%d outlived the stop of its workspace %s", pids[i], name)
	}
	u.count("workspaces: processes stopped", int64(len(pids)))
}
