package supervisor

import (
	"slices"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// table is a supervisor's children: all that run, and the newest of those that have ended.
type table struct {
	node  *actors.Node
	env   *actors.Env
	peers *peers
	kind  string
	limit int // on the running children, and also on the ended ones that are kept

	// running includes the children that are being spawned, so that clients who race cannot pass the limit.
	running      int
	shuttingDown bool

	byKey  map[string]*entry
	byName map[string][]*entry // oldest first
	byPid  map[int]*entry      // the newest of each pid
	ended  []*entry            // oldest first

	// pidChanged, if set, learns that a pid has come to mean one of these children, or no longer does.
	pidChanged func(pid int, ours bool)
}

type entry struct {
	key    string
	spec   actors.Spec
	child  *actors.Child // nil while it is being spawned
	queued []any         // the messages that have come for it meanwhile
	ended  bool
}

// What a supervisor is told, besides the messages of package actors.
type (
	// adopted is a child of an earlier worker.
	adopted struct{ handle *host.Handle }
	// shed says that descriptors are running out, so the oldest records of ended children must give theirs up.
	shed struct{}
	// shutdown says that the daemon is stopping. The supervisor closes told once it has told its children.
	shutdown struct{ told chan<- struct{} }
)

// runningCount tells the root how many children of a kind are running.
type runningCount struct {
	kind    string
	running int
}

func newTable(n *actors.Node, env *actors.Env, peers *peers, kind string, limit int) *table {
	return &table{
		node: n, env: env, peers: peers, kind: kind, limit: limit,
		byKey: map[string]*entry{}, byName: map[string][]*entry{}, byPid: map[int]*entry{},
	}
}

func (*table) vitals() messages.Vitals { return messages.Vitals{State: "running"} }

// receive handles the messages that every supervisor gets.
func (t *table) receive(msg any) {
	switch msg := msg.(type) {
	case adopted:
		child := t.env.Start(t.node, msg.handle, false)
		if !child.Unlisted {
			e := t.add(msg.handle.Key, child.Spec)
			t.attach(e, child)
			t.refresh(e)
		}
	case actors.Changed:
		if e := t.byKey[msg.Key]; e != nil {
			changed := *e.child // The lister may still be reading the old one.
			changed.Summary = msg.Summary
			e.child = &changed
		}
	case actors.Ended:
		t.end(t.byKey[msg.Key])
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
	}
}

// full reports whether no more children may run.
func (t *table) full() bool {
	if t.running >= t.limit {
		for _, e := range t.byKey {
			t.refresh(e)
		}
	}
	return t.running >= t.limit
}

// named returns the newest child of a name, or nil.
func (t *table) named(name string) *entry {
	if entries := t.byName[name]; len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return nil
}

// taken reports whether a name belongs to a child that runs.
func (t *table) taken(name string) bool {
	e := t.named(name)
	if e != nil {
		t.refresh(e)
	}
	return e != nil && !e.ended
}

// refresh notes an exit that a client may know of before the child's actor has reported it.
func (t *table) refresh(e *entry) {
	if e.child != nil && e.child.Ended() {
		t.end(e)
	}
}

func (t *table) count(change int) {
	t.running += change
	t.node.Send(t.node.Parent(), runningCount{t.kind, t.running})
}

func (t *table) add(key string, spec actors.Spec) *entry {
	e := &entry{key: key, spec: spec}
	t.byKey[key] = e
	if spec.Name != "" {
		t.byName[spec.Name] = append(t.byName[spec.Name], e)
	}
	t.count(+1)
	return e
}

func (t *table) attach(e *entry, child *actors.Child) {
	e.child = child
	if pid := child.Handle.Pid; pid != 0 {
		t.byPid[pid] = e
		t.notePid(pid, true)
	}
}

func (t *table) notePid(pid int, ours bool) {
	if t.pidChanged != nil {
		t.pidChanged(pid, ours)
	}
}

func (t *table) send(e *entry, msg any) {
	if e.child == nil {
		e.queued = append(e.queued, msg)
		return
	}
	t.node.Send(e.child.Node, msg)
}

func (t *table) end(e *entry) {
	if e == nil || e.ended {
		return
	}
	e.ended, t.ended = true, append(t.ended, e)
	t.count(-1)
	if len(t.ended) > t.limit {
		t.remove(t.ended[0])
	}
}

// remove drops an entry. No call reaches its actor after this, so the actor can stop without losing one.
func (t *table) remove(e *entry) {
	if e == nil {
		return
	}
	delete(t.byKey, e.key)
	if e.ended {
		t.ended = without(t.ended, e)
	} else {
		t.count(-1)
	}
	if name := e.spec.Name; name != "" {
		t.byName[name] = without(t.byName[name], e)
		if len(t.byName[name]) == 0 {
			delete(t.byName, name)
		}
	}
	if e.child == nil {
		return
	}
	if pid := e.child.Handle.Pid; t.byPid[pid] == e {
		delete(t.byPid, pid)
		t.notePid(pid, false)
	}
	t.node.Send(e.child.Node, actors.Retire{})
}

// without removes an entry from a list, in constant time if it is the first.
func without(entries []*entry, e *entry) []*entry {
	if entries[0] == e {
		entries[0] = nil
		return entries[1:]
	}
	return slices.DeleteFunc(entries, func(other *entry) bool { return other == e })
}

// list has the lister answer a call about these children, oldest first.
func (t *table) list(call *messages.Call) {
	var children []*actors.Child
	for _, e := range t.byKey {
		if e.child != nil {
			children = append(children, e.child)
		}
	}
	slices.SortFunc(children, func(a, b *actors.Child) int { return a.Handle.Created.Compare(b.Handle.Created) })
	t.node.Send(t.peers.lister, actors.ListRequest{Call: call, Children: children})
}
