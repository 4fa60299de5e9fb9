package actors

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// A stopOrder is a stop that has begun. It is in the ledger, so that KILL follows whoever dies meanwhile.
type stopOrder struct {
	Signal   unix.Signal    `json:"signal"`
	Scope    messages.Scope `json:"scope"`
	Deadline time.Time      `json:"deadline"`
	Forget   bool           `json:"forget,omitempty"` // afterwards the record goes too
	Asked    *proc.Mark     `json:"asked,omitempty"`  // set once the signal is sent: from just before that
}

// stop is the carrying out of a stopOrder.
type stop struct {
	ending *host.Ending
	next   *task
	calls  []*messages.Call
}

func (p *process) requestStop(call *messages.Call, r messages.Stop, order stopOrder) {
	switch order.Scope = r.Scope; {
	case order.Scope != "":
	case p.handle.Stranger:
		order.Scope = messages.ScopeProcess
	default:
		order.Scope = messages.ScopeTree
	}
	if r.Signal != "" {
		order.Signal = r.Signal.Number()
	}
	if r.Once {
		err := p.signalOnce(order)
		call.Finish(&messages.Stopped{Status: p.child.status()}, err)
		return
	}
	p.stop.calls = append(p.stop.calls, call)
	p.beginStop(order, p.env.grace(r.Timeout))
	call.TookEffect(nil)
}

// signalOnce is a stop that neither waits nor escalates. If it is forgotten and lives on, so does its actor.
func (p *process) signalOnce(order stopOrder) error {
	if _, err := proc.NewStop(p.scope(order.Scope), order.Signal).Step(false); err != nil {
		return Refusal("stop", p.handle.Pid, err)
	}
	if order.Forget {
		p.Forgotten = true
		p.save()
		p.node.Send(p.node.parent, Forget{p.handle.Key})
	}
	return nil
}

func (p *process) killAfter() {
	p.Killed = p.handle.Exit() == nil
	p.beginStop(stopOrder{Signal: unix.SIGTERM, Scope: messages.ScopeTree}, p.env.grace(nil))
}

// beginStop starts a stop, or adds to the one under way: the earlier deadline and the wider scope hold.
func (p *process) beginStop(order stopOrder, grace time.Duration) {
	if p.env.Stopping.Load() && order.Signal == unix.SIGTERM {
		order.Signal = 0 // the daemon sends that to everything as it stops
	}
	order.Deadline = time.Now().Add(grace)
	old := p.Order
	if old != nil {
		order.Forget = order.Forget || old.Forget
		if old.Deadline.Before(order.Deadline) {
			order.Deadline = old.Deadline
		}
		if old.Scope == messages.ScopeTree {
			order.Scope = old.Scope
		}
	}
	p.Order = &order
	if old != nil && old.Scope == order.Scope && old.Signal == order.Signal {
		// Many programs take a second TERM for "skip the cleanup".
		order.Asked, p.stop.ending.Deadline = old.Asked, order.Deadline
	} else {
		p.prepareStop()
	}
	p.save()
	p.step()
}

func (p *process) scope(scope messages.Scope) proc.Scope {
	if scope == messages.ScopeProcess {
		return p.env.Host.Family.Only(p.handle.Process)
	}
	return p.handle.Tree()
}

func (p *process) prepareStop() {
	p.stop.ending = host.NewEnding(p.scope(p.Order.Scope), p.Order.Signal, p.Order.Deadline)
}

func (p *process) resumeStop() {
	if p.prepareStop(); p.Order.Asked != nil {
		p.stop.ending.Resume(*p.Order.Asked)
	}
	p.stop.next = p.node.after(0, "stop", p.step)
}

func (p *process) step() {
	p.node.cancel(p.stop.next)
	first := p.Order.Asked == nil
	if first {
		p.Order.Asked = new(proc.NewMark())
	}
	again, survivors, err := p.stop.ending.Step(time.Now())
	if first && again > 0 || p.stop.ending.Escalated && !p.Escalated {
		p.Escalated = p.Escalated || p.stop.ending.Escalated
		p.save()
	}
	switch {
	case err != nil:
		p.finishStop(Refusal("stop", p.handle.Pid, err))
	case survivors != nil:
		failure := messages.Timeout.Errorf("cannot stop %d: processes %v are alive 2 s after KILL", p.handle.Pid, survivors)
		failure.Survivors = survivors
		p.finishStop(failure)
	case again > 0:
		p.stop.next = p.node.after(again, "stop", p.step)
	case p.exited:
		p.finishStop(nil)
	}
	// Otherwise all are dead, and the exit, which is on its way, steps once more.
}

func (p *process) finishStop(err error) {
	order, calls := p.Order, p.stop.calls
	p.Order, p.stop = nil, stop{}
	// In the ledger too, since the reply can be ahead of the word to the keeper.
	p.Forgotten = p.Forgotten || err == nil && order.Forget
	if p.save(); p.Forgotten {
		p.node.Send(p.node.parent, Forget{p.handle.Key})
	}
	p.reportRun()
	p.takeAll()
	for _, call := range calls {
		call.Finish(&messages.Stopped{Status: p.child.status(), Escalated: p.Escalated}, err)
	}
	p.tryAll()
}
