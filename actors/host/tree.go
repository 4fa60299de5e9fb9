package host

import (
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// Tree is a set of processes that are listed and stopped together, such as a child and its descendants.
// Actors know trees only through this interface, so they do not depend on how the members are found.
type Tree interface {
	// Members returns the pids of the live processes, sorted. It is safe in any goroutine.
	Members() []int
	// Surveyed is Members for a list, which asks about many trees at once. It is safe in any goroutine.
	Surveyed(*proc.Survey) []int
	// Ports returns the TCP ports on which those processes listen, sorted, and the pids whose sockets are hidden.
	// It is safe in any goroutine.
	Ports(*proc.Survey) (ports, hidden []int)
	// Signaller prepares to end the tree, beginning with the given signal.
	Signaller(first unix.Signal) Signaller
}

// Signaller sends the signals of one stop. Its methods are those of proc.Stop.
type Signaller interface {
	Step(kill bool) (alive []int, err error)
	Resume(asked proc.Mark)
	Hidden() []int
	Close()
}

// Search returns the tree whose members are found by searching /proc.
func Search(scope proc.Scope) Tree { return searchedTree{scope} }

type searchedTree struct{ scope proc.Scope }

func (t searchedTree) Members() []int { return t.scope.Members() }

func (t searchedTree) Surveyed(survey *proc.Survey) []int { return survey.Members(t.scope) }

func (t searchedTree) Ports(survey *proc.Survey) (ports, hidden []int) { return survey.Ports(t.scope) }

func (t searchedTree) Signaller(first unix.Signal) Signaller { return proc.NewStop(t.scope, first) }

// cgroupTree is a tree that has a cgroup. The search still finds its members, since one may have moved to another
// cgroup. But the kernel does the killing, which no fork outruns and which reaches other users' processes.
type cgroupTree struct {
	Tree
	group cgroup.Group
}

func (t cgroupTree) Signaller(first unix.Signal) Signaller {
	return cgroupSignaller{t.Tree.Signaller(first), t.group}
}

type cgroupSignaller struct {
	Signaller
	group cgroup.Group
}

func (s cgroupSignaller) Step(kill bool) (alive []int, err error) {
	if kill {
		s.group.Kill()
	}
	return s.Signaller.Step(kill)
}

// WholeTree is the handle's process and its descendants. It is safe in any goroutine.
func (h *Handle) WholeTree() Tree {
	if group := h.cgroup(); group != "" {
		return cgroupTree{Search(h.Tree()), group}
	}
	return Search(h.Tree())
}

// OnlyProcess is the handle's process without its descendants.
func (h *Handle) OnlyProcess() Tree { return Search(h.host.Family.Only(h.Process)) }

// Job is what a shell on the handle's terminal has started since a moment, and until another unless that is nil.
func (h *Handle) Job(shell int, since proc.Mark, until *proc.Mark) Tree {
	return Search(h.host.Family.Job(h.Process, h.Marker(), shell, since).Until(until))
}
