package actors

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// Tree lists the actors, each after its parent and its elder siblings.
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

// Find returns the actor that has a path, or a path that ends so, or a name.
func (s *System) Find(path string) (*Node, error) {
	path = strings.Trim(path, "/")
	var found []*Node
	for _, n := range s.all() {
		if n.path == path {
			return n, nil
		}
		if strings.HasSuffix(n.path, "/"+path) || path != "" && n.row().Name == path {
			found = append(found, n)
		}
	}
	switch len(found) {
	case 0:
		return nil, messages.NotFound.Errorf("no actor has the path %.128q; debug.tree lists them", path)
	case 1:
		return found[0], nil
	}
	return nil, messages.InvalidParams.Errorf("parameter \"path\" fits both %s and %s", found[0].path, found[1].path)
}

func (n *Node) row() messages.ActorRow {
	n.mu.Lock()
	defer n.mu.Unlock()
	return messages.ActorRow{
		Path: n.path, Kind: n.kind, Vitals: n.vitals,
		Mailbox: n.mailbox.UserMessageCount(), Processed: n.processed, Restarts: n.restarts,
	}
}

// Inspect describes the actor without disturbing it. It is safe anywhere.
func (n *Node) Inspect() *messages.ActorDetail {
	detail := &messages.ActorDetail{ActorRow: n.row(), Waiters: []messages.Waiter{}, Timers: []messages.Timer{}, Buffers: []messages.Buffer{}}
	n.mu.Lock()
	defer n.mu.Unlock()
	detail.LastFailure = n.incident
	for _, p := range n.parked {
		if !p.call.Answered() {
			pid, _ := p.call.Peer.Credentials()
			detail.Waiters = append(detail.Waiters, messages.Waiter{Action: p.call.Action.Name, PeerPid: pid, WaitedMs: messages.MillisOf(time.Since(p.since))})
		}
	}
	for t := range n.tasks {
		if t.timer != nil {
			detail.Timers = append(detail.Timers, messages.Timer{Name: t.name, DueMs: messages.MillisOf(max(0, time.Until(t.due)))})
		}
	}
	slices.SortFunc(detail.Timers, func(a, b messages.Timer) int { return cmp.Compare(a.DueMs, b.DueMs) })
	if b, ok := n.behavior.(buffered); ok {
		detail.Buffers = append(detail.Buffers, b.Buffers()...)
	}
	return detail
}

type crash struct{}

// Crash makes the actor panic, and answers the call once it is back. It is safe anywhere.
func (n *Node) Crash(call *messages.Call) {
	n.mu.Lock()
	n.crashes = append(n.crashes, call)
	stopped := n.stopped
	n.mu.Unlock()
	if n.Tell(crash{}); stopped {
		n.answerCrashes()
	}
}

func (n *Node) answerCrashes() {
	n.mu.Lock()
	calls := n.crashes
	n.crashes = nil
	n.mu.Unlock()
	for _, call := range calls {
		call.Reply(messages.Done{})
	}
}

type tracer struct {
	peer messages.Peer
	path string
}

// signed is a message with its sender. Messages travel so only while somebody traces.
type signed struct {
	from *Node
	msg  any
}

// Trace tells a peer of each message to the actor and those below it, in place of what it traced before.
func (n *Node) Trace(peer messages.Peer) {
	n.system.retrace(peer, &tracer{peer, n.path})
	context.AfterFunc(peer.Context(), func() { n.system.retrace(peer) })
}

func (s *System) retrace(peer messages.Peer, tracers ...*tracer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.tracers.Swap(nil); old != nil {
		tracers = append(tracers, slices.DeleteFunc(slices.Clone(*old), func(t *tracer) bool { return t.peer == peer })...)
	}
	if len(tracers) > 0 {
		s.tracers.Store(&tracers)
	}
}

func (n *Node) trace(tracers []*tracer, from *Node, msg any, began time.Time) {
	// The messages that carry a trace to its reader would otherwise breed.
	if _, untraced := msg.(interface{ Untraced() }); untraced {
		return
	}
	trace := &messages.Trace{Receiver: n.path, Type: nameOf(msg), DurationUs: time.Since(began).Microseconds()}
	if from != nil {
		trace.Sender = from.path
	}
	for _, t := range tracers {
		if strings.HasPrefix(n.path+"/", t.path+"/") {
			t.peer.Notify(messages.Event{Event: messages.DebugMessage, Time: messages.Timestamp(began), Trace: trace})
		}
	}
}

// nameOf says what a message is, and nothing of what it holds.
func nameOf(msg any) string {
	switch msg := msg.(type) {
	case *messages.Call:
		return msg.Action.Name
	case *task:
		return msg.name
	}
	return reflect.Indirect(reflect.ValueOf(msg)).Type().Name()
}

// counted is the vitals of an actor whose state is a number of things.
func counted(n int, what string) messages.Vitals {
	if n == 0 {
		return messages.Vitals{State: "idle"}
	}
	return messages.Vitals{State: strconv.Itoa(n) + " " + what}
}
