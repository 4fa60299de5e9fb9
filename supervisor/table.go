package supervisor

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// table is a supervisor's children: those that run, and the newest limit of those that have ended.
type table struct {
	*Tree
	node    *actors.Node
	limit   int
	running *atomic.Int32 // those being spawned too, so that clients who race cannot pass the limit

	byKey  map[string]*entry
	byName map[string]*entry // the newest of each name
	byPid  map[int]*entry    // likewise
	ended  []*entry          // oldest first

	// pidChanged, if set, learns that a pid has come to mean one of these children, or no longer does.
	pidChanged func(pid int, ours bool)
}

type entry struct {
	key, name string
	spec      actors.Spec
	child     *actors.Child // nil while it is being spawned
	queued    []any         // what has come for it meanwhile
	ended     bool
}

// adopted is a child of an earlier worker.
type adopted struct{ handle *host.Handle }

func (t *Tree) newTable(n *actors.Node, limit int, running *atomic.Int32) *table {
	return &table{
		Tree: t, node: n, limit: limit, running: running,
		byKey: map[string]*entry{}, byName: map[string]*entry{}, byPid: map[int]*entry{},
	}
}

func (t *table) Vitals() messages.Vitals {
	return messages.Vitals{State: "running"}
}

// receive handles what all supervisors hear.
func (t *table) receive(msg any) {
	switch msg := msg.(type) {
	case adopted:
		child := t.env.Start(t.node, msg.handle, false)
		if !child.Unlisted {
			e := t.add(msg.handle.Key, child.Spec.Name, child.Spec)
			t.attach(e, child)
			t.refresh(e)
		}
	case actors.Ended:
		t.end(t.byKey[msg.Key])
	case actors.Forget:
		t.remove(t.byKey[msg.Key])
	case actors.Shutdown:
		for _, e := range t.byKey {
			t.send(e, msg)
		}
	}
}

// full reports whether no more may run.
func (t *table) full() bool {
	if int(t.running.Load()) >= t.limit {
		for _, e := range t.byKey {
			t.refresh(e)
		}
	}
	return int(t.running.Load()) >= t.limit
}

// taken reports whether a name belongs to one that runs.
func (t *table) taken(name string) bool {
	e := t.byName[name]
	if e != nil {
		t.refresh(e)
	}
	return e != nil && !e.ended
}

// refresh notes an end that a client may know of before the child's actor has said so.
func (t *table) refresh(e *entry) {
	if e.child != nil && e.child.Ended() {
		t.end(e)
	}
}

// spawn makes a child. The keeper takes a while, so other requests go on meanwhile. A child that
// there is begins with the calls; done is told of it, or of why there is none.
func (t *table) spawn(plan host.Plan, name string, done func(*actors.Child, error), calls ...*messages.Call) {
	if t.env.Stopping.Load() {
		done(nil, errStopping)
		return
	}
	e := t.add(plan.Key, name, plan.Spec.(actors.Spec))
	var handle *host.Handle
	var err error
	t.node.Go("spawned", func() { handle, err = t.Host.Open(plan) }, func() {
		queued := e.queued
		if e.queued = nil; err != nil {
			t.remove(e)
		} else {
			t.attach(e, t.env.Start(t.node, handle, true, calls...))
		}
		done(e.child, err)
		for _, msg := range queued {
			if err == nil {
				t.send(e, msg)
			} else if call, ok := msg.(*messages.Call); ok {
				call.Fail(messages.NotFound.Errorf("%q did not start", name))
			}
		}
	})
}

func (t *table) add(key, name string, spec actors.Spec) *entry {
	e := &entry{key: key, name: name, spec: spec}
	if t.byKey[key] = e; name != "" {
		t.byName[name] = e
	}
	t.running.Add(1)
	return e
}

func (t *table) attach(e *entry, child *actors.Child) {
	e.child = child
	if pid := child.Handle.Pid; pid != 0 {
		if t.byPid[pid] = e; t.pidChanged != nil {
			t.pidChanged(pid, true)
		}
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
	t.running.Add(-1)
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
		t.ended = slices.DeleteFunc(t.ended, func(other *entry) bool { return other == e })
	} else {
		t.running.Add(-1)
	}
	if t.byName[e.name] == e {
		delete(t.byName, e.name)
		for _, older := range t.ended {
			if older.name == e.name {
				t.byName[e.name] = older
			}
		}
	}
	if e.child == nil {
		return
	}
	if pid := e.child.Handle.Pid; t.byPid[pid] == e {
		if delete(t.byPid, pid); t.pidChanged != nil {
			t.pidChanged(pid, false)
		}
	}
	t.node.Send(e.child.Node, actors.Retire{})
}

// survey has the census answer a list of these children, oldest first.
func (t *table) survey(call *messages.Call) {
	survey := actors.Survey{Call: call}
	for _, e := range t.byKey {
		if e.child != nil {
			survey.Children = append(survey.Children, e.child)
		}
	}
	slices.SortFunc(survey.Children, func(a, b *actors.Child) int { return a.Handle.Created.Compare(b.Handle.Created) })
	t.node.Send(t.census, survey)
}

// verb is how an error says what could not be done.
func verb(call *messages.Call) string {
	_, verb, _ := strings.Cut(call.Action.Name, ".")
	return cmp.Or(verbs[verb], verb)
}

var verbs = map[string]string{"info": "describe", "run": "run in", "screen": "show", "wait": "wait for", "write": "write to"}
