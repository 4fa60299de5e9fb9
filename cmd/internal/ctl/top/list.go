package top

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// content is what one of top's views has in its list.
type content interface {
	// orders names the ways to sort. The first is the default.
	orders() []string
	forest(order int) outline.Forest
	columns(width int) []view.Column
	// cells returns a row's cells, but for the first, which is its name.
	cells(node *outline.Node, width int) []any
	style(node *outline.Node) style
	subject(node *outline.Node) subject
	// title names a row above its preview.
	title(node *outline.Node) string
}

// list is a tree of rows, with its selection and scroll position.
type list struct {
	content
	folded map[string]bool
	order  int

	rows          []outline.Row
	cursor, first int // the selected row, and the first on the screen
}

func newList(c content) *list { return &list{content: c, folded: map[string]bool{}} }

func (l *list) selected() *outline.Node {
	if len(l.rows) == 0 {
		return &outline.Node{}
	}
	return l.rows[l.cursor].Node
}

// arrange lays the rows out anew. The selection stays with its row, or else in its place.
func (l *list) arrange() {
	selected := l.selected().Path
	l.rows = l.forest(l.order).Rows(l.folded)
	l.moveTo(selected)
}

func (l *list) move(by int) { l.cursor = max(min(l.cursor+by, len(l.rows)-1), 0) }

func (l *list) moveTo(path string) {
	if i := slices.IndexFunc(l.rows, func(row outline.Row) bool { return row.Path == path }); i >= 0 {
		l.cursor = i
	}
	l.move(0)
}

// fold hides the selected row's children, or else its siblings and itself.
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
	l.order = (l.order + 1) % len(l.orders())
	l.arrange()
}

// scroll keeps the selection among height rows.
func (l *list) scroll(height int) {
	l.first = max(min(l.first, l.cursor, len(l.rows)-height), l.cursor-max(height, 1)+1, 0)
}

// visible returns the rows that height lines show.
func (l *list) visible(height int) []outline.Row {
	return l.rows[min(l.first, len(l.rows)):min(l.first+height, len(l.rows))]
}

// wideLayout is the least width at which every column fits.
const wideLayout = 110

// lines returns the titles and at most height rows.
func (l *list) lines(width, height int) []string {
	table := view.NewTable(l.columns(width)...)
	for _, row := range l.visible(height) {
		table.Add(append([]any{l.label(row, width)}, l.cells(row.Node, width)...)...)
	}
	all := table.Lines(width)
	lines := []string{bold.bar(all[0], width)}
	for i, row := range l.visible(height) {
		style := l.style(row.Node)
		if l.first+i == l.cursor {
			style = inverse
		}
		lines = append(lines, style.bar(all[1+i], width))
	}
	return lines
}

func forWidth[T any](width int, always, ifWide []T, last T) []T {
	if width >= wideLayout {
		always = append(always, ifWide...)
	}
	return append(always, last)
}

func number(title string) view.Column { return view.Column{Title: title, Right: true} }

func (l *list) label(row outline.Row, width int) string {
	name := cmp.Or(row.Name, row.Base())
	// An id begins with the time, so it is the end that tells two apart.
	if row.Kind == "terminal" && row.Name == "" && width < wideLayout {
		name = messages.TerminalPrefix + "…" + name[max(len(name)-6, 0):]
	}
	if l.folded[row.Path] {
		name += fmt.Sprintf(" +%d", len(row.Children))
	}
	return row.Branch + view.Truncate(messages.Printable(name), max(width*2/7-4, 11))
}

func amount(bytes float64) string {
	if bytes == 0 {
		return ""
	}
	return view.Bytes(max(int64(bytes), 1))
}
