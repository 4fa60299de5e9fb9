package approval

import (
	"strings"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// unlessDescendant refuses the call of a client that the daemon may have started, and otherwise goes on with it.
func (a *actor) unlessDescendant(call *messages.Call, goOn func()) {
	pid, _ := call.Peer.Credentials()
	var descendant bool
	a.node.Park(call)
	a.node.Go("ancestry", func() { descendant = mayDescend(pid, a.options.Keeper) }, func() {
		a.node.Unpark(call)
		if !descendant {
			goOn()
			return
		}
		_, verb, _ := strings.Cut(call.Action.Name, ".")
		call.Fail(messages.Forbidden.Errorf(
			"cannot %s %.64s: this client was started by the daemon; %[1]s from another terminal",
			verb, messages.Printable(messages.TargetOf(call.Request))))
	})
}

// mayDescend reports whether a client may be a descendant of the keeper. Forking twice is no way out, because the
// keeper is a subreaper. A client that has exited counts too, because it may have left its socket to a descendant.
func mayDescend(client, keeper int) bool {
	missing := 0
	for pid := client; pid != 0; {
		parent, err := proc.Parent(pid)
		switch {
		case pid == keeper, err != nil && pid == client:
			return true
		case err == nil:
			pid = parent
		case pid == missing:
			return false // An ancestor that /proc keeps hiding belongs to another user.
		default:
			// This ancestor may have just exited and left its children to the keeper, so start again.
			pid, missing = client, pid
		}
	}
	return false
}
