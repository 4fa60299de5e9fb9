package supervisor

import (
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/messages"
)

// root is the actor at the top. It answers the requests that concern the daemon as a whole.
type root struct {
	node    *actors.Node
	system  *actors.System
	options Options
	history *actors.History
	running map[string]int // children, by kind

	stops, restarts []*messages.Call // answered when the worker ends
	shuttingDown    bool
	left            bool // the worker is about to exit
}

// leaving says that the worker is about to exit.
type leaving struct{ done chan struct{} }

func newRoot(n *actors.Node, system *actors.System, options Options, history *actors.History) *root {
	return &root{node: n, system: system, options: options, history: history, running: map[string]int{}}
}

func (r *root) Vitals() messages.Vitals {
	vitals := messages.Vitals{State: "running", Pid: r.options.Host.Family.Worker}
	if r.shuttingDown {
		vitals.State = "stopping"
	}
	return vitals
}

func (r *root) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		r.request(msg)
	case runningCount:
		r.running[msg.kind] = msg.running
	case shutdown:
		r.shuttingDown = true
		close(msg.told)
	case leaving:
		r.left = true
		r.answerEnd()
		close(msg.done)
	}
}

// answerEnd answers the requests that this worker's end fulfils. The others fail when their connections close.
func (r *root) answerEnd() {
	calls := r.restarts
	if r.shuttingDown {
		calls = r.stops
	}
	for _, call := range calls {
		call.Reply(messages.Done{})
	}
}

func (r *root) request(call *messages.Call) {
	switch call.Request.(type) {
	case *messages.Ping:
		call.Reply(messages.Done{})
	case *messages.DaemonInfo:
		call.Reply(r.describe())
	case *messages.DaemonStop:
		r.stop(call)
	case *messages.DaemonRestart:
		r.restart(call)
	default:
		r.debug(call)
	}
}

func (r *root) stop(call *messages.Call) {
	r.node.Park(call)
	r.stops = append(r.stops, call)
	r.node.Go("stop asked", r.options.Keeper.Stop, func() {})
	if r.left && r.shuttingDown {
		r.answerEnd()
	}
}

func (r *root) restart(call *messages.Call) {
	r.node.Park(call)
	if r.left {
		return // It fails when its connection closes.
	}
	r.restarts = append(r.restarts, call)
	var err error
	r.node.Go("restart failed", func() { err = r.options.Keeper.Restart() }, func() {
		r.restarts = slices.DeleteFunc(r.restarts, func(other *messages.Call) bool { return other == call })
		if r.shuttingDown {
			err = errStopping
		} else if !errors.Is(err, messages.Unavailable) {
			err = messages.SpawnFailed.Errorf("cannot restart, and nothing has changed: %v", err)
		}
		call.Fail(err)
	})
}

func (r *root) describe() *messages.Daemon {
	o := &r.options
	return &messages.Daemon{
		Version: o.Version, Protocol: messages.Protocol, Actions: messages.ActionNames(),
		Pid: o.Host.Family.Keeper, WorkerPid: o.Host.Family.Worker, UptimeMs: messages.MillisOf(time.Since(o.Started)),
		Config: o.Config, OnDemand: o.OnDemand, Features: o.Host.Lacks.Features(),
		Goroutines: runtime.NumGoroutine(), AuditError: o.Recorder.Failure(), HistoryError: r.history.Problem(),
		Processes: r.running[actors.KindProcess], Terminals: r.running[actors.KindTerminal],
		Services: r.running[actors.KindService], Connections: r.system.Count("connection"),
	}
}
