// Package supervisor is the tree of actors: who owns whom, which limits hold,
// and in what order it all stops.
//
// A supervisor restarts a child that panics, which is then rebuilt from its
// handle. A supervisor that panics itself resumes with its table as it was.
package supervisor

import (
	"cmp"
	"slices"
	"sync/atomic"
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
	Started     time.Time // when the daemon was
	AllowFaults bool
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
	system  *actors.System
	env     *actors.Env
	running struct{ processes, terminals, services atomic.Int32 }

	root, processes, terminals, services, census *actors.Node
}

// Start builds the tree, and gives the adopted handles their actors.
func Start(system *actors.System, opts Options) *Tree {
	t := &Tree{Options: opts, system: system, env: actors.NewEnv(opts.Config, opts.Host)}
	system.Root(rootName, "root", t.build)
	// In the order in which they ended, so that the newer of two with one pid or name wins, and the oldest record is the first to go.
	now := time.Now()
	slices.SortFunc(t.Adopted, func(a, b *host.Handle) int {
		running := &host.Exit{At: now}
		return cmp.Or(cmp.Or(a.Exit(), running).At.Compare(cmp.Or(b.Exit(), running).At), a.Created.Compare(b.Created))
	})
	// Runs before their services, which would otherwise start them again.
	for _, kind := range []string{actors.KindProcess, actors.KindTerminal, actors.KindService} {
		for _, handle := range t.Adopted {
			if handle.Kind == kind {
				t.supervisorOf(kind).Tell(adopted{handle})
			}
		}
	}
	t.Adopted = nil
	return t
}

// build runs in the root. Routers start in their parent's goroutine, so all is there when it returns.
func (t *Tree) build(n *actors.Node) actors.Behavior {
	t.root = n
	env := t.env
	t.Front(n, func(call *messages.Call) { env.Confirmations.Tell(call) })
	t.processes = n.Spawn("processes", "supervisor", actors.Router, t.newProcesses)
	t.terminals = n.Spawn("terminals", "supervisor", actors.Router, t.newTerminals)
	t.services = n.Spawn("services", "supervisor", actors.Router, t.newServices)
	env.Processes = t.processes
	env.Confirmations = n.Spawn("confirmations", "confirmations", actors.Router, func(n *actors.Node) actors.Behavior {
		return env.NewConfirmations(n, t.Recorder.Watch, t.route)
	})
	env.Events = n.Spawn("events", "events", actors.Worker, env.NewEvents)
	t.census = n.Spawn("census", "census", actors.Worker, env.NewCensus)
	return &root{Tree: t}
}

func (t *Tree) supervisorOf(kind string) *actors.Node {
	switch kind {
	case actors.KindProcess:
		return t.processes
	case actors.KindTerminal:
		return t.terminals
	case actors.KindService:
		return t.services
	}
	return nil
}

// route returns the actor that a call goes to once it is confirmed.
func (t *Tree) route(call *messages.Call) *actors.Node {
	group := call.Action.Group()
	if group == "event" {
		return t.env.Events
	}
	return cmp.Or(t.supervisorOf(group), t.root)
}

var errStopping = messages.Unavailable.Errorf("the daemon is stopping")

// Shutdown ends everything that the daemon started, and then answers daemon.stop.
func (t *Tree) Shutdown() {
	// From here on nothing starts, so no service comes back.
	t.env.Stopping.Store(true)
	t.services.Tell(actors.Shutdown{})
	t.terminals.Tell(actors.Shutdown{})
	if left := host.End(t.Host.Everything(), t.Config.Process.StopTimeoutMs.Duration(), func() {}); left != nil {
		t.Log.Error().Ints("pids", left).Msg("processes outlived KILL")
	}
	t.Leave()
}

// Leave ends the holds, and answers those who asked for this worker's end.
func (t *Tree) Leave() {
	t.env.Confirmations.Tell(actors.Shutdown{})
	done := make(chan struct{})
	t.root.Tell(leaving{done})
	<-done
}
