package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/messages"
)

// names finds children by name, and then by workspace. Those that share both are in the order of their start.
type names map[string]map[string][]*entry

func (ns names) add(e *entry) {
	name, workspace := e.spec.Name, e.spec.Workspace
	if name == "" {
		return
	}
	if ns[name] == nil {
		ns[name] = map[string][]*entry{}
	}
	ns[name][workspace] = append(ns[name][workspace], e)
}

func (ns names) remove(e *entry) {
	name, workspace := e.spec.Name, e.spec.Workspace
	if name == "" {
		return
	}
	ns[name][workspace] = without(ns[name][workspace], e)
	if len(ns[name][workspace]) == 0 {
		delete(ns[name], workspace)
	}
	if len(ns[name]) == 0 {
		delete(ns, name)
	}
}

// newest returns the newest child of a name in a workspace, or nil.
func (ns names) newest(workspace, name string) *entry {
	if entries := ns[name][workspace]; len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return nil
}

// find returns the child that a call names. If there is not exactly one, it fails the call and returns nil.
func (t *table) find(call *messages.Call, name string) *entry {
	own := call.Origin.Workspace
	e := cmp.Or(t.names.newest(own, name), t.names.newest("", name))
	if workspace, rest, full := messages.SplitName(name); full {
		e, own = t.names.newest(workspace, rest), ""
	} else if e == nil && own == "" {
		switch found := t.anywhere(name); len(found) {
		case 0:
		case 1:
			e = found[0]
		default:
			call.Fail(errAmbiguous(call, name, found))
			return nil
		}
	}
	if e == nil {
		shown := fmt.Sprintf("%.128q", name)
		if t.kind == actors.KindTerminal {
			shown = fmt.Sprintf("%.128s", messages.Printable(name))
		}
		call.Fail(messages.NotFound.Errorf("cannot %s %s: no such %s%s", verb(call), shown, t.kind, inWorkspace(own)))
	}
	return e
}

// anywhere returns each workspace's child of a name. Those that have ended count only if all have.
func (t *table) anywhere(name string) []*entry {
	var all, running []*entry
	for _, workspace := range slices.Sorted(maps.Keys(t.names[name])) {
		all = append(all, t.names.newest(workspace, name))
		if t.taken(workspace, name) {
			running = append(running, all[len(all)-1])
		}
	}
	if running != nil {
		return running
	}
	return all
}

func errAmbiguous(call *messages.Call, name string, found []*entry) error {
	var choices []string
	for _, e := range found {
		choices = append(choices, messages.FullName(e.spec.Workspace, name))
	}
	return messages.InvalidParams.Errorf("cannot %s %q: several workspaces have one of that name; choose from %s",
		verb(call), name, messages.Clip(strings.Join(choices, ", "), 4<<10))
}

// taken reports whether a name belongs to a child that runs in a workspace.
func (t *table) taken(workspace, name string) bool {
	e := t.names.newest(workspace, name)
	if e != nil {
		t.refresh(e)
	}
	return e != nil && !e.ended
}

// inWorkspace ends a sentence about something in a workspace.
func inWorkspace(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf(" in the workspace %q", name)
}
