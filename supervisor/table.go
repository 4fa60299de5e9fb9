package supervisor

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// table is one kind of child, in every workspace: all that run, and the newest of those that have ended.
type table struct {
	node  *actors.Node
	env   *actors.Env
	peers *peers
	kind  string
	// The daemon's limit also bounds the ended children that are kept.
	limits limits

	// running includes the children that are being spawned, so that clients who race cannot pass the limit.
	running      int
	counts       map[string]counts // by workspace
	shuttingDown bool
	closed       map[string]bool // the workspaces that are being stopped

	byKey map[string]*entry
	names names
	byPid map[int]*entry // the newest of each pid
	ended []*entry       // oldest first, without those that are pinned

	// pidChanged, if set, learns that a pid has come to mean one of these children, or no longer does.
	pidChanged func(pid int, ours bool)
}

type entry struct {
	key    string
	spec   actors.Spec
	child  *actors.Child // nil while it is being spawned
	node   *actors.Node  // nil until it has an actor
	queued []any         // the messages that have come for it meanwhile
	ended  bool
	// pinned keeps the record of a process.exec from making way for newer ones, while its client has more to pull.
	pinned bool
}

// noteReached lets the audit log and a confirmation name the workspace that a call acts on.
func (e *entry) noteReached(call *messages.Call) {
	if e.spec.Workspace != "" {
		call.Reached.Store(&e.spec.Workspace)
	}
}

// What a supervisor is told, besides the messages of package actors.
type (
	// adopted is a child of an earlier worker.
	adopted struct{ handle *host.Handle }
	// shed says that descriptors are running out, so the oldest records of ended children must give theirs up.
	shed struct{}
	// shutdown says that the daemon is stopping. The supervisor closes told once it has told its children.
	shutdown struct{ told chan<- struct{} }
	// gather collects the children for a list, from this table and then from the next ones.
	gather struct {
		request actors.ListRequest
		next    []*actors.Node
	}
)

// runningCount tells the root how many children of a kind are running.
type runningCount struct {
	kind    string
	running int
}

func newTable(n *actors.Node, env *actors.Env, peers *peers, kind string, limits limits) *table {
	return &table{
		node: n, env: env, peers: peers, kind: kind, limits: limits,
		counts: map[string]counts{}, closed: map[string]bool{},
		byKey: map[string]*entry{}, names: names{}, byPid: map[int]*entry{},
	}
}

func (*table) vitals() messages.Vitals { return messages.Vitals{State: "running"} }

// receive handles the messages that every supervisor gets.
func (t *table) receive(msg any) {
	switch msg := msg.(type) {
	case adopted:
		child, spawn := t.env.Prepare(t.node, msg.handle, false)
		if child.Unlisted {
			t.spawnActor(&entry{spec: child.Spec}, spawn)
			return
		}
		e := t.add(msg.handle.Key, child.Spec)
		t.attach(e, child, spawn)
		t.refresh(e)
	case actors.Changed:
		if e := t.byKey[msg.Key]; e != nil {
			changed := *e.child // The lister may still be reading the old one.
			changed.Summary = msg.Summary
			e.child = &changed
		}
	case actors.Ended:
		t.end(t.byKey[msg.Key])
	case actors.Unpin:
		t.unpin(t.byKey[msg.Key])
	case actors.Forget:
		t.remove(t.byKey[msg.Key])
	case shed:
		// A quarter go, rounded up. The newest few are spared, since their clients may be about to read them.
		const spared = 4
		for range (len(t.ended) - spared + 3) / 4 {
			t.remove(t.ended[0])
		}
	case shutdown:
		t.shuttingDown = true
		for _, e := range t.byKey {
			t.send(e, actors.Shutdown{})
		}
		close(msg.told)
	case gather:
		t.gather(msg)
	case closeWorkspace:
		t.closed[msg.name] = true
		msg.closed(t.stoppables(msg.name))
	case reopenWorkspace:
		delete(t.closed, msg.name)
	case callChild:
		if e := t.byKey[msg.key]; e != nil {
			t.send(e, msg.call)
		} else {
			msg.call.Fail(messages.NotFound.Errorf("the %s is gone", t.kind))
		}
	}
}

