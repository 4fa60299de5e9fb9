package actors

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// process is the actor of one process. A terminal's actor is one too, with more.
//
//	running ── stop ──▶ stopping ── all dead ──▶ exited
//	   └──────────────── exit ─────────────────▶ exited ── stop ──▶ stopping (its descendants)
type process struct {
	leaf
	fate
	input   input
	exited  bool // the exit is known, and what was printed before it is taken in
	stop    stop
	retired bool // it ends once it has nothing left to do
	gone    bool

	atExit func() // a terminal's own part in its exit
}

// fate is what a process's actor has decided, and the next must stand by.
type fate struct {
	Order     *stopOrder `json:"order,omitempty"` // the stop that is under way
	Escalated bool       `json:"escalated,omitempty"`
	Killed    bool       `json:"killed,omitempty"`    // by kill_after
	Announced bool       `json:"announced,omitempty"` // its exit, as an event
	Forgotten bool       `json:"forgotten,omitempty"` // its id is gone, though it may live
}

func newProcess(n *Node, env *Env, c *Child) *process {
	p := &process{leaf: newLeaf(n, env, c), retired: c.Handle.Stranger}
	p.input = input{leaf: &p.leaf, device: &pipe{leaf: &p.leaf}}
	if !c.fresh {
		p.handle.Ledger.Recall(host.SlotState, &p.fate)
	}
	if p.retired = p.retired || p.Forgotten; p.Order != nil {
		p.resumeStop()
	}
	if limit := c.Spec.KillAfter; limit > 0 && !p.Killed {
		n.at(p.handle.Created.Add(limit.Duration()), "kill_after", p.killAfter)
	}
	return p
}

func (p *process) save() { p.handle.Ledger.Save(host.SlotState, &p.fate) }

func (p *process) Vitals() messages.Vitals {
	switch {
	case p.Order != nil:
		return p.vitals("stopping", p.handle.Pid)
	case p.exited:
		return p.vitals("exited", p.handle.Pid)
	case p.handle.Stranger:
		return p.vitals("watching", p.handle.Pid)
	}
	return p.vitals("running", p.handle.Pid)
}

func (p *process) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		p.catchUp(msg)
		p.request(msg)
	case woken:
		p.takeTurn()
		if !p.exited && p.handle.Exit() != nil {
			p.exit()
		}
		p.tryAll()
	case left:
		p.abandon(msg.waiter)
	case resumed:
		msg.retry()
	case verdict:
		p.input.judged(msg)
	case Launch:
		p.child.owner = msg.Owner
		p.node.Send(msg.Owner, RunStarted{p.handle})
		p.reportRun()
	case Halt:
		p.beginStop(stopOrder{Signal: unix.SIGTERM, Scope: messages.ScopeTree}, msg.Grace)
	case Retire:
		p.retired = true
	}
}

func (p *process) Settle() {
	p.child.fresh = false
	p.input.flush()
	p.handle.Arm(p.input.blocked)
	// A stranger's actor serves one request. One of ours may be retired before it has seen its own exit.
	if p.retired && !p.gone && p.Order == nil && (p.exited || p.handle.Stranger && len(p.waiters) == 0) {
		p.gone = true
		p.node.Stop()
	}
}

// catchUp takes an exit whose news is behind a call in the mailbox, as it is for an actor that was just rebuilt.
func (p *process) catchUp(call *messages.Call) {
	// A run must be there first, or it would miss the output that the ring cannot hold.
	if _, run := call.Request.(*messages.ProcessRun); !run && !p.exited && p.handle.Exit() != nil {
		p.Receive(woken{})
	}
}

func (p *process) exit() {
	// Drain first: the exit can arrive ahead of the last bytes.
	p.takeAll()
	p.exited = true
	// Before any reply, so that whoever hears of the exit finds its slot free.
	p.node.Send(p.node.parent, Ended{p.handle.Key})
	p.input.end()
	if p.atExit != nil {
		p.atExit()
	}
	if !p.Announced && !p.handle.Stranger {
		p.Announced = true
		p.save()
		p.env.announce(p.node, p.child, messages.ProcessExited, messages.TerminalExited, p.child.status())
	}
	switch {
	case p.Order != nil:
		p.step()
	case p.child.Spec.Service != "":
		// What a run leaves behind would hold the port that the next one needs.
		p.beginStop(stopOrder{Signal: unix.SIGTERM, Scope: messages.ScopeTree}, p.env.grace(nil))
	}
}

// reportRun tells a run's service once the whole tree is dead.
func (p *process) reportRun() {
	if p.child.owner != nil && p.exited && p.Order == nil {
		p.node.Send(p.child.owner, RunEnded{Key: p.handle.Key, Status: p.child.status()})
	}
}

func (p *process) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ProcessRun:
		p.run(call, r)
	case *messages.ProcessWait:
		p.wait(call, r)
	case *messages.ProcessInfo:
		p.park(&waiter{call: call, try: func(bool) bool { return p.describe(call) }}, nil)
	case *messages.ProcessSignal:
		call.Finish(messages.Done{}, p.signal(r.Signal))
	case *messages.ProcessStop:
		p.requestStop(call, r.Stop, stopOrder{Signal: unix.SIGTERM})
	case *messages.ProcessWrite:
		p.input.add(call, r.Timeout)
	case *messages.ProcessRead:
		if len(p.handle.Streams) == 0 {
			call.Fail(p.uncaptured())
			return
		}
		stream := p.stream(r.Streamed)
		p.read(call, &r.Read, stream, 0, func() bool { return p.exited && !stream.Open() })
	}
}

