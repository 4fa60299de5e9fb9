package node

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/deskbrid/deskbrid/messages"
)

// restartPolicy says how often an actor is restarted before its supervisor gives up on it.
type restartPolicy struct {
	max    int
	within time.Duration
	// backoff is the pause before the second restart. It doubles for each further one.
	backoff time.Duration
}

var policy = restartPolicy{max: 5, within: time.Minute, backoff: 10 * time.Millisecond}

// health is an actor's history of panics. Node.mu guards it.
type health struct {
	restarts int // every panic that it has survived
	last     *messages.Incident
	charged  []time.Time // the panics that count against the budget
	gaveUp   bool
	stopped  bool

	crashCalls []*messages.Call // each debug.crash that waits for the actor to be back
	crashAgain int              // how many more builds debug.crash has asked to fail
}

// failure is the reason with which an actor panics, so that its supervisor knows what happened.
type failure struct {
	node *Node
	// charged is false if a request caused the panic. That request is answered and does not come again,
	// so it cannot cause a loop, and a client cannot use up the budget of somebody's terminal.
	charged bool
	// repeated is true if the actor panicked while it was recovering from a panic.
	repeated bool
}

// resumed tells an actor that has panicked, and kept its behavior, that it carries on.
type resumed struct{}

// escalate records a recovered panic, if there is one, and passes it on to the supervisor.
func (n *Node) escalate(reason, current any, starting bool) {
	if reason == nil {
		return
	}
	incident := &messages.Incident{
		Time: messages.Timestamp(n.Now()), Message: nameOf(current), Reason: fmt.Sprint(reason),
	}
	n.LogError(nil).Str("handling", incident.Message).Str("reason", incident.Reason).Bytes("stack", debug.Stack()).
		Msg("actor panicked")
	n.mu.Lock()
	n.health.restarts++
	n.health.last = incident
	if n.behavior == nil {
		n.behavior = unbuilt{n}
	}
	n.mu.Unlock()

	if starting && n.GaveUp() { // No further start will take these calls.
		for _, p := range n.parkedCalls() {
			p.call.Fail(n.PanicError())
		}
	}
	f := failure{node: n, charged: true}
	if call := callIn(current); call != nil {
		call.Fail(n.PanicError())
		f.charged = starting
	}
	switch current.(type) {
	case crash:
		f.charged = false
	case resumed:
		f.repeated = true
	}
	panic(f)
}

// strategy is how every supervisor treats a child that has panicked. Until it decides, the child's mailbox is
// suspended, and messages queue.
type strategy struct{}

// HandleFailure implements actor.SupervisorStrategy.
func (strategy) HandleFailure(
	_ *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any,
) {
	f, ours := reason.(failure)
	if !ours || f.node.options.Role != Restartable || f.node.GaveUp() {
		supervisor.ResumeChildren(child)
		if ours && !f.repeated {
			f.node.Tell(resumed{})
		}
		return
	}
	restart := func() { supervisor.RestartChildren(child) }
	if pause := f.node.chargeRestart(f); pause > 0 {
		f.node.system.clock.AfterFunc(pause, restart)
		return
	}
	restart()
}

// chargeRestart returns the pause before a restart. If the budget is spent, the restart is the actor's last.
func (n *Node) chargeRestart(f failure) time.Duration {
	if !f.charged {
		return 0
	}
	now := n.Now()
	n.mu.Lock()
	h := &n.health
	h.charged = slices.DeleteFunc(h.charged, func(at time.Time) bool { return now.Sub(at) > policy.within })
	h.charged = append(h.charged, now)
	count := len(h.charged)
	h.gaveUp = count > policy.max
	n.mu.Unlock()

	switch {
	case count > policy.max:
		n.LogError(nil).Msgf("actor failed %d times within %v; from now on it only takes stops", count, policy.within)
	case count > 1:
		return policy.backoff << (count - 2)
	}
	return 0
}

// GaveUp reports whether the actor has spent its restart budget. It is then built one last time, and given no request
// but a stop. That last behavior should leave out whatever a stop does not need. GaveUp is safe in any goroutine.
func (n *Node) GaveUp() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.health.gaveUp
}

// PanicError returns the error for a request that is lost to a panic.
func (n *Node) PanicError() error {
	if n.GaveUp() {
		return messages.Internal.Errorf("the actor %s kept failing, so its child can only be stopped; "+
			"daemon.restart gives it a new actor", n.path)
	}
	return messages.Internal.Errorf(
		"the actor %s failed while it had this request; its child and output are intact", n.path)
}

// unbuilt stands in for a behavior whose Build has panicked.
type unbuilt struct{ node *Node }

func (unbuilt) Vitals() messages.Vitals { return messages.Vitals{State: "failed"} }

func (u unbuilt) Receive(msg any) {
	if call, ok := msg.(*messages.Call); ok {
		call.Fail(u.node.PanicError())
	}
}
