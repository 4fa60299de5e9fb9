package supervisor

import (
	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// services supervises the services, and keeps their names unique. Their limit is that of their processes.
type services struct{ table *table }

// runOutput is a read of a run's output, or a wait for it. That output is the service's.
type runOutput struct {
	service string // its key, since its name may be another service's by now
	call    *messages.Call
}

func newServices(n *actors.Node, env *actors.Env, peers *peers) actors.Behavior {
	return services{newTable(n, env, peers, actors.KindService, limits{daemon: env.Config.Process.MaxTracked})}
}

func (s services) Vitals() messages.Vitals { return s.table.vitals() }

func (s services) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		s.request(msg)
	case runOutput:
		s.routeOutput(msg)
	case adopted:
		s.adopt(msg)
	default:
		s.table.receive(msg)
	}
}

// adopt finishes the replacement of a service by a new one of its name, which the last worker may have died in.
func (s services) adopt(msg adopted) {
	t := s.table
	t.receive(msg)
	if e := t.byKey[msg.handle.Key]; e != nil {
		if namesakes := t.names[e.spec.Name][e.spec.Workspace]; len(namesakes) > 1 {
			t.remove(namesakes[0])
		}
	}
}

func (s services) routeOutput(msg runOutput) {
	t, call := s.table, msg.call
	if e := t.byKey[msg.service]; e != nil {
		t.send(e, call)
		return
	}
	if wait, ok := call.Request.(*messages.ProcessWait); ok {
		wait.Pattern = "" // The run has ended, and its actor says how.
		t.node.Send(t.peers.processes, call)
		return
	}
	call.Fail(messages.NotFound.Errorf("cannot read %s: it was a run of a service that has since been replaced or "+
		"forgotten, and its output went with that", messages.TargetOf(call.Request)))
}

func (s services) request(call *messages.Call) {
	if call.Action.Handler == messages.ByService {
		if e := s.table.find(call, messages.TargetOf(call.Request)); e != nil {
			s.table.send(e, call)
		}
		return
	}
	switch r := call.Request.(type) {
	case *messages.ServiceList:
		s.table.list(call)
	case *messages.ServiceStart:
		if s.table.taken(call.Origin.Workspace, r.Name) {
			call.Fail(messages.Busy.Errorf(
				"cannot start %q: a service of that name is running; stop or restart it", r.Name))
			return
		}
		s.start(call, s.specOf(call, r))
	case *messages.ServiceRestart:
		s.restart(call, r.Name)
	default:
		call.Unhandled()
	}
}

// serviceTTY is wide, so that programs seldom cut or wrap a line of their log.
var serviceTTY = host.Size{Rows: 24, Cols: 120}

func (s services) specOf(call *messages.Call, r *messages.ServiceStart) actors.Spec {
	spec := actors.Spec{
		Program: s.table.programOf(call), Origin: call.Origin, Name: r.Name, Stdin: r.Stdin, StopStyle: r.StopStyle,
		Policy: actors.Policy{When: r.Restart, Max: *r.MaxRestarts, Ready: r.Ready},
	}
	if r.TTY {
		spec.Size, spec.Env = serviceTTY, terminalEnv(r.Command, r.Env)
	}
	return spec
}

func (s services) restart(call *messages.Call, name string) {
	t := s.table
	e := t.find(call, name)
	if e == nil {
		return
	}
	e.noteReached(call)
	switch {
	case t.env.HoldRestart(t.node, call, e.spec):
	case t.taken(e.spec.Workspace, e.spec.Name):
		t.send(e, call)
	default:
		s.start(call, e.spec) // It has ended, so a new service takes its place.
	}
}

// start makes a service, whose actor answers the call.
func (s services) start(call *messages.Call, spec actors.Spec) {
	t := s.table
	old := t.names.newest(spec.Workspace, spec.Name)
	plan := spec.Plan(actors.KindService, actors.NewID(""))
	plan.Buffer = t.env.Config.Process.BufferSize
	t.spawn(plan, orFail(call, func(*actors.Child) {
		if old != nil {
			t.remove(t.byKey[old.key]) // This waits until now, so that a mistyped command does not cost the old log.
		}
	}), call)
}
