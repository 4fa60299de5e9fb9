package top

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// actorView is the content that shows the actor tree.
type actorView struct {
	sample sample
	meter  *meter
}

func (a *actorView) applySample(s sample) {
	a.meter, a.sample = measure(outline.Build(s.actors), a.sample, s), s
}

func (*actorView) orders() []string { return []string{"age", "CPU", "memory", "output"} }

func (a *actorView) forest(order int) outline.Forest {
	weight := func(node *outline.Node) float64 {
		l := a.meter.loads[node.Path]
		return [...]float64{0, l.cpu, l.memory, l.output}[order]
	}
	forest := outline.Build(a.sample.actors)
	forest.Sort(func(x, y *outline.Node) int {
		if outline.Parent(outline.Parent(x.Path)) == "" {
			return 0 // supervisors that swap places would move everything below them
		}
		return cmp.Compare(weight(y), weight(x))
	})
	return forest
}

func (*actorView) columns(width int) []view.Column {
	// Titles are padded so that the columns keep still as their values change.
	return forWidth(width,
		[]view.Column{
			{Title: "ACTOR"}, {Title: "STATE   "},
			number("CPU%"), number(" MEM"), number("OUT/s"), number("MBOX"), number("RST"),
		},
		[]view.Column{number("HANDLED"), number("    PID")},
		view.Column{Title: "COMMAND", Elastic: true})
}

func (a *actorView) cells(node *outline.Node, width int) []any {
	load := a.meter.loads[node.Path]
	cpu := ""
	if load.memory > 0 {
		cpu = percent(load.cpu)
	}
	command := node.Command
	if node.Kind == "connection" {
		command = a.meter.byPid[node.Pid].Command
	}
	return forWidth[any](width,
		[]any{node.State, cpu, amount(load.memory), amount(load.output), node.Mailbox, node.Restarts},
		[]any{node.Processed, blankIfZero(node.Pid)},
		view.Truncate(command, width))
}

func (*actorView) style(node *outline.Node) style {
	switch {
	case node.Restarts > 0, node.State == string(messages.ServiceFailed), node.State == string(messages.ServiceBackoff):
		return red
	case node.Ended():
		return dim
	}
	return plain
}

func (*actorView) subject(node *outline.Node) subject {
	s := subject{path: node.Path, kind: node.Kind, workspace: outline.Workspace(node.Path), base: node.Base()}
	if s.kind == "workspace" {
		s.kind = "" // This view previews every supervisor's own state.
	}
	return s
}

func (*actorView) title(node *outline.Node) string {
	title := node.Path
	if _, supervisor, ok := strings.Cut(outline.Parent(title), "/"); ok {
		title = supervisor + "/" + cmp.Or(node.Name, node.Base())
	}
	return title
}

func percent(p float64) string {
	if p >= 99.95 {
		return fmt.Sprintf("%.0f", p)
	}
	return fmt.Sprintf("%.1f", p)
}

func blankIfZero(n int) string { return strings.TrimPrefix(fmt.Sprint(n), "0") }
