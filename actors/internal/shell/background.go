package shell

import (
	"bytes"
	"strings"

	"github.com/deskbrid/deskbrid/actors/internal/text"
)

// maxBackground bounds background_output. Of more output, the newest is kept.
const maxBackground = 16 << 10

// A gap is the time between a command's end and the next command, in which the shell prints its prompt, and its
// hooks and background jobs may print anything.
type gap struct {
	From int64 `json:"From"`
	// PromptEnd is the offset after the prompt, or 0 if the output came in a way that did not show it.
	PromptEnd int64 `json:"PromptEnd,omitempty"`
	// OnlyPrompt says that the gap follows a handshake, whose prompt repeats what hooks have already printed.
	OnlyPrompt bool `json:"OnlyPrompt,omitempty"`

	earlierEnd int64 // what PromptEnd was before it last moved
}

// pasteOn turns bracketed paste on. Readline prints it before the prompt, and zsh after.
const pasteOn = "\x1b[?2004h"

// promptStarts has what each line editor prints between the prompt hooks and the prompt.
var promptStarts = map[kind]string{bash: pasteOn, zsh: "\x1b[J"}

// notePromptEnd is called after output, when the prompt may just have been completed.
func (m *Machine) notePromptEnd(soonAfterLast bool) {
	switch g := m.Gap; {
	case g == nil:
	case m.Shell.marked():
		// This prompt can arrive in any number of pieces, until the shell prints another or somebody types.
		mayGoOn := g.PromptEnd >= m.promptFrom && !m.External.PartialLine && m.Offset-m.promptFrom < maxPrompt &&
			(soonAfterLast || bytes.HasSuffix(m.sincePromptMark(), lastLine(m.lastPrompt)))
		if (g.PromptEnd == 0 || mayGoOn) && m.markedPromptShows() {
			g.earlierEnd, g.PromptEnd = g.PromptEnd, m.Offset
		}
	case g.PromptEnd == 0:
		if _, col, _ := m.host.Screen().Cursor(); col > 0 && m.surelyAtPrompt() {
			g.PromptEnd = m.Offset
		}
	}
}

// retractPromptEnd is called before new output. The kernel passes on a line's text and its end one after the other,
// so what seemed to complete the prompt may turn out to be a line that a hook or a job was printing.
func (m *Machine) retractPromptEnd(p []byte) {
	g := m.Gap
	if g != nil && g.PromptEnd == m.Offset && !m.External.EnteredLine && bytes.HasPrefix(p, []byte("\r\n")) {
		g.PromptEnd = g.earlierEnd
	}
}

func lastLine(p []byte) []byte { return p[bytes.LastIndexByte(p, '\n')+1:] }

// closeGap keeps what the gap has besides the prompt for the next command's first reply. It is called before
// anything of the Machine's own typing shows.
func (m *Machine) closeGap() {
	g := m.Gap
	if g == nil {
		return
	}
	m.Gap = nil
	raw := m.host.Kept(max(g.From, m.Offset-maxBackground), m.Offset)
	from := m.Offset - int64(len(raw))
	start, end := m.findPrompt(raw, g, from)
	if g.OnlyPrompt {
		m.Shell.PromptRows = bytes.Count(raw[:end], []byte("\n"))
	}
	if end > start {
		m.lastPrompt = raw[start:end]
	}
	if g.OnlyPrompt || start == 0 && end == len(raw) && from == g.From {
		return
	}

	// A job's notice or a person's command is followed by another prompt.
	after := m.textOf(raw[end:])
	if m.External.PartialLine {
		after = after[:strings.LastIndexByte(after, '\n')+1]
	}
	after = strings.TrimSuffix(after, m.textOf(m.lastPrompt))
	if found := m.textOf(raw[:start]) + after; strings.TrimSpace(found) != "" {
		m.Background = found
		if from > g.From {
			m.Background = "[… earlier output omitted …]\n" + found
		}
	}
}

// findPrompt returns where the first prompt is in a gap's output, which begins at the offset from.
func (m *Machine) findPrompt(raw []byte, g *gap, from int64) (start, end int) {
	switch earlier := bytes.Index(raw, m.lastPrompt); {
	case m.Shell.Kind == zsh && from == g.From && bytes.Contains(raw, []byte(pasteOn)):
		// zsh prints its prompt in several writes, so PromptEnd may lie before the right prompt.
		end = bytes.Index(raw, []byte(pasteOn)) + len(pasteOn)
	case g.PromptEnd != 0:
		end = int(max(0, g.PromptEnd-from))
		if m.Shell.Kind == zsh && isRightPrompt(raw[end:]) { // The pasteOn that follows it has not arrived yet.
			end = len(raw)
		}
	case len(m.lastPrompt) > 0 && earlier >= 0 && !g.OnlyPrompt && bytes.HasSuffix(raw, []byte("\n")):
		return earlier, earlier + len(m.lastPrompt) // A job printed in the same instant as the shell.
	case bytes.HasSuffix(raw, []byte("\n")):
		return 0, 0
	default:
		end = len(raw)
	}
	if sign := promptStarts[m.Shell.Kind]; sign != "" {
		if start = bytes.LastIndex(raw[:end], []byte(sign)); start >= 0 {
			return start, end
		}
	}
	start = end
	for range m.Shell.PromptRows + 1 {
		start = bytes.LastIndexByte(raw[:max(start, 0)], '\n')
	}
	return start + 1, end
}

// isRightPrompt reports whether what follows zsh's left prompt moves the cursor along that line, and stays on it.
func isRightPrompt(p []byte) bool {
	return bytes.HasPrefix(p, []byte("\x1b[")) && !bytes.Contains(p, []byte("\n"))
}

// textOf returns output as text, without the blanks that zsh leaves at the ends of lines.
func (m *Machine) textOf(raw []byte) string {
	if len(raw) == 0 {
		return ""
	}
	c := text.NewCollector(maxBackground, nil, 0)
	c.SetSize(m.host.Screen().Size())
	_, _ = c.Write(raw)
	all, _ := c.Take(true)
	lines := strings.Split(all, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}