// refresh notes an exit that a client may know of before the child's actor has reported it.
func (t *table) refresh(e *entry) {
	if e.child != nil && e.child.Ended() {
		t.end(e)
	}
}

func (t *table) add(key string, spec actors.Spec) *entry {
	e := &entry{key: key, spec: spec, pinned: spec.Exec}
	t.byKey[key] = e
	t.names.add(e)
	t.count(spec.Workspace, +1, 0)
	return e
}

func (t *table) attach(e *entry, child *actors.Child, spawn func(parent *actors.Node) *actors.Node) {
	e.child = child
	if pid := child.Handle.Pid; pid != 0 {
		t.byPid[pid] = e
		t.notePid(pid, true)
	}
	t.spawnActor(e, spawn)
}

func (t *table) notePid(pid int, ours bool) {
	if t.pidChanged != nil {
		t.pidChanged(pid, ours)
	}
}

func (t *table) send(e *entry, msg any) {
	if call, ok := msg.(*messages.Call); ok {
		e.noteReached(call)
	}
	if e.node == nil {
		e.queued = append(e.queued, msg)
		return
	}
	t.node.Send(e.node, msg)
}

func (t *table) end(e *entry) {
	if e == nil || e.ended {
		return
	}
	e.ended = true
	t.count(e.spec.Workspace, -1, 0)
	// Pinned records have a limit too, or a client that never pulls would use up the descriptors.
	endedAndPinned := len(t.byKey) - t.running - len(t.ended)
	e.pinned = e.pinned && endedAndPinned <= t.limits.daemon
	t.keepRecord(e)
}

func (t *table) unpin(e *entry) {
	if e != nil && e.pinned {
		e.pinned = false
		t.keepRecord(e)
	}
}

// keepRecord adds an ended child to the records that make way for newer ones, unless it is pinned.
func (t *table) keepRecord(e *entry) {
	if !e.ended || e.pinned {
		return
	}
	t.ended = append(t.ended, e)
	t.count(e.spec.Workspace, 0, +1)
	if len(t.ended) > t.limits.daemon {
		t.dropOneRecord(e.spec.Workspace)
	}
}

// remove drops an entry. No call reaches its actor after this, so the actor can stop without losing one.
func (t *table) remove(e *entry) {
	if e == nil {
		return
	}
	delete(t.byKey, e.key)
	t.names.remove(e)
	switch {
	case !e.ended:
		t.count(e.spec.Workspace, -1, 0)
	case !e.pinned:
		t.ended = without(t.ended, e)
		t.count(e.spec.Workspace, 0, -1)
	}
	if e.child == nil {
		return
	}
	if pid := e.child.Handle.Pid; t.byPid[pid] == e {
		delete(t.byPid, pid)
		t.notePid(pid, false)
	}
	t.send(e, actors.Retire{})
}

// without removes an entry from a list, in constant time if it is the first.
func without(entries []*entry, e *entry) []*entry {
	if len(entries) > 0 && entries[0] == e {
		entries[0] = nil
		return entries[1:]
	}
	return slices.DeleteFunc(entries, func(other *entry) bool { return other == e })
}

// list has the lister answer a call about these children.
func (t *table) list(call *messages.Call) { t.gather(gather{request: actors.ListRequest{Call: call}}) }

func (t *table) gather(g gather) {
	for _, e := range t.byKey {
		if e.child != nil {
			g.request.Children = append(g.request.Children, e.child)
		}
	}
	if len(g.next) == 0 {
		t.node.Send(t.peers.lister, g.request)
		return
	}
	t.node.Send(g.next[0], gather{g.request, g.next[1:]})
}

// stoppables returns a workspace's children, each with the request that stops it. Its failed services become stopped.
func (t *table) stoppables(workspace string) (children []stoppable) {
	for _, e := range t.byKey {
		if e.spec.Workspace != workspace {
			continue
		}
		child := stoppable{table: t.node, key: e.key}
		switch {
		case t.kind == actors.KindTerminal:
			child.request = &messages.TerminalKill{}
		case t.kind == actors.KindService:
			child.request = &messages.ServiceStop{}
			t.send(e, actors.Dismiss{})
		case e.spec.Service == "":
			child.request = &messages.ProcessStop{}
		}
		children = append(children, child)
	}
	return children
}
