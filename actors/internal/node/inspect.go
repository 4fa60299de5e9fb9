package node

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// Tree lists the actors, each after its parent and in the order of their start.
func (s *System) Tree() *messages.Actors {
	nodes := s.all()
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) })
	children := map[*Node][]*Node{}
	for _, n := range nodes {
		children[n.parent] = append(children[n.parent], n)
	}
	tree := &messages.Actors{}
	var walk func(*Node)
	walk = func(parent *Node) {
		for _, n := range children[parent] {
			tree.Actors = append(tree.Actors, n.row())
			walk(n)
		}
	}
	walk(nil)
	return tree
}

// Find returns the actor that has this path, or a path with this ending, or a child of this name.
// A name may have been used again, so an actor whose child has ended gives way to one whose child has not.
func (s *System) Find(path string) (*Node, error) {
	path = strings.Trim(path, "/")
	ending := "/" + path
	var found []*Node
	for _, n := range s.all() {
		if n.path == path && !n.ended() {
			return n, nil
		}
		if strings.HasSuffix("/"+n.path, ending) || path != "" && n.row().Name == path {
			found = append(found, n)
		}
	}
	if len(found) == 0 {
		return nil, messages.NotFound.Errorf("no actor has the path %.128q; debug.tree lists them", path)
	}
	newest := slices.MaxFunc(found, func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) })
	switch live := slices.DeleteFunc(found, (*Node).ended); len(live) {
	case 0:
		return newest, nil
	case 1:
		return live[0], nil
	default:
		return nil, messages.InvalidParams.Errorf("parameter \"path\" fits both %s and %s", live[0].path, live[1].path)
	}
}

// ended reports whether the actor's child has ended.
func (n *Node) ended() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.vitals.State == "exited" || messages.ServiceState(n.vitals.State).Ended()
}

func (n *Node) row() messages.ActorRow {
	n.mu.Lock()
	defer n.mu.Unlock()
	row := messages.ActorRow{
		Path: n.path, Kind: n.options.Kind, Vitals: n.vitals,
		Mailbox: n.mailbox.UserMessageCount(), Processed: n.processed, Restarts: n.health.restarts,
	}
	if n.health.gaveUp {
		row.State = "failed"
	}
	return row
}

// Inspect describes the actor without disturbing it. It is safe in any goroutine.
func (n *Node) Inspect() *messages.ActorDetail {
	now := n.Now()
	detail := &messages.ActorDetail{
		ActorRow: n.row(), Waiters: []messages.Waiter{}, Timers: []messages.Timer{}, Buffers: []messages.Buffer{},
	}
	for _, p := range n.parkedCalls() {
		pid, _ := p.call.Peer.Credentials()
		waited := messages.MillisOf(now.Sub(p.since))
		waiter := messages.Waiter{Action: p.call.Action.Name, PeerPid: pid, WaitedMs: waited}
		detail.Waiters = append(detail.Waiters, waiter)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	detail.LastFailure = n.health.last
	for t := range n.pending {
		if !t.due.IsZero() {
			timer := messages.Timer{Name: t.name, DueMs: messages.MillisOf(max(0, t.due.Sub(now)))}
			detail.Timers = append(detail.Timers, timer)
		}
	}
	slices.SortFunc(detail.Timers, func(a, b messages.Timer) int { return cmp.Compare(a.DueMs, b.DueMs) })
	if b, ok := n.behavior.(buffers); ok {
		detail.Buffers = append(detail.Buffers, b.Buffers()...)
	}
	return detail
}

// Counted returns the vitals of an actor whose state is a number of things, such as "3 pending".
func Counted(n int, what string) messages.Vitals {
	if n == 0 {
		return messages.Vitals{State: "idle"}
	}
	return messages.Vitals{State: strconv.Itoa(n) + " " + what}
}
