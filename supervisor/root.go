package supervisor

import (
	"bytes"
	"cmp"
	"errors"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/messages"
)

// root is the actor at the top. It answers what concerns the daemon as a whole.
type root struct {
	*Tree
	stops, restarts []*messages.Call // answered when the worker ends
	left            bool
}

// leaving says that the worker is about to exit.
type leaving struct{ done chan struct{} }

func (r *root) Vitals() messages.Vitals {
	if r.env.Stopping.Load() {
		return messages.Vitals{State: "stopping", Pid: r.Host.Family.Worker}
	}
	return messages.Vitals{State: "running", Pid: r.Host.Family.Worker}
}

func (r *root) Receive(msg any) {
	switch msg := msg.(type) {
	case *messages.Call:
		r.request(msg)
	case leaving:
		r.left = true
		r.answerEnd()
		close(msg.done)
	}
}

// answerEnd answers the requests that this worker's end fulfils. The others fail with their connections.
func (r *root) answerEnd() {
	calls := r.restarts
	if r.env.Stopping.Load() {
		calls = r.stops
	}
	for _, call := range calls {
		call.Reply(messages.Done{})
	}
}

func (r *root) request(call *messages.Call) {
	switch request := call.Request.(type) {
	case *messages.Ping:
		call.Reply(messages.Done{})
	case *messages.DaemonInfo:
		call.Reply(r.describe())
	case *messages.DaemonStop:
		r.stops = append(r.stops, call)
		if r.Keeper.Stop(); r.left && r.env.Stopping.Load() {
			r.answerEnd()
		}
	case *messages.DaemonRestart:
		r.restart(call)
	case *messages.DebugTree:
		call.Reply(r.system.Tree())
	case *messages.DebugInspect:
		if n := r.find(call, request.Path); n != nil {
			call.Reply(n.Inspect())
		}
	case *messages.DebugTrace:
		if n := r.find(call, cmp.Or(request.Path, rootName)); n != nil {
			n.Trace(call.Peer)
			call.Reply(messages.Done{})
		}
	case *messages.DebugCrash:
		if !r.AllowFaults {
			call.Fail(messages.Forbidden.Errorf("debug.crash needs a daemon that runs with --allow-faults"))
		} else if n := r.find(call, request.Path); n != nil {
			n.Crash(call)
		}
	case *messages.DebugProfile:
		go func() { call.Finish(profile(call, request)) }()
	}
}

func (r *root) find(call *messages.Call, path string) *actors.Node {
	n, err := r.system.Find(path)
	if err != nil {
		call.Fail(err)
	}
	return n
}

func (r *root) restart(call *messages.Call) {
	if r.left {
		return // it fails with its connection
	}
	r.restarts = append(r.restarts, call)
	var err error
	r.root.Go("refused", func() { err = r.Keeper.Restart() }, func() {
		r.restarts = slices.DeleteFunc(r.restarts, func(other *messages.Call) bool { return other == call })
		if r.env.Stopping.Load() {
			err = errStopping
		} else if !errors.Is(err, messages.Unavailable) {
			err = messages.SpawnFailed.Errorf("cannot restart, and nothing has changed: %v", err)
		}
		call.Fail(err)
	})
}

func (r *root) describe() *messages.Daemon {
	return &messages.Daemon{
		Version: r.Version, Protocol: messages.Protocol, Actions: messages.ActionNames(),
		Pid: r.Host.Family.Keeper, WorkerPid: r.Host.Family.Worker, UptimeMs: messages.MillisOf(time.Since(r.Started)),
		Config: r.Config, Goroutines: runtime.NumGoroutine(), AuditError: r.Recorder.Failure(),
		Processes: int(r.running.processes.Load()), Terminals: int(r.running.terminals.Load()),
		Services: int(r.running.services.Load()), Connections: r.system.Count("connection"),
	}
}

func profile(call *messages.Call, r *messages.DebugProfile) (*messages.Profile, error) {
	var out bytes.Buffer
	if r.Kind != "cpu" {
		runtime.GC() // the heap profile is as of the last collection
		err := pprof.Lookup(r.Kind).WriteTo(&out, 0)
		return &messages.Profile{Profile: out.Bytes()}, err
	}
	if pprof.StartCPUProfile(&out) != nil {
		return nil, messages.Busy.Errorf("another CPU profile is being taken")
	}
	select {
	case <-time.After(r.Duration.Duration()):
	case <-call.Peer.Context().Done():
		call.Cancel()
	}
	pprof.StopCPUProfile()
	return &messages.Profile{Profile: out.Bytes()}, nil
}
