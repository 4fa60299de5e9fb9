package supervisor

import (
	"cmp"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/messages"
)

// workspaces supervises the workspaces' actors. It starts one when something needs it, and stops it when nothing
// does, so a name that is not in use costs nothing.
type workspaces struct {
	node    *actors.Node
	env     *actors.Env
	peers   *peers
	byName  map[string]*usedWorkspace
	members *members
}

type usedWorkspace struct {
	node *actors.Node
	// uses counts the messages that the actor has been sent and has not released. They are counted here and not in
	// that actor, which could not know that one is on its way.
	uses int
}

// released says that a workspace's actor is done with one message: a child's actor has stopped, or a stop is over.
type released struct{ workspace string }

// newWorkspaces returns the behavior. The members of an earlier worker get until rejoinBy to join again.
func newWorkspaces(n *actors.Node, env *actors.Env, peers *peers, rejoinBy time.Time) actors.Behavior {
	return &workspaces{
		node: n, env: env, peers: peers, byName: map[string]*usedWorkspace{}, members: newMembers(n, peers, rejoinBy),
	}
}

func (*workspaces) Vitals() messages.Vitals { return messages.Vitals{State: "running"} }

func (s *workspaces) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		s.request(msg)
	case spawnChild:
		s.use(msg.workspace, msg)
	case adopted: // It is a stop that an earlier worker had begun.
		s.use(msg.handle.Workspace, msg)
	case released:
		w := s.byName[msg.workspace]
		w.uses--
		if w.uses == 0 {
			delete(s.byName, msg.workspace)
			w.node.Stop()
		}
	}
}

func (s *workspaces) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.WorkspaceList:
		s.node.Send(s.peers.processes, gather{actors.ListRequest{Call: call}, s.peers.tables()[1:]})
	case *messages.WorkspaceStop:
		s.use(*r.Name, call)
	case *messages.WorkspaceJoin:
		call.Finish(s.members.join(call, r))
	case *messages.WorkspaceLeave:
		s.members.leave(call.Peer, call)
	default:
		call.Unhandled()
	}
}

// use sends a message to a workspace's actor, which it starts if there is none.
func (s *workspaces) use(name string, msg any) {
	w := s.byName[name]
	if w == nil {
		w = &usedWorkspace{node: s.node.SpawnWith(cmp.Or(name, "(unnamed)"), actors.Options{
			Kind: "workspace", Role: actors.Resumable, BuildsInline: true,
			Build: func(n *actors.Node) actors.Behavior {
				return &workspace{node: n, env: s.env, peers: s.peers, name: name}
			},
		})}
		s.byName[name] = w
	}
	w.uses++
	s.node.Send(w.node, msg)
}
