package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// orders are the ways to sort siblings, the heaviest first.
var orders = []struct {
	name   string
	weight func(load) float64
}{
	{"age", func(load) float64 { return 0 }},
	{"CPU", func(l load) float64 { return l.cpu }},
	{"memory", func(l load) float64 { return l.memory }},
	{"output", func(l load) float64 { return l.output }},
}

// list is the actor tree, with its selection and scroll position.
type list struct {
	sample sample
	meter  *meter
	folded map[string]bool
	order  int

	rows          []outline.Row
	cursor, first int // the selected row, and the first on the screen
}

func (l *list) applySample(s sample) {
	l.meter, l.sample = measure(outline.Build(s.actors), l.sample, s), s
	l.arrange()
}

func (l *list) selected() *outline.Node {
	if len(l.rows) == 0 {
		return &outline.Node{}
	}
	return l.rows[l.cursor].Node
}

// arrange lays the rows out anew. The selection stays with its actor, or else in its place.
func (l *list) arrange() {
	forest, weight := outline.Build(l.sample.actors), orders[l.order].weight
	forest.Sort(func(a, b *outline.Node) int {
		if outline.Parent(outline.Parent(a.Path)) == "" {
			return 0 // supervisors that swap places would move everything below them
		}
		return cmp.Compare(weight(l.meter.loads[b.Path]), weight(l.meter.loads[a.Path]))
	})
	selected := l.selected().Path
	l.rows = forest.Rows(l.folded)
	l.moveTo(selected)
}

func (l *list) move(by int) { l.cursor = max(min(l.cursor+by, len(l.rows)-1), 0) }

func (l *list) moveTo(path string) {
	if i := slices.IndexFunc(l.rows, func(row outline.Row) bool { return row.Path == path }); i >= 0 {
		l.cursor = i
	}
	l.move(0)
}

// fold hides the selected actor's children, or else its siblings and itself.
func (l *list) fold() {
	if node := l.selected(); len(node.Children) == 0 || l.folded[node.Path] {
		l.moveTo(outline.Parent(node.Path))
	}
	if path := l.selected().Path; outline.Parent(path) != "" {
		l.folded[path] = true
		l.arrange()
	}
}

func (l *list) unfold() {
	delete(l.folded, l.selected().Path)
	l.arrange()
}

func (l *list) nextOrder() {
	l.order = (l.order + 1) % len(orders)
	l.arrange()
}

// scroll keeps the selection among height rows.
func (l *list) scroll(height int) {
	l.first = max(min(l.first, l.cursor, len(l.rows)-height), l.cursor-max(height, 1)+1, 0)
}

// wideLayout is the least width at which every column fits.
const wideLayout = 110

// lines returns the titles and at most height rows.
func (l *list) lines(width, height int) []string {
	// Titles are padded so that the columns keep still as their values change.
	number := func(title string) view.Column { return view.Column{Title: title, Right: true} }
	table := view.NewTable(forWidth(width,
		[]view.Column{
			{Title: "ACTOR"}, {Title: "STATE   "},
			number("CPU%"), number(" MEM"), number("OUT/s"), number("MBOX"), number("RST"),
		},
		[]view.Column{number("HANDLED"), number("    PID")},
		view.Column{Title: "COMMAND", Elastic: true})...)
	for _, row := range l.rows {
		load := l.meter.loads[row.Path]
		cpu := ""
		if load.memory > 0 {
			cpu = percent(load.cpu)
		}
		command := row.Command
		if row.Kind == "connection" {
			command = l.meter.byPid[row.Pid].Command
		}
		table.Add(forWidth[any](width,
			[]any{
				l.label(row, width), row.State, cpu, amount(load.memory), amount(load.output),
				row.Mailbox, row.Restarts,
			},
			[]any{row.Processed, blankIfZero(row.Pid)},
			view.Truncate(command, width))...)
	}
	all := table.Lines(width)
	lines := []string{bold.bar(all[0], width)}
	for i := l.first; i < min(l.first+height, len(l.rows)); i++ {
		lines = append(lines, l.style(i).bar(all[i+1], width))
	}
	return lines
}

func forWidth[T any](width int, always, ifWide []T, last T) []T {
	if width >= wideLayout {
		always = append(always, ifWide...)
	}
	return append(always, last)
}

func (l *list) style(i int) style {
	switch row := l.rows[i]; {
	case i == l.cursor:
		return inverse
	case row.Restarts > 0, row.State == string(messages.ServiceFailed), row.State == string(messages.ServiceBackoff):
		return red
	case row.Ended():
		return dim
	}
	return plain
}

func (l *list) label(row outline.Row, width int) string {
	name := cmp.Or(row.Name, row.Base())
	// An id begins with the time, so it is the end that tells two apart.
	if row.Kind == "terminal" && row.Name == "" && width < wideLayout {
		name = messages.TerminalPrefix + "…" + name[max(len(name)-6, 0):]
	}
	if l.folded[row.Path] {
		name += fmt.Sprintf(" +%d", len(row.Children))
	}
	return row.Branch + view.Truncate(messages.Printable(name), max(width*2/7-4, 8))
}

func percent(p float64) string {
	if p >= 99.95 {
		return fmt.Sprintf("%.0f", p)
	}
	return fmt.Sprintf("%.1f", p)
}

func amount(bytes float64) string {
	if bytes == 0 {
		return ""
	}
	return view.Bytes(max(int64(bytes), 1))
}

func blankIfZero(n int) string { return strings.TrimPrefix(fmt.Sprint(n), "0") }