func (p *process) uncaptured() error {
	return messages.InvalidParams.Errorf("the output of process %d is not captured; start it with \"capture\":true, "+
		"or set process.capture_stdio", p.handle.Pid)
}

func (p *process) signal(signal messages.Signal) error {
	err := p.env.Host.Family.Signal(p.handle.Process, signal.Number())
	if errors.Is(err, proc.ErrNotFound) {
		return messages.Exited.Errorf("cannot signal %d: it has exited", p.handle.Pid)
	}
	return Refusal("signal", p.handle.Pid, err)
}

// Refusal gives an error from package proc, which may be nil, its code.
func Refusal(verb string, pid int, err error) error {
	code := messages.Internal
	switch {
	case err == nil:
		return nil
	case errors.Is(err, proc.ErrNotFound):
		code = messages.NotFound
	case errors.Is(err, proc.ErrForbidden):
		code = messages.Forbidden
	}
	return code.Errorf("cannot %s %d: %v", verb, pid, err)
}

// outcome is how a wait ends, if it has nothing better to report.
func (p *process) outcome(expired bool) (waited messages.Waited, over bool) {
	switch {
	case p.exited && p.Killed:
		// Until the rest of its tree is dead, kill_after has not finished.
		return p.waited(messages.ReasonKilled), p.Order == nil || expired
	case p.exited:
		return p.waited(messages.ReasonExit), true
	}
	return p.waited(messages.ReasonTimeout), expired
}

func (p *process) waited(reason messages.Reason) messages.Waited {
	waited := messages.Waited{Reason: reason, Exited: p.exited, TimedOut: reason == messages.ReasonTimeout}
	if p.exited {
		waited.Status = p.child.status()
	}
	return waited
}

func (p *process) wait(call *messages.Call, r *messages.ProcessWait) {
	if r.Pattern != "" && len(p.handle.Streams) == 0 {
		call.Fail(p.uncaptured())
		return
	}
	w, search := &waiter{call: call}, p.newSearch(r.Pattern)
	p.follow(w, search, [2]int64{})
	w.try = func(expired bool) bool {
		waited, over := p.outcome(expired)
		if search.found {
			waited, over = p.waited(messages.ReasonPattern), true
			waited.Match = search.match
		} else if !p.exited && p.listens(w, p.handle.Tree(), r.Port, call.Began) {
			waited, over = p.waited(messages.ReasonPort), true
		}
		if over {
			call.Reply(&waited)
		}
		return over
	}
	p.park(w, r.Timeout)
}

func (p *process) run(call *messages.Call, r *messages.ProcessRun) {
	var collectors [2]*text.Collector
	reply := &messages.Ran{Started: messages.Started{Pid: p.handle.Pid}}
	call.TookEffect(reply)
	collector := func(stream int) *text.Collector {
		if collectors[stream] == nil {
			collectors[stream] = text.NewCollector(r.MaxBytes, r.Grep.Regexp(), r.Context)
		}
		return collectors[stream]
	}
	w := &waiter{call: call, brief: r.Grep == "", feed: func(stream int, output []byte) {
		_, _ = collector(stream).Write(output) // it never fails
	}}
	// There is output already only after a restart of this actor.
	for i, stream := range p.handle.Streams {
		if lost := stream.Start(); lost > 0 {
			collector(i).Skip(lost)
		}
		replay(stream, stream.Start(), stream.End(), func(output []byte, _ int64) { w.feed(i, output) })
	}
	w.try = func(expired bool) (over bool) {
		if reply.Waited, over = p.outcome(expired); !over {
			return false
		}
		for i, into := range []*string{&reply.Stdout, &reply.Stderr} {
			if collectors[i] != nil {
				output, omitted := collectors[i].Take(p.exited)
				*into, reply.OmittedBytes = output, reply.OmittedBytes+omitted
			}
		}
		call.Reply(reply)
		return true
	}
	p.park(w, r.Timeout)
}

// describe answers process.info, unless the process has ended and the news of how is on its way.
func (p *process) describe(call *messages.Call) bool {
	h, spec := p.handle, p.child.Spec
	detail := &messages.ProcessDetail{}
	info, err := p.env.lister.Info(h.Pid)
	switch {
	case p.exited:
		detail.Status = p.child.status()
		if detail.ProcessRow = rowOf(info); !h.Stranger {
			detail.ProcessRow = messages.ProcessRow{
				Name: path.Base(spec.Command), Command: strings.Join(append([]string{spec.Command}, spec.Args...), " "),
				PPid: p.env.Host.Family.Keeper, User: ownUser(), StartedAt: messages.Timestamp(h.Created),
			}
		}
		detail.Pid, detail.State = h.Pid, "exited"
	case !h.Process.Alive():
		return false
	case err != nil:
		call.Fail(Refusal("describe", h.Pid, err))
		return true
	default:
		detail.ProcessRow = rowOf(info)
	}
	members := h.Tree().Members()
	detail.Tracked, detail.Ports = h.Kind == KindProcess && !h.Stranger, ports(members)
	detail.Descendants = slices.DeleteFunc(append([]int{}, members...), func(pid int) bool { return pid == h.Pid })
	call.Reply(detail)
	return true
}
