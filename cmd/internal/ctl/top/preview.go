package top

import (
	"cmp"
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
type subject struct{ path, kind, base string }

// preview is a terminal's screen, the ends of two streams, an actor's state, or an error.
type preview struct {
	subject
	screen         *messages.Screen
	stdout, stderr []string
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
	stream := messages.Streamed{Stream: name}
	read := messages.Read{Offset: new(int64(-tailBytes)), Format: messages.Text}
	var request messages.RequestFor[messages.Output] = &messages.ServiceRead{
		Service: messages.Service{Name: of.base}, Streamed: stream, Read: read,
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

// title names what is previewed.
func (p *preview) title(node *outline.Node) string {
	title := node.Path
	if _, supervisor, ok := strings.Cut(outline.Parent(title), "/"); ok {
		title = supervisor + "/" + cmp.Or(node.Name, node.Base())
	}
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
