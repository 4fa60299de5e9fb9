package supervisor

import (
	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// services supervises the services, and keeps their names unique. Their limit is that of their processes.
type services struct{ *table }

// runRead is a read of a run's output, or a wait for it. That output is its service's.
type runRead struct {
	service string
	call    *messages.Call
}

func (t *Tree) newServices(n *actors.Node) actors.Behavior {
	return services{t.newTable(n, t.Config.Process.MaxTracked, &t.running.services)}
}

func (s services) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		s.request(msg)
	case runRead:
		s.pass(msg.call, msg.service)
	default:
		s.receive(msg)
	}
}

func (s services) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.ServiceList:
		s.survey(call)
	case *messages.ServiceStart:
		if s.taken(r.Name) {
			call.Fail(messages.Busy.Errorf("cannot start %q: a service of that name is running; stop or restart it", r.Name))
			return
		}
		s.start(call, actors.Spec{
			Program: host.Program{Command: r.Command, Environment: r.Environment}, Name: r.Name,
			Policy: actors.Policy{When: r.Restart, Max: *r.MaxRestarts, Ready: r.Ready},
		})
	case *messages.ServiceRestart:
		if e := s.byName[r.Name]; e != nil && s.env.HoldRestart(s.node, call, e.spec) {
			return
		}
		if e := s.byName[r.Name]; e != nil && !s.taken(r.Name) {
			s.start(call, e.spec)
			return
		}
		s.pass(call, r.Name)
	case interface{ ServiceName() string }:
		s.pass(call, r.ServiceName())
	}
}

func (s services) start(call *messages.Call, spec actors.Spec) {
	old := s.byName[spec.Name]
	plan := host.Plan{Key: actors.NewID(""), Kind: actors.KindService, Spec: spec, Later: &spec.Program, Buffer: s.Config.Process.BufferSize}
	s.spawn(plan, spec.Name, func(_ *actors.Child, err error) {
		if err != nil {
			call.Fail(err)
		} else if old != nil {
			s.remove(s.byKey[old.key]) // only now, so that a mistyped command does not cost its log
		}
	}, call)
}

func (s services) pass(call *messages.Call, name string) {
	if e := s.byName[name]; e != nil {
		s.send(e, call)
		return
	}
	call.Fail(messages.NotFound.Errorf("cannot %s %.128q: no such service", verb(call), name))
}
