package proc

import (
	"fmt"
	"slices"
	"syscall"
)

// A Family is one daemon's processes. The keeper is the parent and subreaper of every child,
// and each child leads a session. Scopes are used in the keeper or in the worker, its child.
//
// Orphans are looked for among the children of the keeper's main thread, so a keeper that
// spawns from another thread keeps that list short however many children it has.
type Family struct {
	Keeper, Worker int
	Instance       string
	// Cgroup is the folder in which each tree has a cgroup, or "".
	Cgroup string
	// Leads reports whether pid is a running child that the keeper itself started, which saves reading /proc about
	// it. It may be nil, and may be called from any goroutine.
	Leads func(pid int) bool
}

// Guard refuses, with ErrForbidden, the pids that must never get a signal.
func (f Family) Guard(pid int) error {
	switch {
	case pid <= 0:
		return fmt.Errorf("%w: %d is not the pid of one process", ErrForbidden, pid)
	case pid == 1:
		return fmt.Errorf("%w: pid 1 is init", ErrForbidden)
	case pid == f.Keeper || pid == f.Worker:
		return fmt.Errorf("%w: pid %d is the daemon itself", ErrForbidden, pid)
	}
	return nil
}

// Signal sends sig to p if Guard allows. It fails with ErrNotFound once p has been reaped.
func (f Family) Signal(p *Process, sig syscall.Signal) error {
	if err := f.Guard(p.pid); err != nil {
		return err
	}
	return p.send(sig, toProcess)
}

func (f Family) leads(pid int) bool { return f.Leads != nil && f.Leads(pid) }

// A Scope is a rule that picks processes. It costs nothing to make, and borrows the Processes it is given.
type Scope struct {
	family Family
	reach  reach
	roots  []*Process
	marker string
	tag    string   // of marker
	job    *jobRule // narrows a tree, if set
	// claims, if set, picks the markers in place of marker. The scope is then about no one process.
	claims func(marker string) bool

	mainFirst     bool
	askedByOthers map[int]bool
}

// reach is how far a scope extends from its roots.
type reach int

const (
	reachSelf        reach = iota
	reachDescendants       // descendants, by parentage
	reachTree              // those, and the keeper's orphans that came from the root
	reachFamily            // all that the keeper started
)

// Only is p alone.
func (f Family) Only(p *Process) Scope {
	return Scope{family: f, reach: reachSelf, roots: []*Process{p}}
}

// Below is any process and its descendants by parentage. One that was orphaned before we saw it has gone to init
// and cannot be told from an unrelated process. The daemon and its children are left out.
func (f Family) Below(p *Process) Scope {
	return Scope{family: f, reach: reachDescendants, roots: []*Process{p}}
}

// Tree is a child of the keeper and all its descendants, also after it has ended (see SetEnded).
// An orphan escapes only if it has left the tree's sessions and shows neither marker nor tag.
func (f Family) Tree(leader *Process, marker string) Scope {
	return Scope{family: f, reach: reachTree, roots: []*Process{leader}, marker: marker, tag: f.Tag(marker).String()}
}

// Workspace is several trees at once: those of the leaders, and the orphans of every tree in a workspace other than
// those of the children with the spared keys.
func (f Family) Workspace(name string, leaders []*Process, spared map[string]bool) Scope {
	own, sparedTags := f.Tag(f.Marker("any", name)), map[Tag]bool{}
	for key := range spared {
		sparedTags[f.Tag(f.Marker(key, name))] = true
	}
	return Scope{family: f, reach: reachTree, roots: leaders, claims: func(marker string) bool {
		if tag, ok := parseTag(marker); ok {
			return tag.sameWorkspace(own) && !sparedTags[tag]
		}
		key, workspace, ours := f.splitMarker(marker)
		return ours && workspace == name && !spared[key]
	}}
}

// Job is the part of a terminal's Tree that comes from a command typed at shell after since.
// It spares the shell, older processes, and whatever those have started meanwhile.
func (f Family) Job(leader *Process, marker string, shell int, since Mark) Scope {
	scope := f.Tree(leader, marker)
	scope.job = &jobRule{shell: shell, since: since}
	return scope
}

// Until narrows a Job so that it also spares what the shell starts after a moment, unless that is nil.
func (s Scope) Until(moment *Mark) Scope {
	s.job = &jobRule{shell: s.job.shell, since: s.job.since, until: moment}
	return s
}

// MainFirst, if on, has a Stop keep its first signal from all but the leader for as long as that lives.
func (s Scope) MainFirst(on bool) Scope {
	s.mainFirst = on
	return s
}

// AskedByOthers has a Stop treat some leaders as if it had sent them its first signal.
func (s Scope) AskedByOthers(pids map[int]bool) Scope {
	s.askedByOthers = pids
	return s
}

// Everything is every descendant of the keeper but the worker. Once the keeper is dead it is the given
// leaders, every process with a marker of this Instance, and their sessions and descendants.
func (f Family) Everything(leaders ...*Process) Scope {
	return Scope{family: f, reach: reachFamily, roots: leaders}
}

// target returns the process that the scope was asked about, or nil if it is no member.
func (s Scope) target() *Process {
	if s.reach == reachFamily || s.job != nil || s.claims != nil {
		return nil
	}
	return s.roots[0]
}

// Members returns the pids of the live processes in scope, sorted.
func (s Scope) Members() []int { return s.members(nil) }

func (s Scope) members(survey *Survey) []int {
	var pids []int
	_ = withDescriptors(func() error {
		t := newTracker(s)
		t.survey = survey
		found := t.scan()
		pids = make([]int, 0, len(found.members))
		for _, m := range found.members {
			if !m.dead() {
				pids = append(pids, m.pid)
			}
		}
		return found.err
	})
	slices.Sort(pids)
	return pids
}
