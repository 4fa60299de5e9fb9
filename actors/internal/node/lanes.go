package node

import (
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// maxStreak is how long an actor works through its mailbox in order. After that, the client whose request it
// has just handled must take turns with the others.
const maxStreak = 5 * time.Millisecond

// lane is one client's requests that wait inside an actor, in order, while other clients' requests go ahead.
// A lane exists only while it is paused or has requests, and it survives a restart.
type lane struct {
	queue     []any
	pauses    int
	scheduled bool // a laneTurn is in the mailbox
}

// laneTurn tells an actor to handle some of the requests in a lane. It goes to the back of the mailbox each time,
// so lanes take turns with each other, with timers and with output.
type laneTurn struct{ peer messages.Peer }

// callIn returns the call that a message is or carries, or nil.
func callIn(msg any) *messages.Call {
	switch msg := msg.(type) {
	case *messages.Call:
		return msg
	case interface{ CarriedCall() *messages.Call }:
		return msg.CarriedCall()
	}
	return nil
}

// Pause keeps a client's later requests from this actor until resume is called, which the actor must do once.
func (n *Node) Pause(peer messages.Peer) (resume func()) {
	l := n.laneOf(peer)
	l.pauses++
	return func() {
		l.pauses--
		n.schedule(peer)
	}
}

// HasLanes reports whether any client's requests are waiting in a lane.
func (n *Node) HasLanes() bool {
	for _, l := range n.lanes {
		if len(l.queue) > 0 {
			return true
		}
	}
	return false
}

func (n *Node) laneOf(peer messages.Peer) *lane {
	if n.lanes == nil {
		n.lanes = map[messages.Peer]*lane{}
	}
	if n.lanes[peer] == nil {
		n.lanes[peer] = &lane{}
	}
	return n.lanes[peer]
}

func (n *Node) schedule(peer messages.Peer) {
	if l := n.lanes[peer]; l != nil && l.pauses == 0 && !l.scheduled {
		l.scheduled = true
		n.Tell(laneTurn{peer})
	}
}

// diverted puts a call in its client's lane if it has to wait there, and reports whether it did.
func (n *Node) diverted(msg any) bool {
	call := callIn(msg)
	if call == nil || n.lanes[call.Peer] == nil && !n.pauseIfCongested(call.Peer) {
		return false
	}
	l := n.lanes[call.Peer]
	l.queue = append(l.queue, msg)
	return true
}

// takeTurn handles a lane's requests for up to maxStreak.
func (n *Node) takeTurn(peer messages.Peer) {
	l := n.lanes[peer]
	l.scheduled = false
	if l.pauses == 0 && len(l.queue) == 0 {
		delete(n.lanes, peer)
	}
	defer n.schedule(peer)
	for began := time.Now(); l.pauses == 0 && len(l.queue) > 0 && !n.pauseIfCongested(peer); {
		msg := l.queue[0]
		l.queue[0], l.queue = nil, l.queue[1:]
		n.handle(nil, msg)
		if time.Since(began) > maxStreak {
			return
		}
	}
}

// pauseIfCongested pauses a client that is not reading its replies, so that they cannot pile up.
func (n *Node) pauseIfCongested(peer messages.Peer) bool {
	var resume func()
	if n.options.Role == Router || !peer.Congested(n.Callback("caught up", func() { resume() })) {
		return false
	}
	resume = n.Pause(peer)
	return true
}

// noteWork adds the time since began to the streak, and gives this client a lane if the streak is too long.
func (n *Node) noteWork(peer messages.Peer, began time.Time) {
	n.streak += time.Since(began)
	switch {
	case n.Idle():
		n.streak = 0
	case n.streak > maxStreak:
		n.streak = 0
		n.laneOf(peer)
		n.schedule(peer)
	}
}

// resumeLanes ends every pause, because the behavior that would have ended them is gone.
func (n *Node) resumeLanes() {
	for peer, l := range n.lanes {
		l.pauses = 0
		n.schedule(peer)
	}
}
