package supervisor

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// processes supervises the processes, the runs of services included, and enforces process.max_tracked.
// Every request about a pid comes here first.
type processes struct {
	table      *table
	onTerminal map[int]bool            // the pids that terminals' actors answer for
	owners     map[string]*actors.Node // for a run's key, the service that waits to hear of its end
}

// terminalPid says that a pid has come to mean a terminal's process, or no longer does.
type terminalPid struct {
	pid  int
	ours bool
}

// pidRequest is a request that is about one process.
type pidRequest interface{ ProcessID() int }

func newProcesses(n *actors.Node, env *actors.Env, peers *peers) actors.Behavior {
	return &processes{
		table: newTable(n, env, peers, actors.KindProcess, limits{
			daemon: env.Config.Process.MaxTracked, workspace: env.Config.Workspace.MaxTracked,
			noun: "processes ", verb: "stop", daemonKey: "process.max_tracked", workspaceKey: "workspace.max_tracked",
		}),
		onTerminal: map[int]bool{}, owners: map[string]*actors.Node{},
	}
}

func (p *processes) Vitals() messages.Vitals { return p.table.vitals() }

func (p *processes) Receive(msg any) {
	t := p.table
	switch msg := msg.(type) {
	case *messages.Call:
		p.request(msg)
	case terminalPid:
		p.noteTerminal(msg)
	case actors.Launch:
		p.launch(msg)
	case actors.Halt:
		if e := t.byKey[msg.Key]; e != nil {
			t.send(e, msg)
		}
	case actors.RunEnded:
		if owner := p.owners[msg.Key]; owner != nil {
			delete(p.owners, msg.Key)
			t.node.Send(owner, msg)
		}
	default:
		t.receive(msg)
	}
}

func (p *processes) noteTerminal(msg terminalPid) {
	if !msg.ours {
		delete(p.onTerminal, msg.pid)
		return
	}
	p.onTerminal[msg.pid] = true
	if e := p.table.byPid[msg.pid]; e != nil && e.child.Ended() { // The kernel has reused its pid.
		p.table.remove(e)
	}
}

func (p *processes) request(call *messages.Call) {
	if call.Action.Handler == messages.ByProcess {
		p.route(call, call.Request.(pidRequest).ProcessID())
		return
	}
	t := p.table
	switch r := call.Request.(type) {
	case *messages.ProcessStart:
		p.start(p.plan(call, &r.Launch, t.env.Config.Process.CaptureStdio), orFail(call, func(child *actors.Child) {
			call.Reply(&messages.Started{Pid: child.Handle.Pid, RunID: child.Spec.RunID})
		}))
	case *messages.ProcessRun:
		plan := p.plan(call, &r.Launch, true)
		plan.Data = r.Data
		p.start(plan, orFail(call, nil), call) // The new actor answers it.
	case *messages.ProcessExec:
		p.exec(call, r)
	case *messages.ProcessList:
		t.list(call)
	case *messages.ProcessExists:
		if r.Name != "" {
			t.node.Send(t.peers.lister, actors.ListRequest{Call: call})
			return
		}
		call.Reply(&messages.Existence{Exists: proc.Exists(r.Pid)})
	default:
		call.Unhandled()
	}
}

func (p *processes) plan(call *messages.Call, r *messages.Launch, captureByDefault bool) host.Plan {
	spec := actors.Spec{
		Program: p.table.programOf(call), Origin: call.Origin, KillAfter: r.KillAfter, StopStyle: r.StopStyle,
	}
	plan := spec.Plan(actors.KindProcess, actors.NewID(""))
	plan.Stdin = r.Stdin
	if *cmp.Or(r.Capture, &captureByDefault) {
		plan.Buffer = cmp.Or(r.BufferSize, p.table.env.Config.Process.BufferSize)
	}
	return plan
}

func (p *processes) exec(call *messages.Call, r *messages.ProcessExec) {
	spec := actors.Spec{
		Program: p.table.programOf(call), Origin: call.Origin, KillAfter: r.KillAfter, StopStyle: r.StopStyle,
		Exec: true,
	}
	if r.TTY != nil {
		spec.Size = host.Size(r.TTY.Window)
	}
	plan := spec.Plan(actors.KindProcess, actors.NewID(""))
	plan.Buffer, plan.Exec = p.table.env.Config.Process.BufferSize, &host.Exec{ProcessExec: r, Stdin: -1}
	if peer, ok := call.Peer.(interface{ TakeFile() int }); ok {
		plan.Exec.Stdin = peer.TakeFile()
	}
	p.start(plan, func(_ *actors.Child, err error) {
		unix.Close(plan.Exec.Stdin)
		if err != nil {
			failure := *messages.AsError(err)
			failure.ExitCode = host.ShellStatus(err)
			call.Fail(&failure)
		}
	}, call) // The new actor answers it.
}

func (p *processes) start(plan host.Plan, done func(*actors.Child, error), calls ...*messages.Call) {
	if why := p.table.whyFull(plan.Workspace); why != "" {
		done(nil, messages.LimitReached.Errorf("cannot start %.256q: %s", plan.Program.Command, why))
		return
	}
	p.table.spawn(plan, done, calls...)
}

// launch starts a service's run unless it exists, and tells the service where the run stands.
func (p *processes) launch(l actors.Launch) {
	t, key := p.table, l.Plan.Key
	p.owners[key] = l.Owner
	switch e := t.byKey[key]; {
	case e == nil:
		p.start(l.Plan, func(child *actors.Child, err error) {
			if err != nil {
				p.Receive(actors.RunEnded{Key: key, Failure: err})
				return
			}
			t.node.Send(l.Owner, actors.RunStarted{Handle: child.Handle})
		})
	case e.child != nil:
		t.node.Send(l.Owner, actors.RunStarted{Handle: e.child.Handle})
		t.send(e, l) // If the run has ended, its actor says so again.
	}
}

// route sends a call to whoever answers for a pid.
func (p *processes) route(call *messages.Call, pid int) {
	t := p.table
	switch e := t.byPid[pid]; {
	case e != nil && e.spec.Service != "" && needsOutput(call):
		t.node.Send(t.peers.services, runOutput{actors.ServiceKey(e.key), call})
	case e != nil:
		t.send(e, call)
	case p.onTerminal[pid]:
		t.node.Send(t.peers.terminals, call)
	default:
		serveStranger(t.node, t.env, call, pid)
	}
}

func needsOutput(call *messages.Call) bool {
	_, read := call.Request.(*messages.ProcessRead)
	wait, _ := call.Request.(*messages.ProcessWait)
	return read || wait != nil && wait.Pattern != ""
}
