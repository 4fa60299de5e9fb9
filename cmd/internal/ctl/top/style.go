package top

import (
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// style is the parameters of an SGR sequence. Bubble Tea drops the colours where they are not wanted.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	inverse style = "7"
	red     style = "31"
	yellow  style = "33"
	alert   style = "1;7;33"
)

// text escapes any text, cuts it to width cells and styles it.
func (s style) text(text string, width int) string {
	return "\x1b[" + string(s) + "m" + view.Truncate(messages.Printable(text), width) + "\x1b[m"
}

// bar is text that fills the width.
func (s style) bar(text string, width int) string {
	text = messages.Printable(text)
	return s.text(text+strings.Repeat(" ", max(width-view.Width(text), 0)), width)
}

func (s style) all(lines []string, width int) (styled []string) {
	for _, line := range lines {
		styled = append(styled, s.text(line, width))
	}
	return styled
}

// wrap escapes text and breaks it into lines of at most width cells, and leaves nothing out.
func wrap(text string, width int) (lines []string) {
	text = messages.Printable(text)
	start, used := 0, 0
	for i := 0; i < len(text); {
		size, cells := messages.FirstCharacter(text[i:])
		if used+cells > width {
			lines, start, used = append(lines, text[start:i]), i, 0
		}
		i, used = i+size, used+cells
	}
	return append(lines, text[start:])
}
