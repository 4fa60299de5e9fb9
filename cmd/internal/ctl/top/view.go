package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// The smallest window that can show what a confirmation is about.
const minWidth, minHeight = 40, 10

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// layout shares out the lines between the header and the footer. The list and the preview each have a title too.
type layout struct {
	question      []string // a confirmation and the open questions, or the question before a stop
	notice        []string
	list, preview int
}

func (m *model) layout() (l layout) {
	if m.tooSmall() {
		return l
	}
	if m.stop != nil {
		l.question = m.stop.lines(m.overview.ends(m.stop.workspace, m.current().members), m.width, m.height-2)
		return l
	}
	l.question = m.approvals.lines(m.width, m.height-2, time.Now())
	l.question = append(l.question, questionLines(m.questions, m.width, m.height-2-len(l.question))...)
	room := m.height - 2 - len(l.question)
	if m.notice != "" {
		lines := wrap(m.notice, m.width)
		l.notice = yellow.all(lines[:min(len(lines), 3, room)], m.width)
		room -= len(l.notice)
	}
	// An idle daemon's tree fits in 24 lines, and a preview of a whole 24-line terminal in 50.
	list := max(12, (room-2)*12/25)
	switch {
	case m.zoomed:
		l.preview = max(room-1, 0)
	case room-2-list < 3:
		l.list = max(room-1, 0)
	default:
		l.list, l.preview = list, room-2-list
	}
	return l
}

func (m *model) View() tea.View {
	v := tea.NewView(strings.Join(m.lines(), "\n"))
	v.AltScreen = true
	return v
}

func (m *model) lines() []string {
	if m.tooSmall() {
		return []string{plain.text(fmt.Sprintf("top needs %dx%d", minWidth, minHeight), m.width)}
	}
	l := m.layout()
	lines := slices.Concat([]string{m.header()}, l.question, l.notice)
	if l.list > 0 {
		rows := m.list.lines(m.width, l.list)
		if m.list.content == m.overview && m.overview.isEmpty() {
			rows = append(rows, dim.text("nothing is running", m.width))
		}
		lines = append(lines, fill(rows, 1+l.list)...)
	}
	if node := m.list.selected(); l.preview > 0 && node.Path != "" {
		p := m.current()
		lines = append(append(lines, m.rule(m.list.title(node)+p.describe(node))), p.lines(m.width, l.preview)...)
	}
	return append(fill(lines, m.height-1), m.footer())
}

// current returns the preview if it is of the selection. One child's output must never appear under another's name.
func (m *model) current() *preview {
	if m.preview.subject != m.subject() {
		return &preview{}
	}
	return &m.preview
}

func fill(lines []string, height int) []string {
	return append(lines, slices.Repeat([]string{""}, max(height-len(lines), 0))...)
}

func (m *model) header() string {
	if m.sampleErr != nil {
		return (inverse + ";" + red).bar(fmt.Sprintf(" retrying: %v", m.sampleErr), m.width)
	}
	d := &m.daemon
	counts := fmt.Sprintf("terminals %d  services %d  processes %d  up %s",
		d.Terminals, d.Services, d.Processes, view.Duration(d.UptimeMs.Duration()))
	about := fmt.Sprintf("  worker %d  keeper %d  goroutines %d  version %s",
		d.WorkerPid, d.Pid, d.Goroutines, messages.Printable(d.Version))
	if d.AuditError != "" {
		return red.text("deskbrid  the audit log failed: "+d.AuditError, m.width)
	}
	name, needs := "deskbrid  ", ""
	if workspace := m.source.workspace; workspace != "" {
		name = "deskbrid in " + view.Truncate(messages.Printable(workspace), m.width/3) + "  "
	}
	if m.list.content == m.overview && m.overview.needs > 0 {
		needs = fmt.Sprintf("needs you: %d  ", m.overview.needs)
	}
	room := m.width - view.Width(name)
	return bold.text(name, m.width) + yellow.text(needs, room) + plain.text(counts, room-len(needs)) +
		dim.text(leadingItems(about, room-len(needs+counts)), m.width)
}

// leadingItems drops from the end of a list, whose items are two spaces apart, until it fits.
func leadingItems(items string, width int) string {
	for items != "" && view.Width(items) > width {
		items = items[:max(strings.LastIndex(items, "  "), 0)]
	}
	return items
}

func (m *model) rule(title string) string {
	title = view.Truncate(messages.Printable(title), m.width-5)
	line := strings.Repeat("─", m.width-4-view.Width(title))
	return dim.text("── ", 3) + bold.text(title, m.width) + dim.text(" "+line, m.width)
}

func (m *model) footer() string {
	place := fmt.Sprintf(" %d/%d", min(m.list.cursor+1, len(m.list.rows)), len(m.list.rows))
	zoom, inspect := "zoom", "inspect"
	if m.zoomed {
		zoom = "back"
	}
	if m.inspecting {
		inspect = "output"
	}
	order := m.list.orders()[m.list.order]
	keys := fmt.Sprintf("q quit  t workspaces  Enter %s  i %s  s sort: %s  ←→ fold  ↑↓ select", zoom, inspect, order)
	if m.list.content == m.overview {
		keys = fmt.Sprintf("q quit  a attach  x stop  t actors  Enter %s  s sort: %s  ←→ fold  i %s  ↑↓ select",
			zoom, order, inspect)
	}
	if m.stop != nil {
		keys = "q quit"
	}
	room := m.width - len(place)
	return dim.bar(leadingItems(keys, room), room) + dim.text(place, m.width)
}
