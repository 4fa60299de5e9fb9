package actors

import "time"

// A task is a message that an actor sends itself, to arrive later. It is its own token: one that was
// cancelled, or that an earlier incarnation sent, is dropped on arrival.
type task struct {
	name  string
	run   func()
	due   time.Time
	timer *time.Timer // nil unless it is a timeout
}

func (t *task) halt() {
	if t.timer != nil {
		t.timer.Stop()
	}
}

// at has the actor call run at a time.
func (n *Node) at(due time.Time, name string, run func()) *task {
	t := &task{name: name, run: run, due: due}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.expect(t)
	t.timer = time.AfterFunc(time.Until(due), func() { n.Tell(t) })
	return t
}

// after has the actor call run after a while.
func (n *Node) after(d time.Duration, name string, run func()) *task {
	return n.at(time.Now().Add(d), name, run)
}

// Go does work that blocks in a goroutine of its own, and then has the actor call done.
func (n *Node) Go(name string, work, done func()) {
	t := &task{name: name, run: done}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.expect(t)
	go func() {
		work()
		n.Tell(t)
	}()
}

func (n *Node) expect(t *task) {
	if n.tasks == nil {
		n.tasks = map[*task]struct{}{}
	}
	n.tasks[t] = struct{}{}
}

// take reports whether a task is still wanted, which from now on it is not.
func (n *Node) take(t *task) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, wanted := n.tasks[t]
	delete(n.tasks, t)
	return wanted
}

// cancel drops a task, which may be nil or have run.
func (n *Node) cancel(t *task) {
	if t != nil && n.take(t) {
		t.halt()
	}
}
