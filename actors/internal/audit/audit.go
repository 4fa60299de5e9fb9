// Package audit is the actor that writes the audit log. The reply to an audited request is sent only after
// the request's line has been written, and no other actor waits for the file.
package audit

import (
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

type actor struct {
	node     *node.Node
	recorder *Recorder
	queue    []entry // the first is being written
}

// entry is a line to write, or else a function to call once the lines before it are written.
type entry struct {
	line *line
	then func()
}

// Auditor is the address of the actor. It is safe in any goroutine.
type Auditor struct {
	node     *node.Node // nil if the audit log is off
	recorder *Recorder
}

// Start starts the actor, if the recorder has an audit log.
func Start(parent *node.Node, recorder *Recorder) Auditor {
	auditor := Auditor{recorder: recorder}
	if recorder.Audit != nil {
		auditor.node = parent.Spawn("audit", "audit", node.Router, func(n *node.Node) node.Behavior {
			return &actor{node: n, recorder: recorder}
		})
	}
	return auditor
}

// Watch has a call recorded before its client hears the answer.
func (a Auditor) Watch(call *messages.Call) {
	a.recorder.watch(call, func(l line) { a.node.Tell(entry{line: &l}) })
	if a.recorder.audits(call) {
		call.DelayReply(a.Flush)
	}
}

// Flush calls done once every line that the actor has been sent so far is written.
func (a Auditor) Flush(done func()) {
	if a.node == nil {
		done()
		return
	}
	a.node.Tell(entry{then: done})
}

func (a *actor) Vitals() messages.Vitals { return node.Counted(len(a.queue), "queued") }

func (a *actor) Receive(msg any) {
	a.queue = append(a.queue, msg.(entry))
	if len(a.queue) == 1 {
		a.advance()
	}
}

// advance works through the queue, up to the next line that has to be written.
func (a *actor) advance() {
	for len(a.queue) > 0 && a.queue[0].line == nil {
		a.pop().then()
	}
	if len(a.queue) > 0 {
		next := *a.queue[0].line
		a.node.Go("written", func() { a.recorder.write(next) }, func() {
			a.pop()
			a.advance()
		})
	}
}

func (a *actor) pop() entry {
	first := a.queue[0]
	a.queue[0], a.queue = entry{}, a.queue[1:]
	return first
}
