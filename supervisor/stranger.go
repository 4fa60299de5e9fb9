package supervisor

import (
	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// serveStranger handles a call about a stranger, which is a process that the daemon did not start.
func serveStranger(n *actors.Node, env *actors.Env, call *messages.Call, pid int) {
	refuse := func(err error) { call.Fail(actors.Refusal(verb(call), pid, err)) }
	switch r := call.Request.(type) {
	case *messages.ProcessRead, *messages.ProcessWrite:
		if !proc.Exists(pid) {
			refuse(proc.ErrNotFound)
			return
		}
		call.Fail(messages.InvalidParams.Errorf(
			"cannot %s %d: the daemon did not start it, so it has none of its pipes", verb(call), pid))
		return
	case *messages.ProcessSignal:
		// The signal is sent right here, so that two signals arrive in the order of their requests.
		process, err := proc.Open(pid)
		if err == nil {
			defer process.Close()
			err = env.Host.Family.Signal(process, r.Signal.Number())
		}
		call.Finish(messages.Done{}, actors.Refusal("signal", pid, err))
		return
	}

	stops := call.Action.Is(messages.Stops)
	if err := env.Host.Family.Guard(pid); stops && err != nil {
		refuse(err)
		return
	}
	// The stranger gets an actor for this one call. The keeper holds it too if a stop has to outlive the worker.
	var handle *host.Handle
	var err error
	n.Go("watching", func() { handle, err = env.Host.Watch(actors.NewID(""), actors.KindProcess, pid, stops) }, func() {
		if err != nil {
			refuse(err)
			return
		}
		env.Start(n, handle, true, call)
	})
}
