// Package supervisor is the tree of actors: who owns whom, which actor gets which request, which limits hold,
// and in what order it all stops.
//
// This package is part of the daemon. Its released names keep working, but programs should use messages
// and bridge/client.
package supervisor

import (
	"cmp"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

const rootName = "worker"

// Options is what a tree is made of.
type Options struct {
	Config      messages.Config
	Version     string
	Started     time.Time // when the daemon was started
	AllowFaults bool
	OnDemand    bool // a client started the daemon
	Log         zerolog.Logger
	Recorder    *actors.Recorder
	Host        *host.Host
	Adopted     []*host.Handle // what earlier workers started
	Keeper      Keeper
	// Front starts the actors that take requests, below the root, and gives each to submit.
	Front func(root *actors.Node, submit func(*messages.Call))
}

// Keeper is the parent process, which decides when this worker ends.
type Keeper interface {
	// Restart returns only if there will be no new worker.
	Restart() error
	Stop()
}

// Tree is the worker's actors.
type Tree struct {
	Options
	peers   peers
	auditor actors.Auditor
}

// peers is the addresses of the permanent actors. It is complete before the first request, and then never changes.
type peers struct {
	root, confirmations, events, lister *actors.Node
	processes, terminals, services      *actors.Node
	workspaces                          *actors.Node
	history                             *actors.History
}

// tables returns the supervisors that have a table.
func (p *peers) tables() []*actors.Node { return []*actors.Node{p.processes, p.terminals, p.services} }

// Start builds the tree, and gives the adopted handles their actors.
func Start(system *actors.System, opts Options) *Tree {
	t := &Tree{Options: opts}
	limit := &t.Config.Workspace
	limit.MaxTracked = cmp.Or(limit.MaxTracked, t.Config.Process.MaxTracked)
	limit.MaxSessions = cmp.Or(limit.MaxSessions, t.Config.Terminal.MaxSessions)
	system.Root(rootName, "root", func(n *actors.Node) actors.Behavior {
		t.spawnPermanent(n)
		t.Adopted = nil
		return newRoot(n, system, t.Options, t.peers.history)
	})
	t.adopt(opts.Adopted)
	return t
}

// spawnPermanent runs in the root. A Router starts inline, so all of them are there when this returns.
func (t *Tree) spawnPermanent(root *actors.Node) {
	env, p := actors.NewEnv(t.Config, t.Host), &t.peers
	supervisor := func(name string, build func(*actors.Node, *actors.Env, *peers) actors.Behavior) *actors.Node {
		return root.Spawn(name, "supervisor", actors.Router, func(n *actors.Node) actors.Behavior {
			return build(n, env, p)
		})
	}
	p.root = root
	t.Front(root, func(call *messages.Call) { p.confirmations.Tell(call) })
	p.processes = supervisor("processes", newProcesses)
	p.terminals = supervisor("terminals", newTerminals)
	p.services = supervisor("services", newServices)
	var rejoinBy time.Time
	if len(t.Adopted) > 0 {
		rejoinBy = root.Now().Add(rejoinTime)
	}
	p.workspaces = root.Spawn("workspaces", "supervisor", actors.Router, func(n *actors.Node) actors.Behavior {
		return newWorkspaces(n, env, p, rejoinBy)
	})
	p.confirmations = root.Spawn("confirmations", "confirmations", actors.Router, func(n *actors.Node) actors.Behavior {
		return env.NewConfirmations(n, func(call *messages.Call) { t.auditor.Watch(call) }, p.route)
	})
	p.events = root.Spawn("events", "events", actors.Resumable, env.NewEvents)
	p.lister = root.Spawn("lister", "lister", actors.Resumable, env.NewLister)
	p.history = env.StartHistory(root)
	env.Confirmations, env.Events, env.Processes = p.confirmations, p.events, p.processes
	t.auditor = env.StartAuditor(root, t.Recorder)
}

// route returns the actor that a call goes to, once it needs no more confirmation.
func (p *peers) route(call *messages.Call) *actors.Node {
	switch call.Action.Handler {
	case messages.ByProcesses, messages.ByProcess:
		return p.processes
	case messages.ByTerminals, messages.ByTerminal:
		return p.terminals
	case messages.ByServices, messages.ByService:
		return p.services
	case messages.ByWorkspaces:
		return p.workspaces
	case messages.ByEvents:
		return p.events
	case messages.ByHistory:
		return p.history.Node()
	}
	return p.root
}

// adopt gives each supervisor the children that earlier workers started.
func (t *Tree) adopt(handles []*host.Handle) {
	// They go in the order in which they ended. So the newer of two with one pid or name wins,
	// and the oldest record is the first to be dropped.
	running := &host.Exit{At: time.Now()}
	slices.SortFunc(handles, func(a, b *host.Handle) int {
		return cmp.Or(cmp.Or(a.Exit(), running).At.Compare(cmp.Or(b.Exit(), running).At), a.Created.Compare(b.Created))
	})
	tell := func(supervisor *actors.Node, kind string) {
		for _, handle := range handles {
			if handle.Kind == kind {
				supervisor.Tell(adopted{handle})
			}
		}
	}
	// Runs come before their services, which would otherwise start them again.
	tell(t.peers.processes, actors.KindProcess)
	tell(t.peers.terminals, actors.KindTerminal)
	tell(t.peers.services, actors.KindService)
	tell(t.peers.workspaces, kindWorkspaceStop)
}

var errStopping = messages.Unavailable.Errorf("the daemon is stopping")

// Shutdown ends everything that the daemon started, and then answers daemon.stop.
func (t *Tree) Shutdown() {
	// Every actor has the news in its mailbox before any signal is sent, so no service restarts a run that this ends.
	// Processes hear before services, which ask for their runs to be stopped.
	for _, n := range []*actors.Node{t.peers.root, t.peers.processes, t.peers.services, t.peers.terminals} {
		told := make(chan struct{})
		n.Tell(shutdown{told})
		<-told
	}
	if left := host.End(t.Host.Everything(), t.Config.Process.StopTimeoutMs.Duration(), func() {}); left != nil {
		t.Log.Error().Ints("pids", left).Msg("processes outlived KILL")
	}
	t.peers.history.AwaitEnds(2 * time.Second)
	t.peers.history.Flush(5 * time.Second)
	t.Leave()
}

// FlushHistory waits until the history has everything so far, but no longer than the timeout.
func (t *Tree) FlushHistory(timeout time.Duration) { t.peers.history.Flush(timeout) }

// Leave ends the holds, and answers those who asked for this worker's end.
func (t *Tree) Leave() {
	t.peers.confirmations.Tell(actors.Shutdown{})
	done := make(chan struct{})
	t.peers.root.Tell(leaving{done})
	<-done
}

// CloseAudit waits until the audit log has every line so far, but no longer than the timeout.
func (t *Tree) CloseAudit(timeout time.Duration) { t.auditor.Close(timeout) }

// FreeDescriptors has the supervisors drop some records of ended children. It is safe in any goroutine.
func (t *Tree) FreeDescriptors() { t.peers.freeDescriptors() }

func (p *peers) freeDescriptors() {
	p.history.FreeDescriptors()
	for _, supervisor := range p.tables() {
		supervisor.Tell(shed{})
	}
}
