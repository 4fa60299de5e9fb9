package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// Parked is a call that an actor has taken and cannot answer yet. Parking is the one way to keep a call: the node
// shows it in debug.inspect, hands it to the next behavior after a restart, and fails it if the actor stops.
// Once the call is answered, by anybody, the node forgets it and cancels its timeout.
type Parked struct {
	node   *Node
	call   *messages.Call
	serial uint64
	since  time.Time

	timeout, leave atomic.Pointer[Task]
}

// Park keeps a call until it is answered or forwarded. Parking it again returns the same Parked.
func (n *Node) Park(call *messages.Call) *Parked {
	n.mu.Lock()
	p, known := n.parked[call]
	if !known {
		n.parkings++
		p = &Parked{node: n, call: call, serial: n.parkings, since: call.Began}
		n.parked[call] = p
	}
	n.mu.Unlock()
	if !known {
		call.Observe(func(messages.Answer) { n.Unpark(call) })
		p.releaseIfAnswered()
	}
	return p
}

// SetTimeout has the actor call run at a time, if the call is still parked then. It replaces an earlier timeout.
func (p *Parked) SetTimeout(due time.Time, name string, run func()) {
	p.timeout.Swap(p.node.At(due, name, run)).Cancel()
	p.releaseIfAnswered()
}

// ClearTimeout cancels the timeout, if there is one.
func (p *Parked) ClearTimeout() { p.timeout.Swap(nil).Cancel() }

// OnLeave has the actor call run if the client leaves, or the daemon is about to hang up, while the call is parked.
func (p *Parked) OnLeave(run func()) {
	p.leave.Swap(p.node.WhenDone(p.call.Peer.Context(), "left", run)).Cancel()
	p.releaseIfAnswered()
}

// OnAnswer has the actor call run once the call is answered, which another actor may do.
func (p *Parked) OnAnswer(run func()) {
	notify := p.node.Callback("answered", run)
	p.call.Observe(func(messages.Answer) { notify() })
	if p.call.Answered() {
		notify()
	}
}

// releaseIfAnswered covers an answer from another goroutine that came too early to see what was just set up.
func (p *Parked) releaseIfAnswered() {
	if p.call.Answered() {
		p.node.Unpark(p.call)
		p.cancelTasks()
	}
}

func (p *Parked) cancelTasks() {
	p.ClearTimeout()
	p.leave.Swap(nil).Cancel()
}

// Unpark forgets a call, which may not be parked. It is safe in any goroutine.
func (n *Node) Unpark(call *messages.Call) {
	n.mu.Lock()
	p := n.parked[call]
	delete(n.parked, call)
	n.mu.Unlock()
	if p != nil {
		p.cancelTasks()
	}
}

// Forward makes a call another actor's to answer.
func (n *Node) Forward(to *Node, call *messages.Call) {
	n.Unpark(call)
	n.Send(to, call)
}

// parkedCalls returns the parked calls, oldest first.
func (n *Node) parkedCalls() []*Parked {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.SortedFunc(maps.Values(n.parked), func(a, b *Parked) int { return cmp.Compare(a.serial, b.serial) })
}

// AdmitReply reports whether to make a reply to a call now. If the client has left, the call is cancelled. If the
// client is not reading its replies, the actor calls retry when it has caught up, so that replies cannot pile up.
func (n *Node) AdmitReply(call *messages.Call, retry func()) bool {
	return !cancelIfLeft(call) && !call.Peer.Congested(n.Callback("caught up", retry))
}

// ReserveReply counts a reply of about this size against its connection's limit while it is being made, so that other
// actors do not all start on theirs meanwhile. The caller must call release once it has replied.
func ReserveReply(call *messages.Call, size int64) (release func()) {
	const worthCounting = 64 << 10
	peer, ok := call.Peer.(interface {
		Reserve(size int64) (release func())
	})
	if !ok || size < worthCounting {
		return func() {}
	}
	return peer.Reserve(size)
}

// cancelIfLeft drops the call of a client that has left, since it may have left thousands for others to wait behind.
func cancelIfLeft(call *messages.Call) bool {
	// The context also ends at a restart, when a query that can be answered still is.
	left := call.Peer.Context().Err() != nil && call.Peer.Gone()
	if left {
		call.Cancel()
	}
	return left
}

// HungUpOn reports whether it is the daemon that ends a connection, as at a restart, and not its client.
func HungUpOn(peer messages.Peer) bool {
	return errors.Is(context.Cause(peer.Context()), messages.Unavailable)
}
