package supervisor

import (
	"cmp"
	"maps"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// terminals supervises the terminals, and enforces terminal.max_sessions and the uniqueness of names.
type terminals struct{ *table }

func (t *Tree) newTerminals(n *actors.Node) actors.Behavior {
	table := t.newTable(n, t.Config.Terminal.MaxSessions, &t.running.terminals)
	table.pidChanged = func(pid int, ours bool) { n.Send(t.processes, terminalPid{pid, ours}) }
	return terminals{table}
}

func (t terminals) Receive(msg any) {
	call, ok := msg.(*messages.Call)
	if !ok {
		t.receive(msg)
		return
	}
	switch r := call.Request.(type) {
	case *messages.TerminalCreate:
		t.create(call, r)
	case *messages.TerminalList:
		t.survey(call)
	case interface{ TerminalID() string }:
		if e := cmp.Or(t.byKey[r.TerminalID()], t.byName[r.TerminalID()]); e != nil {
			t.send(e, call)
			return
		}
		call.Fail(messages.NotFound.Errorf("cannot %s %.128s: no such terminal", verb(call), messages.Printable(r.TerminalID())))
	case interface{ ProcessID() int }:
		if e := t.byPid[r.ProcessID()]; e != nil {
			t.send(e, call)
			return
		}
		t.node.Send(t.processes, call) // which has heard by now that the pid is no terminal's
	}
}

func (t terminals) create(call *messages.Call, r *messages.TerminalCreate) {
	switch {
	case t.taken(r.Name):
		call.Fail(messages.Busy.Errorf("cannot create terminal: the name %q belongs to %s, which is running", r.Name, t.byName[r.Name].key))
		return
	case t.full():
		call.Fail(messages.LimitReached.Errorf("cannot create terminal: %d are running; kill one or raise terminal.max_sessions", t.running.Load()))
		return
	}
	spec := actors.Spec{
		Program: host.Program{Command: cmp.Or(r.Command, messages.DefaultShell()), Environment: r.Environment},
		Name:    r.Name, Size: host.Size{Rows: r.Rows, Cols: r.Cols},
	}
	// The daemon's own TERM describes whatever it was started in.
	spec.Env = map[string]string{"TERM": "xterm-256color"}
	maps.Copy(spec.Env, r.Env)
	plan := host.Plan{
		Key: actors.NewID(messages.TerminalPrefix), Kind: actors.KindTerminal, Spec: spec, Program: &spec.Program,
		PTY: &spec.Size, Buffer: cmp.Or(r.BufferSize, t.Config.Terminal.BufferSize),
	}
	t.spawn(plan, r.Name, func(child *actors.Child, err error) {
		if err != nil {
			call.Fail(err)
			return
		}
		call.Reply(&messages.Created{ID: plan.Key, Pid: child.Handle.Pid})
	})
}
