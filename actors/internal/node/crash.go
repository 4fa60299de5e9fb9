package node

import "github.com/deskbrid/deskbrid/messages"

// crash makes an actor panic, or hang.
type crash struct{ hang bool }

func (c crash) strike() {
	if c.hang {
		select {}
	}
	panic(crashReason)
}

const crashReason = "debug.crash asked for this"

// Crash makes the actor panic, and answers the call once the actor is back. It is safe in any goroutine.
func (n *Node) Crash(call *messages.Call) {
	var fault crash
	n.mu.Lock()
	n.health.crashCalls = append(n.health.crashCalls, call)
	if r, ok := call.Request.(*messages.DebugCrash); ok {
		n.health.crashAgain, fault.hang = r.Again, r.Hang
	}
	stopped := n.health.stopped
	n.mu.Unlock()
	n.Tell(fault)
	if stopped {
		n.answerCrashes()
	}
}

// crashAgainIfAsked imitates a fault that strikes whenever the actor is built in full.
func (n *Node) crashAgainIfAsked() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.health.crashAgain > 0 && !n.health.gaveUp {
		n.health.crashAgain--
		panic(crashReason)
	}
}

func (n *Node) answerCrashes() {
	n.mu.Lock()
	calls := n.health.crashCalls
	n.health.crashCalls = nil
	n.mu.Unlock()
	for _, call := range calls {
		call.Reply(messages.Done{})
	}
}
