package supervisor

import (
	"cmp"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// processes supervises the processes, those of services included, and enforces process.max_tracked.
type processes struct {
	*table
	onTerminal map[int]bool // the pids that terminals' actors answer for
}

// terminalPid says that a pid has come to mean a terminal's process, or no longer does.
type terminalPid struct {
	pid  int
	ours bool
}

func (t *Tree) newProcesses(n *actors.Node) actors.Behavior {
	return &processes{table: t.newTable(n, t.Config.Process.MaxTracked, &t.running.processes), onTerminal: map[int]bool{}}
}

func (p *processes) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		p.request(msg)
	case terminalPid:
		if delete(p.onTerminal, msg.pid); msg.ours {
			p.onTerminal[msg.pid] = true
			if e := p.byPid[msg.pid]; e != nil && e.child.Ended() {
				p.remove(e)
			}
		}
	case actors.Launch:
		p.launch(msg)
	case actors.Halt:
		if e := p.byKey[msg.Key]; e != nil {
			p.send(e, msg)
		}
	default:
		p.receive(msg)
	}
}

func (p *processes) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ProcessStart:
		p.start(p.plan(&r.Launch, p.Config.Process.CaptureStdio), func(child *actors.Child, err error) {
			if err != nil {
				call.Fail(err)
				return
			}
			call.Reply(&messages.Started{Pid: child.Handle.Pid})
		})
	case *messages.ProcessRun:
		plan := p.plan(&r.Launch, true)
		plan.Data = r.Data
		p.start(plan, failing(call), call)
	case *messages.ProcessList:
		p.survey(call)
	case *messages.ProcessExists:
		if r.Name != "" {
			p.node.Send(p.census, actors.Survey{Call: call})
			return
		}
		call.Reply(&messages.Existence{Exists: proc.Exists(r.Pid)})
	case interface{ ProcessID() int }:
		p.pass(call, r.ProcessID())
	}
}

// failing is the done of a spawn whose child answers the call itself.
func failing(call *messages.Call) func(*actors.Child, error) {
	return func(_ *actors.Child, err error) {
		if err != nil {
			call.Fail(err)
		}
	}
}

func (p *processes) plan(r *messages.Launch, capture bool) host.Plan {
	spec := actors.Spec{Program: host.Program{Command: r.Command, Environment: r.Environment}, KillAfter: r.KillAfter}
	plan := host.Plan{Key: actors.NewID(""), Kind: actors.KindProcess, Spec: spec, Program: &spec.Program, Stdin: r.Stdin}
	if *cmp.Or(r.Capture, &capture) {
		plan.Buffer = cmp.Or(r.BufferSize, p.Config.Process.BufferSize)
	}
	return plan
}

func (p *processes) start(plan host.Plan, done func(*actors.Child, error), calls ...*messages.Call) {
	if p.full() {
		done(nil, messages.LimitReached.Errorf("cannot start %.256q: %d processes are running; stop one or raise process.max_tracked",
			plan.Program.Command, p.running.Load()))
		return
	}
	p.spawn(plan, "", done, calls...)
}

// launch starts a service's run, unless it exists, and has the run's actor report to the service.
func (p *processes) launch(l actors.Launch) {
	if e := p.byKey[l.Plan.Key]; e != nil {
		p.send(e, l)
		return
	}
	p.start(l.Plan, func(child *actors.Child, err error) {
		if err != nil {
			p.node.Send(l.Owner, actors.RunEnded{Key: l.Plan.Key, Failure: err})
			return
		}
		p.node.Send(child.Node, l)
	})
}

// pass sends a call to whoever answers for a pid.
func (p *processes) pass(call *messages.Call, pid int) {
	e := p.byPid[pid]
	switch {
	case e != nil && e.child.Spec.Service != "" && needsOutput(call):
		p.node.Send(p.services, runRead{e.child.Spec.Service, call})
	case e != nil:
		p.send(e, call)
	case p.onTerminal[pid]:
		p.node.Send(p.terminals, call)
	default:
		if err := p.meet(call, pid); err != nil {
			call.Fail(err)
		}
	}
}

func needsOutput(call *messages.Call) bool {
	_, read := call.Request.(*messages.ProcessRead)
	wait, _ := call.Request.(*messages.ProcessWait)
	return read || wait != nil && wait.Pattern != ""
}

// meet handles a call about a process that the daemon did not start.
func (p *processes) meet(call *messages.Call, pid int) error {
	_, stop := call.Request.(*messages.ProcessStop)
	switch r := call.Request.(type) {
	case *messages.ProcessRead, *messages.ProcessWrite:
		if !proc.Exists(pid) {
			return actors.Refusal(verb(call), pid, proc.ErrNotFound)
		}
		return messages.InvalidParams.Errorf("cannot %s %d: the daemon did not start it, so it has none of its pipes", verb(call), pid)
	case *messages.ProcessSignal:
		// Here and now, so that two signals arrive in the order sent.
		process, err := proc.Open(pid)
		if err == nil {
			defer process.Close()
			err = p.Host.Family.Signal(process, r.Signal.Number())
		}
		call.Finish(messages.Done{}, actors.Refusal("signal", pid, err))
		return nil
	}
	if err := p.Host.Family.Guard(pid); stop && err != nil {
		return actors.Refusal("stop", pid, err)
	}
	// It gets an actor for this one call.
	var handle *host.Handle
	var err error
	p.node.Go("watching", func() { handle, err = p.Host.Watch(actors.NewID(""), actors.KindProcess, pid, stop) }, func() {
		if err != nil {
			call.Fail(actors.Refusal(verb(call), pid, err))
			return
		}
		p.env.Start(p.node, handle, true, call)
	})
	return nil
}
