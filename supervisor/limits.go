package supervisor

import (
	"fmt"
	"slices"

	"github.com/deskbrid/deskbrid/messages"
)

// limits bounds a table's running children.
type limits struct {
	daemon, workspace int
	// These are how an error names the children, the way to end one, and the two keys of the config.
	noun, verb, daemonKey, workspaceKey string
}

// counts is how many of one workspace's children a table has. Like table.ended, ended leaves out the pinned ones.
type counts struct{ running, ended int }

// count changes the numbers of a workspace's running and ended children.
func (t *table) count(workspace string, running, ended int) {
	c := t.counts[workspace]
	t.counts[workspace] = counts{c.running + running, c.ended + ended}
	if t.counts[workspace] == (counts{}) {
		delete(t.counts, workspace)
	}
	if running != 0 {
		t.running += running
		t.node.Send(t.peers.root, runningCount{t.kind, t.running})
	}
}

// whyFull says why no more children may run in a workspace, or returns "".
func (t *table) whyFull(workspace string) string {
	l := t.limits
	if t.running >= l.daemon || t.counts[workspace].running >= l.workspace {
		for _, e := range t.byKey {
			t.refresh(e)
		}
	}
	switch own := t.counts[workspace].running; {
	case t.running >= l.daemon:
		return fmt.Sprintf("%d %sare running; %s one or raise %s", t.running, l.noun, l.verb, l.daemonKey)
	case own >= l.workspace:
		return fmt.Sprintf("%d %sare running in this workspace; %s one or raise %s",
			own, l.noun, l.verb, l.workspaceKey)
	}
	return ""
}

// dropOneRecord makes room after a child has ended. A workspace that has more than its share of the records gives up
// its own oldest, so that one agent's many commands do not push out the result that another has yet to read.
func (t *table) dropOneRecord(workspace string) {
	oldest := 0
	if t.counts[workspace].ended > max(1, t.limits.daemon/len(t.counts)) {
		oldest = slices.IndexFunc(t.ended, func(e *entry) bool { return e.spec.Workspace == workspace })
	}
	t.remove(t.ended[oldest])
}

func errClosed(workspace string) error {
	return messages.Busy.Errorf(
		"cannot start anything in the workspace %q while it is being stopped; try again", workspace)
}
