package supervisor

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// spawn makes a child. The keeper takes a while, so other requests go on meanwhile. The child's actor begins
// with the calls. Then done is given the child, or the reason why there is none.
func (t *table) spawn(plan host.Plan, done func(*actors.Child, error), calls ...*messages.Call) {
	switch {
	case t.shuttingDown:
		done(nil, errStopping)
		return
	case t.closed[plan.Workspace]:
		done(nil, errClosed(plan.Workspace))
		return
	}
	e := t.add(plan.Key, plan.Spec.(actors.Spec))
	t.open(plan, 0, func(handle *host.Handle, err error) {
		if err == nil {
			child, spawn := t.env.Prepare(t.node, handle, true, calls...)
			t.attach(e, child, spawn)
			done(child, nil)
			return
		}
		t.remove(e)
		done(nil, err)
		for _, msg := range e.queued {
			if call, ok := msg.(*messages.Call); ok {
				call.Fail(messages.NotFound.Errorf("%q did not start", e.spec.Name))
			}
		}
	})
}

// spawnActor gives a child its actor: below its workspace's, or below this one if it is in the unnamed workspace.
func (t *table) spawnActor(e *entry, spawn func(parent *actors.Node) *actors.Node) {
	var node *actors.Node
	spawned := func() {
		e.node = node
		for _, msg := range e.queued {
			t.node.Send(node, msg)
		}
		e.queued = nil
	}
	if e.spec.Workspace == "" {
		node = spawn(t.node)
		spawned()
		return
	}
	report := t.node.Callback("actor spawned", spawned)
	t.node.Send(t.peers.workspaces, spawnChild{e.spec.Workspace, func(parent *actors.Node) {
		node = spawn(parent)
		report()
	}})
}

// A start that finds no descriptors is tried this often, while ended children give up theirs.
const maxAttempts, firstRetryDelay = 5, 5 * time.Millisecond

// open makes a handle. It also frees descriptors when they run short, so that starts and connections find some.
func (t *table) open(plan host.Plan, attempt int, done func(*host.Handle, error)) {
	var handle *host.Handle
	var err error
	t.node.Go("spawned", func() { handle, err = t.env.Host.Open(plan) }, func() {
		none := errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
		if none || err == nil && handle.FewDescriptorsLeft() {
			t.peers.freeDescriptors()
		}
		if none && attempt+1 < maxAttempts && !t.shuttingDown {
			t.node.After(firstRetryDelay<<attempt, "retry", func() { t.open(plan, attempt+1, done) })
			return
		}
		done(handle, err)
	})
}

// orFail returns a done for spawn that fails the call, or else calls started if that is set.
func orFail(call *messages.Call, started func(*actors.Child)) func(*actors.Child, error) {
	return func(child *actors.Child, err error) {
		if err != nil {
			call.Fail(err)
		} else if started != nil {
			started(child)
		}
	}
}
