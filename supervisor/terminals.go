package supervisor

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// terminals supervises the terminals, enforces terminal.max_sessions, and keeps their names unique.
type terminals struct{ table *table }

func newTerminals(n *actors.Node, env *actors.Env, peers *peers) actors.Behavior {
	t := newTable(n, env, peers, actors.KindTerminal, env.Config.Terminal.MaxSessions)
	t.pidChanged = func(pid int, ours bool) { n.Send(peers.processes, terminalPid{pid, ours}) }
	return terminals{t}
}

func (s terminals) Vitals() messages.Vitals { return s.table.vitals() }

func (s terminals) Receive(msg any) {
	call, ok := msg.(*messages.Call)
	switch {
	case !ok:
		s.table.receive(msg)
	case call.Action.Handler == messages.ByTerminal:
		s.route(call, messages.TargetOf(call.Request))
	case call.Action.Handler == messages.ByProcess:
		s.routeByPid(call, call.Request.(pidRequest).ProcessID())
	default:
		s.request(call)
	}
}

func (s terminals) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.TerminalCreate:
		s.create(call, r)
	case *messages.TerminalList:
		s.table.list(call)
	default:
		call.Unhandled()
	}
}

func (s terminals) route(call *messages.Call, id string) {
	if e := cmp.Or(s.table.byKey[id], s.table.named(id)); e != nil {
		s.table.send(e, call)
		return
	}
	call.Fail(messages.NotFound.Errorf("cannot %s %.128s: no such terminal", verb(call), messages.Printable(id)))
}

func (s terminals) routeByPid(call *messages.Call, pid int) {
	t := s.table
	if e := t.byPid[pid]; e != nil {
		t.send(e, call)
		return
	}
	t.node.Send(t.peers.processes, call) // That supervisor has heard by now that the pid is no terminal's.
}

func (s terminals) create(call *messages.Call, r *messages.TerminalCreate) {
	t := s.table
	switch {
	case t.taken(r.Name):
		call.Fail(messages.Busy.Errorf(
			"cannot create terminal: the name %q belongs to %s, which is running", r.Name, t.named(r.Name).key))
		return
	case t.full():
		call.Fail(messages.LimitReached.Errorf(
			"cannot create terminal: %d are running; kill one or raise terminal.max_sessions", t.running))
		return
	}
	spec := actors.Spec{
		Program: programOf(call), Origin: call.Origin, Name: r.Name, Size: host.Size{Rows: r.Rows, Cols: r.Cols},
	}
	spec.Env = terminalEnv(spec.Command, r.Env)
	plan := spec.Plan(actors.KindTerminal, actors.NewID(messages.TerminalPrefix))
	plan.Buffer = cmp.Or(r.BufferSize, t.env.Config.Terminal.BufferSize)
	t.spawn(plan, orFail(call, func(child *actors.Child) {
		call.Reply(&messages.Created{ID: plan.Key, Pid: child.Handle.Pid})
	}))
}

// terminalEnv returns the variables that a terminal gets on top of the daemon's: ours, and then those asked for.
func terminalEnv(command string, asked map[string]string) map[string]string {
	env := map[string]string{
		// The daemon's own TERM describes the terminal that it was started in, and not our emulator.
		"TERM": "xterm-256color",
		// With these, a shell leaves the user's history file alone.
		"HISTFILE": os.DevNull, "fish_history": "",
	}
	if strings.HasPrefix(path.Base(command), "zsh") {
		env["HISTFILE"] = "" // zsh would lock /dev/null and replace it, as it does any history file.
	}
	isSet := func(name string) bool {
		value, given := asked[name]
		return value != "" || !given && os.Getenv(name) != ""
	}
	maps.Copy(env, asked)
	if !slices.ContainsFunc([]string{"LC_ALL", "LC_CTYPE", "LANG"}, isSet) {
		env["LANG"] = "C.UTF-8"
	}
	return env
}
