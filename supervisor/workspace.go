package supervisor

import (
	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// workspace supervises the actors of one workspace's children, and carries out workspace.stop. Ids, pids, names and
// limits stay in the tables, which all workspaces share. The unnamed workspace has this actor only during a stop,
// since its children are right below the tables.
type workspace struct {
	node  *actors.Node
	env   *actors.Env
	peers *peers
	name  string

	stop  *workspaceStop   // nil unless one is under way
	calls []*messages.Call // that wait for it
}

// spawnChild asks a workspace to become the parent of a child's actor.
type spawnChild struct {
	workspace string
	spawn     func(parent *actors.Node)
}

func (w *workspace) Vitals() messages.Vitals {
	if w.stop != nil {
		return messages.Vitals{State: "stopping"}
	}
	return messages.Vitals{State: "running"}
}

// CanRunInline spares a start the hand-off to another thread. The steps of a stop read /proc, and so never run inline.
func (*workspace) CanRunInline(msg any) bool {
	_, spawns := msg.(spawnChild)
	return spawns
}

func (w *workspace) OnChildStop() { w.release() }

func (w *workspace) release() { w.node.Send(w.peers.workspaces, released{w.name}) }

func (w *workspace) Receive(msg any) {
	switch msg := msg.(type) {
	case spawnChild:
		msg.spawn(w.node)
	case *messages.Call:
		w.node.Park(msg)
		w.calls = append(w.calls, msg)
		if w.stop == nil {
			w.beginStop(nil, stopRecord{})
		} else {
			w.release()
		}
		msg.TookEffect(nil)
	case adopted:
		var record stopRecord
		msg.handle.Ledger.Recall(host.SlotState, &record)
		if record.Deadline.IsZero() {
			msg.handle.Discard()
			w.release()
			return
		}
		w.beginStop(msg.handle, record)
	}
}

// stopped answers those who wait for the stop.
func (w *workspace) stopped(reply *messages.WorkspaceStopped, err error) {
	for _, call := range w.calls {
		call.Finish(reply, err)
	}
	w.stop, w.calls = nil, nil
	w.release()
}
