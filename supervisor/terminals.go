package supervisor

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// terminals supervises the terminals, enforces terminal.max_sessions, and keeps their names unique.
type terminals struct {
	table       *table
	refreshedAt time.Time
}

// refreshEvery bounds how often lists make the terminals look at what their programs are doing.
const refreshEvery = 500 * time.Millisecond

func newTerminals(n *actors.Node, env *actors.Env, peers *peers) actors.Behavior {
	t := newTable(n, env, peers, actors.KindTerminal, limits{
		daemon: env.Config.Terminal.MaxSessions, workspace: env.Config.Workspace.MaxSessions,
		verb: "kill", daemonKey: "terminal.max_sessions", workspaceKey: "workspace.max_sessions",
	})
	t.pidChanged = func(pid int, ours bool) { n.Send(peers.processes, terminalPid{pid, ours}) }
	return &terminals{table: t}
}

func (s *terminals) Vitals() messages.Vitals { return s.table.vitals() }

func (s *terminals) Receive(msg any) {
	call, ok := msg.(*messages.Call)
	switch {
	case !ok:
		s.table.receive(msg)
	case call.Action.Handler == messages.ByTerminal:
		if e := s.find(call, messages.TargetOf(call.Request)); e != nil {
			s.table.send(e, call)
		}
	case call.Action.Handler == messages.ByProcess:
		s.routeByPid(call, call.Request.(pidRequest).ProcessID())
	default:
		s.request(call)
	}
}

func (s *terminals) request(call *messages.Call) {
	switch r := call.Request.(type) {
	case *messages.TerminalCreate:
		s.create(call, r)
	case *messages.TerminalList:
		s.list(call, r)
	case *messages.QuestionList:
		s.table.list(call)
		s.refresh()
	case *messages.QuestionAnswer:
		s.routeByQuestion(call, &r.Question)
	case *messages.QuestionDecline:
		s.routeByQuestion(call, &r.Question)
	default:
		call.Unhandled()
	}
}

// routeByQuestion sends a call to the terminal that has the question open.
func (s *terminals) routeByQuestion(call *messages.Call, q *messages.Question) {
	for _, e := range s.table.byKey {
		if c := e.child; c != nil && c.Summary.Question != nil && c.Summary.Question.QuestionID == q.QuestionID {
			s.table.send(e, call)
			return
		}
	}
	call.Fail(q.NotOpen())
}

func (s *terminals) list(call *messages.Call, r *messages.TerminalList) {
	t := s.table
	if r.ID == "" {
		t.list(call)
	} else if e := s.find(call, r.ID); e != nil && e.child == nil {
		call.Fail(messages.NotFound.Errorf("cannot list %s: it has yet to start", e.key))
	} else if e != nil {
		t.node.Send(t.peers.lister, actors.ListRequest{Call: call, Children: []*actors.Child{e.child}})
	}
	s.refresh()
}

// refresh has the busy terminals check their state, which they do ever more seldom while their programs are silent.
func (s *terminals) refresh() {
	t := s.table
	if t.node.Now().Sub(s.refreshedAt) < refreshEvery {
		return
	}
	s.refreshedAt = t.node.Now()
	for _, e := range t.byKey {
		if e.child != nil && !e.ended && e.child.Summary.Activity.State != messages.StatePrompt {
			t.send(e, actors.Refresh{})
		}
	}
}

// find returns the terminal that an id or a name stands for. If there is none, it fails the call and returns nil.
func (s *terminals) find(call *messages.Call, id string) *entry {
	if e := s.table.byKey[id]; e != nil {
		return e
	}
	return s.table.find(call, id)
}

func (s *terminals) routeByPid(call *messages.Call, pid int) {
	t := s.table
	if e := t.byPid[pid]; e != nil {
		t.send(e, call)
		return
	}
	t.node.Send(t.peers.processes, call) // That supervisor has heard by now that the pid is no terminal's.
}

func (s *terminals) create(call *messages.Call, r *messages.TerminalCreate) {
	t, workspace := s.table, call.Origin.Workspace
	if t.taken(workspace, r.Name) {
		call.Fail(messages.Busy.Errorf("cannot create terminal: the name %q belongs to %s, which is running",
			r.Name, t.names.newest(workspace, r.Name).key))
		return
	}
	if why := t.whyFull(workspace); why != "" {
		call.Fail(messages.LimitReached.Errorf("cannot create terminal: %s", why))
		return
	}
	spec := actors.Spec{
		Program: t.programOf(call), Origin: call.Origin, Name: r.Name, Size: host.Size{Rows: r.Rows, Cols: r.Cols},
	}
	spec.Env = terminalEnv(spec.Command, r.Env)
	plan := spec.Plan(actors.KindTerminal, actors.NewID(messages.TerminalPrefix))
	plan.Buffer = cmp.Or(r.BufferSize, t.env.Config.Terminal.BufferSize)
	t.spawn(plan, orFail(call, func(child *actors.Child) {
		call.Reply(&messages.Created{ID: plan.Key, Pid: child.Handle.Pid, RunID: child.Spec.RunID})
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
