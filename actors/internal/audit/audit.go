// Package audit is the actor that writes the audit log. The reply to an audited request is sent only after
// the request's line has been written, and no other actor waits for the file.
package audit

import (
	"time"

	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// stallAfter is how long a write may take before the log counts as stalled.
const stallAfter = 250 * time.Millisecond

// Stalled tells the actor that admits requests whether the audit log has stopped taking lines.
type Stalled bool

type actor struct {
	node     *node.Node
	recorder *Recorder
	gate     *node.Node // gets Stalled
	queue    []entry    // the first is being written

	slow bool // that write has taken longer than stallAfter
	full bool // the log is a pipe with no room for another line
}

// entry is a line to write, or else a function to call once the lines before it are written.
type entry struct {
	line *line
	then func()
}

// abandon says that the worker is exiting without waiting for the audit log any longer.
type abandon struct{ done chan struct{} }

// Auditor is the address of the actor. It is safe in any goroutine.
type Auditor struct {
	node     *node.Node // nil if the audit log is off
	recorder *Recorder
}

// Start starts the actor, if the recorder has an audit log.
func Start(parent *node.Node, recorder *Recorder, gate *node.Node) Auditor {
	auditor := Auditor{recorder: recorder}
	if recorder.Audit != nil {
		auditor.node = parent.Spawn("audit", "audit", node.Router, func(n *node.Node) node.Behavior {
			a := &actor{node: n, recorder: recorder, gate: gate}
			a.checkRoom()
			return a
		})
	}
	return auditor
}

// Watch has a call recorded before its client hears the answer.
func (a Auditor) Watch(call *messages.Call) {
	a.recorder.watch(call, func(l line) { a.node.Tell(entry{line: &l}) })
	if a.recorder.audits(call) {
		call.DelayReply(func(send func()) { a.node.Tell(entry{then: send}) })
	}
}

// Close waits until every line so far is written. After the timeout, the rest go to the daemon's log instead.
func (a Auditor) Close(timeout time.Duration) {
	if a.node == nil {
		return
	}
	written, logged := make(chan struct{}), make(chan struct{})
	a.node.Tell(entry{then: func() { close(written) }})
	select {
	case <-written:
	case <-time.After(timeout):
		a.node.Tell(abandon{logged})
		<-logged
	}
}

func (a *actor) Vitals() messages.Vitals {
	if a.slow || a.full {
		return messages.Vitals{State: "stalled"}
	}
	return node.Counted(len(a.queue), "queued")
}

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case entry:
		a.queue = append(a.queue, msg)
		if len(a.queue) == 1 {
			a.advance()
		}
	case abandon:
		for _, e := range a.queue {
			if e.line != nil {
				a.recorder.logUnwritten(*e.line)
			}
		}
		close(msg.done)
	}
}

// advance works through the queue, up to the next line that has to be written.
func (a *actor) advance() {
	for len(a.queue) > 0 && a.queue[0].line == nil {
		a.pop().then()
	}
	if len(a.queue) == 0 {
		return
	}
	next := *a.queue[0].line
	stall := a.node.After(stallAfter, "stall", func() { a.set(&a.slow, true) })
	a.node.Go("written", func() { a.recorder.write(next) }, func() {
		stall.Cancel()
		a.pop()
		a.checkRoom() // The gate hears of a full pipe before this line's client can send its next request.
		a.set(&a.slow, false)
		a.advance()
	})
}

func (a *actor) pop() entry {
	first := a.queue[0]
	a.queue[0], a.queue = entry{}, a.queue[1:]
	return first
}

// checkRoom notices a full pipe before a request has run whose line would not fit.
func (a *actor) checkRoom() {
	if !a.full && !a.recorder.pollRoom(0) {
		a.set(&a.full, true)
		a.node.Go("room", func() {
			for !a.recorder.pollRoom(-1) {
			}
		}, func() { a.set(&a.full, false) })
	}
}

// set changes one of the two reasons for a stall, and tells the gate if that changes anything.
func (a *actor) set(reason *bool, value bool) {
	was := a.slow || a.full
	*reason = value
	if now := a.slow || a.full; now != was {
		a.node.Send(a.gate, Stalled(now))
	}
}
