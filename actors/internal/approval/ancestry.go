package approval

import "github.com/deskbrid/deskbrid/actors/host/proc"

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
