package node

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// Task is a function that an actor has arranged to run later, as one of its messages. A task runs at most once.
// It is dropped on arrival if it was cancelled, or if the actor has been restarted since.
type Task struct {
	node       *Node
	name       string // what traces and debug.inspect call it
	run        func()
	generation int
	claimed    atomic.Bool // it has run, or was cancelled

	due  time.Time   // zero unless it is a timer
	stop func() bool // stops the timer or the watch that would post it; may be nil
	// ownsGoroutine says that it is posted by a goroutine with nothing else to do, so the actor may keep that one.
	ownsGoroutine bool
}

func (n *Node) newTask(name string, run func()) *Task {
	return &Task{node: n, name: name, run: run, generation: n.generation}
}

func (t *Task) post() { t.node.Tell(t) }

// When has the actor call run when a source outside the tree says so. The source must call notify in a goroutine
// of its own, unless its cancel is called first.
func (n *Node) When(name string, source func(notify func()) (cancel func() bool), run func()) *Task {
	return n.await(n.newTask(name, run), source)
}

func (n *Node) await(t *Task, source func(notify func()) func() bool) *Task {
	t.ownsGoroutine = true
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending[t] = struct{}{}
	t.stop = source(t.post)
	return t
}

// At has the actor call run at a time.
func (n *Node) At(due time.Time, name string, run func()) *Task {
	t := n.newTask(name, run)
	t.due = due
	return n.await(t, func(notify func()) func() bool { return n.system.clock.AfterFunc(due.Sub(n.Now()), notify) })
}

// After has the actor call run after a while.
func (n *Node) After(d time.Duration, name string, run func()) *Task {
	return n.At(n.Now().Add(d), name, run)
}

// WhenDone has the actor call run when ctx ends.
func (n *Node) WhenDone(ctx context.Context, name string, run func()) *Task {
	return n.When(name, func(notify func()) func() bool { return context.AfterFunc(ctx, notify) }, run)
}

// Go does work that blocks in a goroutine of its own, and then has the actor call done.
func (n *Node) Go(name string, work, done func()) {
	t := n.newTask(name, done)
	t.ownsGoroutine = true
	go func() {
		defer t.post()
		defer func() {
			if reason := recover(); reason != nil { // The actor panics in its place, so that the worker lives.
				stack := debug.Stack()
				t.run = func() { panic(fmt.Sprintf("%v\n%s", reason, stack)) }
			}
		}()
		work()
	}()
}

// Callback returns a function that any goroutine may call to have the actor call run.
func (n *Node) Callback(name string, run func()) func() { return n.newTask(name, run).post }

// Cancel drops the task, which may be nil or have run already. It is safe in any goroutine.
func (t *Task) Cancel() {
	if t != nil {
		t.claim()
	}
}

// claim reports whether the task was still wanted. From now on it is not.
func (t *Task) claim() bool {
	if t.claimed.Swap(true) {
		return false
	}
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	if t.stop != nil {
		t.stop()
		delete(t.node.pending, t)
	}
	return true
}

// dropTasks cancels everything that the present behavior has arranged.
func (n *Node) dropTasks() {
	n.generation++
	n.mu.Lock()
	defer n.mu.Unlock()
	for t := range n.pending {
		t.stop()
	}
	clear(n.pending)
}
