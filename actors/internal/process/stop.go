package process

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/listing"
	"github.com/deskbrid/deskbrid/messages"
)

// requestStop takes process.stop or terminal.kill. The order has that action's defaults.
func (l *Lifecycle) requestStop(call *messages.Call, r messages.Stop, order stopOrder) {
	switch {
	case r.Scope != "":
		order.Scope = r.Scope
	case l.self.Handle.Stranger:
		order.Scope = messages.ScopeProcess
	default:
		order.Scope = messages.ScopeTree
	}
	if r.Signal != "" {
		order.Signal = r.Signal.Number()
	}
	if r.Once {
		err := l.signalOnce(order)
		call.Finish(&messages.Stopped{Status: child.Status(l.self.Handle), RunID: l.self.Spec.RunID}, err)
		return
	}
	l.self.Node.Park(call)
	l.stopCalls = append(l.stopCalls, call)
	l.beginStop(order, l.self.Grace(r.Timeout))
	call.TookEffect(nil)
}

// signalOnce is a stop that neither waits nor escalates. If the process is forgotten and lives on, so does its actor.
func (l *Lifecycle) signalOnce(order stopOrder) error {
	if _, err := l.tree(order.Scope).Signaller(order.Signal).Step(false); err != nil {
		return Refusal("stop", l.self.Handle.Pid, err)
	}
	if order.Forget {
		l.record.Forgotten = true
		l.save()
		l.self.TellSupervisor(child.Forget{Key: l.self.Handle.Key})
	}
	return nil
}

// politeOrder is the stop of the whole tree, in the way that the child was started with.
func (l *Lifecycle) politeOrder() stopOrder {
	return stopOrder{Signal: cmp.Or(l.self.Spec.StopSignal.Number(), unix.SIGTERM), Scope: messages.ScopeTree}
}

// stopPolitely begins that stop, with the default grace period.
func (l *Lifecycle) stopPolitely() { l.beginStop(l.politeOrder(), l.self.Grace(nil)) }

func (l *Lifecycle) killAfter() {
	l.record.Killed = l.record.Killed || l.self.Handle.Exit() == nil
	l.stopPolitely()
}

// beginStop starts a stop, or merges the order into the one under way.
func (l *Lifecycle) beginStop(order stopOrder, grace time.Duration) {
	if l.shuttingDown && order.Signal == unix.SIGTERM {
		order.Signal = 0 // A second TERM could cut a program's cleanup short.
	}
	order.Deadline = l.self.Node.Now().Add(grace)
	old := l.record.Order
	switch l.state {
	case running:
		l.state = stopping
	case exited:
		l.state = sweeping
	case stopping, sweeping:
		order.merge(old)
	case closed: // The node fails any call as the actor stops.
		return
	}
	l.record.Order = &order
	if old != nil && old.Scope == order.Scope && old.Signal == order.Signal {
		// The signal is not sent again, because many programs take a second TERM for "skip the cleanup".
		order.SignalledAt, l.stop.Ending.Deadline = old.SignalledAt, order.Deadline
	} else {
		l.prepareStop()
	}
	l.save()
	l.step()
}

// merge keeps the earlier deadline and the wider scope of two orders.
func (o *stopOrder) merge(old *stopOrder) {
	o.Forget = o.Forget || old.Forget
	if old.Deadline.Before(o.Deadline) {
		o.Deadline = old.Deadline
	}
	if old.Scope == messages.ScopeTree {
		o.Scope = old.Scope
	}
}

func (l *Lifecycle) tree(scope messages.Scope) host.Tree {
	if scope == messages.ScopeProcess {
		return l.trees.OnlyProcess()
	}
	return l.trees.WholeTree()
}

func (l *Lifecycle) prepareStop() {
	if l.stop != nil {
		l.stop.Cancel()
	}
	order := l.record.Order
	ending := host.NewTreeEnding(l.tree(order.Scope), order.Signal, order.Deadline)
	l.stop = &child.Stop{Node: l.self.Node, Name: "stop", Ending: ending, Report: l.stepped}
}

// resumeStop carries on with the stop of an earlier actor.
func (l *Lifecycle) resumeStop() {
	l.state = stopping
	l.prepareStop()
	if asked := l.record.Order.SignalledAt; asked != nil {
		l.stop.Ending.Resume(*asked)
	}
	// The first step is a message of its own, because the actor is still being built.
	l.self.Node.After(0, "stop", func() {
		if l.Stopping() {
			l.step()
		}
	})
}

// step signals whoever is due. The first step also records who has had the signal.
func (l *Lifecycle) step() {
	order := l.record.Order
	if order.SignalledAt != nil {
		l.stop.Step()
		return
	}
	order.SignalledAt = new(proc.NewMark())
	l.stop.Step()
	if l.Stopping() {
		l.save()
	}
}

func (l *Lifecycle) stepped(progress child.Progress) {
	if l.stop.Ending.Escalated && !l.record.Escalated {
		l.record.Escalated = true
		l.save()
	}
	switch pid := l.self.Handle.Pid; {
	case !progress.Over:
	case progress.Err != nil:
		l.finishStop(Refusal("stop", pid, progress.Err))
	case progress.Survivors != nil:
		failure := messages.Timeout.Errorf(
			"cannot stop %d: processes %v are alive 2 s after KILL", pid, progress.Survivors)
		failure.Survivors = progress.Survivors
		l.finishStop(failure)
	case l.state == sweeping:
		l.finishStop(nil)
	default:
		// All are dead, but the keeper has yet to report the exit. That steps once more.
	}
}

func (l *Lifecycle) finishStop(err error) {
	h, order, calls := l.self.Handle, l.record.Order, l.stopCalls
	unseen := listing.HiddenOrphans(l.stop.Ending.Hidden())
	l.record.Order, l.stop, l.stopCalls = nil, nil, nil
	if l.state == sweeping {
		l.state = exited
	} else {
		l.state = running
	}
	// The ledger gets this too, since the reply can reach the client before the keeper hears of it.
	l.record.Forgotten = l.record.Forgotten || err == nil && order.Forget
	l.save()
	if l.record.Forgotten {
		l.self.TellSupervisor(child.Forget{Key: h.Key})
	}
	l.reportRun()
	l.output.TakeAll()
	for _, call := range calls {
		call.Finish(&messages.Stopped{
			Status: child.Status(h), Escalated: l.record.Escalated, Unseen: unseen, RunID: l.self.Spec.RunID,
		}, err)
	}
	l.waiters.TryAll()
}
