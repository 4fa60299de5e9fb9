package supervisor

import (
	"context"
	"os"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/messages"
)

// rejoinTime is how long the members of a workspace get to join again after a restart has closed their connections.
const rejoinTime = time.Second

// members knows which connections have joined which workspace, and stops one when its last member leaves.
type members struct {
	node     *actors.Node
	peers    *peers
	rejoinBy time.Time
	byPeer   map[messages.Peer]*member
	groups   map[string]*group
}

type member struct {
	origin messages.Origin
	number int
	watch  *actors.Task // of its connection
}

// group is the members of one workspace.
type group struct {
	size       int
	stopOnExit bool // one of them has asked for it, and may have left since
}

func newMembers(n *actors.Node, peers *peers, rejoinBy time.Time) *members {
	return &members{
		node: n, peers: peers, rejoinBy: rejoinBy, byPeer: map[messages.Peer]*member{}, groups: map[string]*group{},
	}
}

func (ms *members) join(call *messages.Call, r *messages.WorkspaceJoin) (*messages.Joined, error) {
	peer, name := call.Peer, call.Origin.Workspace
	switch m := ms.byPeer[peer]; {
	case name == "":
		return nil, messages.InvalidParams.Errorf(`parameter "workspace" is required: the unnamed one has no members`)
	case m == nil:
		if ms.groups[name] == nil {
			ms.groups[name] = &group{}
		}
		ms.groups[name].size++
		number := ms.freeNumber(name, r.Number)
		ms.byPeer[peer] = &member{call.Origin, number, ms.node.WhenDone(peer.Context(), "left", func() {
			// If this worker is the one to hang up, the member will join the next.
			if !actors.HungUpOn(peer) {
				ms.leave(peer, nil)
			}
		})}
	case m.origin.Workspace != name:
		return nil, messages.Busy.Errorf("this connection is a member of %q; leave that first", m.origin.Workspace)
	}
	ms.groups[name].stopOnExit = ms.groups[name].stopOnExit || r.StopOnExit
	return &messages.Joined{Number: ms.byPeer[peer].number}, nil
}

// freeNumber returns the wanted number if no member of the workspace has it, and otherwise the lowest free one from 1.
func (ms *members) freeNumber(workspace string, wanted int) int {
	taken := map[int]bool{0: true}
	for peer, m := range ms.byPeer {
		// An MCP server that replaces another at once may get here before the news that the other has gone.
		if m.origin.Workspace == workspace && !peer.Gone() {
			taken[m.number] = true
		}
	}
	for next := 1; taken[wanted]; next++ {
		wanted = next
	}
	return wanted
}

// leave ends a membership, if there is one. The call is nil if the member has hung up.
func (ms *members) leave(peer messages.Peer, call *messages.Call) {
	answer := func(messages.Answer) {}
	if call != nil {
		ms.node.Park(call)
		answer = call.Settle
	}
	m := ms.byPeer[peer]
	if m == nil {
		answer(messages.Answer{Result: &messages.WorkspaceStopped{}})
		return
	}
	m.watch.Cancel()
	delete(ms.byPeer, peer)
	ms.node.At(ms.rejoinBy, "leave", func() {
		name := m.origin.Workspace
		g := ms.groups[name]
		g.size--
		if g.size == 0 {
			delete(ms.groups, name)
		}
		if g.size > 0 || !g.stopOnExit {
			answer(messages.Answer{Result: &messages.WorkspaceStopped{}})
			return
		}
		// The stop goes the way of any request, so that it is audited, and held if the config says so.
		pid, uid := peer.Credentials()
		stop := messages.NewCall(&messages.WorkspaceStop{Name: &name}, &ownPeer{pid, uid}, answer)
		stop.Origin = m.origin
		ms.node.Send(ms.peers.confirmations, stop)
	})
}

// ownPeer is the client of a call that the daemon makes itself. It never leaves.
type ownPeer struct{ pid, uid int }

func newOwnPeer() *ownPeer { return &ownPeer{os.Getpid(), os.Geteuid()} }

func (p *ownPeer) Credentials() (pid, uid int) { return p.pid, p.uid }
func (*ownPeer) Context() context.Context      { return context.Background() }
func (*ownPeer) Gone() bool                    { return false }
func (*ownPeer) Congested(func()) bool         { return false }
func (*ownPeer) Notify(messages.Event)         {}
