// Package outline arranges actors for the views of deskbrid-ctl.
package outline

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// Node is an actor in the tree.
type Node struct {
	messages.ActorRow
	Children []*Node
}

// Base is the last part of the actor's path.
func (n *Node) Base() string { return n.Path[strings.LastIndexByte(n.Path, '/')+1:] }

// Workspaces is the path of the actor that supervises the named workspaces.
const Workspaces = "worker/workspaces"

// Workspace returns the name of the workspace that an actor is, or is in. It is "" for all other actors.
func Workspace(actor string) string {
	below, ok := strings.CutPrefix(actor, Workspaces+"/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(below, "/")
	return name
}

// Narrow drops the other workspaces and their children, unless workspace is "". The daemon's own actors stay.
func Narrow(actors []messages.ActorRow, workspace string) []messages.ActorRow {
	return slices.DeleteFunc(actors, func(a messages.ActorRow) bool {
		owned := a.Kind == "workspace" || slices.Contains(childKinds, a.Kind)
		return owned && workspace != "" && Workspace(a.Path) != workspace
	})
}

// Ended reports whether the actor's child has ended, so that the actor only keeps its record.
func (n *Node) Ended() bool { return n.State == "exited" || messages.ServiceState(n.State).Ended() }

// Forest is the actors that have no parent: the root, and any whose parent stopped while they were listed.
type Forest []*Node

// Build links actors to their parents and orders siblings.
func Build(actors []messages.ActorRow) Forest {
	var top Node
	nodes := make(map[string]*Node, len(actors))
	for _, actor := range actors {
		node, parent := &Node{ActorRow: actor}, cmp.Or(nodes[Parent(actor.Path)], &top)
		nodes[actor.Path], parent.Children = node, append(parent.Children, node)
	}
	Forest(top.Children).Sort(func(a, b *Node) int { return rank(a) - rank(b) })
	return top.Children
}

// Parent returns the path of an actor's parent, or "" for the root.
func Parent(actor string) string {
	dir, _ := path.Split(actor)
	return strings.TrimSuffix(dir, "/")
}

// mainSupervisors are the supervisors that people look for. Those that tend to have fewer children come first.
var mainSupervisors = []string{"terminals", "services", "processes", "workspaces"}

// childKinds are the kinds of actor that have a child, in the order in which a workspace lists them.
var childKinds = []string{"terminal", "service", "process"}

// rank puts the main supervisors first, children by kind, and ended actors last. Equals keep the daemon's order, the
// oldest first.
func rank(n *Node) int {
	if i := slices.Index(mainSupervisors, n.Base()); i >= 0 && n.Kind == "supervisor" {
		return i - len(mainSupervisors)
	}
	if n.Ended() {
		return len(childKinds)
	}
	return max(slices.Index(childKinds, n.Kind), 0)
}

// Sort orders every set of siblings, and keeps the order of those that compare equal.
func (f Forest) Sort(compare func(a, b *Node) int) {
	slices.SortStableFunc(f, compare)
	for _, node := range f {
		Forest(node.Children).Sort(compare)
	}
}

// Row is a node with the tree-drawing characters that precede its name.
type Row struct {
	*Node
	Branch string
}

// Rows lists the tree from top to bottom, without what lies below the folded paths.
func (f Forest) Rows(folded map[string]bool) (rows []Row) {
	var walk func(node *Node, branch, indent string)
	walk = func(node *Node, branch, indent string) {
		rows = append(rows, Row{node, branch})
		if folded[node.Path] {
			return
		}
		for i, child := range node.Children {
			if i < len(node.Children)-1 {
				walk(child, indent+"├ ", indent+"│ ")
			} else {
				walk(child, indent+"└ ", indent+"  ")
			}
		}
	}
	for _, root := range f {
		walk(root, "", "")
	}
	return rows
}
