package top

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	unnamed = "(unnamed)"
	// narrowLayout is the least width at which the overview has room for memory and ports.
	narrowLayout = 60
)

// overview is the content that shows what runs in each workspace.
type overview struct {
	workspaces map[string]*entry
	children   map[string][]*entry // by workspace
	details    map[int]*messages.ProcessDetail
	needs      int             // how many children need a person
	stopping   map[string]bool // the workspaces that this top has asked to stop

	byNode map[*outline.Node]*entry // for the latest forest
}

func (o *overview) isEmpty() bool { return o.workspaces != nil && len(o.workspaces) == 0 }

func (o *overview) apply(l *lists) {
	earlier := o.details
	*o = overview{
		workspaces: map[string]*entry{}, children: map[string][]*entry{}, details: map[int]*messages.ProcessDetail{},
		stopping: o.stopping, byNode: o.byNode,
	}
	for _, row := range l.workspaces {
		w := o.workspace(row.Name)
		w.memory, w.ports, w.doing = row.MemoryBytes, row.Ports, strings.Join(row.Clients, ", ")
		if row.Terminals+row.Services+row.Processes == 0 {
			w.State, w.doing = "leftover", "left by ended commands"
		}
	}
	for _, row := range slices.Backward(l.failures) {
		if row.Kind == messages.ProcessKind && row.Limit != "" {
			w := o.workspace(row.Workspace)
			w.doing, w.urgency = "a process "+row.Explain()+" ← "+row.Command, troubled
		}
	}
	for _, row := range l.terminals {
		o.add(terminalEntry(row))
	}
	runs := map[int]bool{}
	for _, row := range l.services {
		if row.State != messages.ServiceStopped {
			e := serviceEntry(row)
			runs[e.Pid] = true
			o.add(e)
		}
	}
	for _, row := range l.tracked {
		if !runs[row.Pid] {
			// A process that leaves the screen keeps its last figures, or sorting by memory would bring it back.
			o.details[row.Pid] = cmp.Or(l.details[row.Pid], earlier[row.Pid])
			o.add(processEntry(row, o.details[row.Pid]))
		}
	}
}

// workspace returns a workspace's entry, and adds one if need be: workspace.list omits those in which nothing lives.
func (o *overview) workspace(name string) *entry {
	if o.workspaces[name] == nil {
		vitals := messages.Vitals{Name: cmp.Or(name, unnamed)}
		o.workspaces[name] = &entry{subject: workspaceSubject(name), Vitals: vitals}
	}
	return o.workspaces[name]
}

func (o *overview) add(e *entry) {
	w := o.workspace(e.workspace)
	w.urgency = max(w.urgency, e.urgency)
	o.children[e.workspace] = append(o.children[e.workspace], e)
	if e.urgency >= failed {
		o.needs++
	}
}

func (*overview) orders() []string { return []string{"need", "memory"} }

func (o *overview) forest(order int) (forest outline.Forest) {
	o.byNode = map[*outline.Node]*entry{}
	node := func(path string, e *entry) *outline.Node {
		n := &outline.Node{ActorRow: messages.ActorRow{Path: path, Kind: e.kind, Vitals: e.Vitals}}
		o.byNode[n] = e
		return n
	}
	for _, name := range slices.Sorted(maps.Keys(o.workspaces)) {
		parent := node("workspaces/"+name, o.workspaces[name])
		for _, e := range o.children[name] {
			parent.Children = append(parent.Children, node(parent.Path+"/"+e.base, e))
		}
		forest = append(forest, parent)
	}
	weight := func(n *outline.Node) int64 { return [...]int64{int64(o.byNode[n].urgency), o.byNode[n].memory}[order] }
	forest.Sort(func(a, b *outline.Node) int { return cmp.Compare(weight(b), weight(a)) })
	return forest
}

func (*overview) columns(width int) []view.Column {
	name, state := view.Column{Title: "WORKSPACE"}, view.Column{Title: "STATE   "}
	doing := view.Column{Title: "DOING", Elastic: true}
	if width < narrowLayout {
		return []view.Column{name, state, doing}
	}
	return forWidth(width, []view.Column{name, state, {Title: "WAITS   "}, number(" MEM"), {Title: "PORTS"}},
		[]view.Column{{Title: "KIND"}, {Title: "CLIENT"}}, doing)
}

func (o *overview) cells(node *outline.Node, width int) []any {
	e := o.byNode[node]
	state, doing := e.State, view.Truncate(e.doing, width)
	if e.kind == "workspace" && o.stopping[e.workspace] {
		state = "stopping"
	}
	if width < narrowLayout {
		return []any{cmp.Or(e.waitsFor, state), doing}
	}
	return forWidth[any](width,
		[]any{state, e.waitsFor, amount(float64(e.memory)), view.Truncate(portList(e.ports), width/7)},
		[]any{e.kind, view.Truncate(messages.Printable(e.client), width/7)}, doing)
}

func portList(ports []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ports), "[]"), " ", ",")
}

func (o *overview) style(node *outline.Node) style {
	s := [...]style{calm: plain, troubled: red, failed: red, waiting: yellow}[o.byNode[node].urgency]
	if node.Kind == "workspace" {
		s = cmp.Or(s, "0") + ";" + bold
	}
	return s
}

func (o *overview) subject(node *outline.Node) subject {
	return cmp.Or(o.byNode[node], &entry{}).subject
}

// title has what a narrow window's row lacks.
func (o *overview) title(node *outline.Node) string {
	e := o.byNode[node]
	parts := []string{e.kind + " " + cmp.Or(e.Name, e.base), amount(float64(e.memory)), "", e.client}
	if len(e.ports) > 0 {
		parts[2] = "port " + portList(e.ports)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}
