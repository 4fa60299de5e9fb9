package supervisor

import (
	"bytes"
	"cmp"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/messages"
)

// debug answers the debug actions.
func (r *root) debug(call *messages.Call) {
	switch request := call.Request.(type) {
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
		if !r.options.AllowFaults {
			call.Fail(messages.Forbidden.Errorf("debug.crash needs a daemon that runs with --allow-faults"))
		} else if n := r.find(call, request.Path); n != nil {
			n.Crash(call)
		}
	case *messages.DebugProfile:
		r.profile(call, request)
	default:
		call.Unhandled()
	}
}

func (r *root) find(call *messages.Call, path string) *actors.Node {
	n, err := r.system.Find(path)
	if err != nil {
		call.Fail(err)
	}
	return n
}

// profile takes a client's profiles one at a time, since each may stop the whole worker for a collection.
func (r *root) profile(call *messages.Call, request *messages.DebugProfile) {
	resume := func() {}
	if request.Kind != "cpu" {
		resume = r.node.Pause(call.Peer)
	}
	r.node.Go("profiled", func() { call.Finish(takeProfile(call, request)) }, resume)
}

func takeProfile(call *messages.Call, r *messages.DebugProfile) (*messages.Profile, error) {
	var out bytes.Buffer
	if r.Kind != "cpu" {
		runtime.GC() // A heap profile shows the heap as it was at the last collection.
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
