package top

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// tailBytes is how much of the end of a stream a preview reads.
const tailBytes = 16 << 10

// subject identifies what a preview shows. Without a kind, the preview shows the actor's own state.
type subject struct {
	path, kind, workspace string
	base                  string // a terminal's id, a service's name or a pid
}

// preview is a terminal's screen, the ends of two streams, a workspace's processes, an actor's state, or an error.
type preview struct {
	subject
	screen         *messages.Screen
	stdout, stderr []string
	members        []messages.ProcessRow
	detail         []string
	err            error
}

// preview fetches a preview. It consumes no output: fetching a screen moves no read cursor, and streams are read by
// offset.
func (s source) preview(of subject) preview {
	p := preview{subject: of}
	switch of.kind {
	case "terminal":
		p.screen, p.err = query(s, &messages.TerminalScreen{Terminal: messages.Terminal{ID: of.base}, Styles: true})
	case "process", "service":
		p.stdout, p.err = s.tail(of, "stdout")
		if p.err == nil {
			p.stderr, p.err = s.tail(of, "stderr")
		}
	case "workspace":
		var list *messages.Processes
		list, p.err = query(s, &messages.ProcessList{Narrowed: messages.Narrowed{InWorkspace: &of.workspace}})
		if p.err == nil {
			p.members = list.Processes
		} else if errors.Is(p.err, messages.InvalidParams) {
			p.err = errors.New("this daemon is too old to know workspaces; 'deskbrid daemon.restart' upgrades it")
		}
	default:
		var actor *messages.ActorDetail
		actor, p.err = query(s, &messages.DebugInspect{Actor: messages.Actor{Path: of.path}})
		if p.err == nil {
			p.detail = outline.Detail(actor)
		}
	}
	return p
}

func (s source) tail(of subject, name string) ([]string, error) {
	service := of.base
	if of.workspace != "" {
		service = messages.FullName(of.workspace, service)
	}
	stream := messages.Streamed{Stream: name}
	read := messages.Read{Offset: new(int64(-tailBytes)), Format: messages.Text}
	var request messages.RequestFor[messages.Output] = &messages.ServiceRead{
		Service: messages.Service{Name: service}, Streamed: stream, Read: read,
	}
	if pid, _ := strconv.Atoi(of.base); of.kind == "process" {
		request = &messages.ProcessRead{Process: messages.Process{Pid: pid}, Streamed: stream, Read: read}
	}
	output, err := query(s, request)
	if err != nil || output.Data == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(output.Data, "\n"), "\n"), nil
}

// describe returns what follows a row's title above its preview.
func (p *preview) describe(node *outline.Node) (title string) {
	if node.Pid != 0 && node.Kind != "process" {
		title += fmt.Sprint(" · pid ", node.Pid)
	}
	if p.screen != nil {
		title += fmt.Sprintf(" · %dx%d", p.screen.Cols, p.screen.Rows)
	}
	if node.Command != "" {
		title += " · " + node.Command
	}
	return title
}

// lines draws the preview in at most height lines.
func (p *preview) lines(width, height int) []string {
	switch {
	case p.err != nil:
		return dim.all(last(wrap(p.err.Error(), width), height), width)
	case p.screen != nil:
		rows := view.Paint(p.screen, width)
		first := firstRow(p.screen, height)
		return rows[first:min(first+height, len(rows))]
	case p.kind == "workspace":
		table := view.NewTable(number("PID"), number("RSS"), view.Column{Title: "COMMAND", Elastic: true})
		for _, row := range p.members {
			table.Add(row.Pid, view.Bytes(row.RSSBytes), row.Command)
		}
		return plain.all(head(table.Lines(width), height), width)
	case p.detail != nil:
		return plain.all(p.detail[:min(len(p.detail), height)], width)
	case p.path != "" && p.stdout == nil && p.stderr == nil:
		return []string{dim.text("no output", width)}
	}
	// The streams share the height evenly, unless one needs less.
	stdout, stderr := wrapAll(last(p.stdout, height), width), wrapAll(last(p.stderr, height), width)
	if stderr == nil {
		return last(stdout, height)
	}
	stderr = last(stderr, max(height/2, height-1-len(stdout)))
	return slices.Concat(last(stdout, height-1-len(stderr)), []string{dim.text("┄ stderr", width)}, stderr)
}

// firstRow chooses the part of a screen that a lower pane shows: where the cursor is, or else the latest lines.
func firstRow(screen *messages.Screen, height int) int {
	bottom := 0
	if screen.Cursor.Visible {
		bottom = screen.Cursor.Row
	}
	for y, line := range screen.Lines {
		if line != "" && !screen.AltScreen {
			bottom = max(bottom, y)
		}
	}
	return max(min(bottom+1, len(screen.Lines))-height, 0)
}

// head keeps the first of the lines that do not fit, and counts the rest.
func head(lines []string, height int) []string {
	if len(lines) <= height {
		return lines
	}
	return append(lines[:height-1:height-1], fmt.Sprintf("and %d more", len(lines)-height+1))
}

func last(lines []string, n int) []string { return lines[len(lines)-min(len(lines), max(n, 0)):] }

func wrapAll(lines []string, width int) (wrapped []string) {
	for _, line := range lines {
		wrapped = append(wrapped, wrap(expandTabs(line), width)...)
	}
	return wrapped
}

func expandTabs(line string) string {
	var b strings.Builder
	for {
		text, rest, found := strings.Cut(line, "\t")
		text = messages.Printable(text)
		b.WriteString(text)
		if !found {
			return b.String()
		}
		b.WriteString(strings.Repeat(" ", 8-view.Width(text)%8))
		line = rest
	}
}
