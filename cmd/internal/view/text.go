// Package view lays out replies for people: tables, amounts and screens.
// Whatever a child printed or was named comes out as text, never as a control sequence.
package view

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/messages"
)

// Terminal reports whether w is a terminal, and its width, which is 0 if it has none.
func Terminal(w io.Writer) (width int, ok bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}

// Text is messages.Printable for running text: it keeps newlines and tabs.
func Text(s string) string {
	var b strings.Builder
	for {
		i := strings.IndexAny(s, "\n\t")
		if i < 0 {
			return b.String() + messages.Printable(s)
		}
		b.WriteString(messages.Printable(s[:i]))
		b.WriteByte(s[i])
		s = s[i+1:]
	}
}

// OneLine is messages.Printable with each run of blanks and line ends as one space, so that padding cannot make a part
// of the text pass for a line of its own.
func OneLine(s string) string { return messages.Printable(strings.Join(strings.Fields(s), " ")) }

// Width returns how many cells printable text takes.
func Width(s string) int { return messages.TextWidth(s) }

// Truncate cuts printable text to at most width cells, and marks a cut with an ellipsis.
func Truncate(s string, width int) string {
	if Width(s) <= width {
		return s
	}
	if width < 1 {
		return ""
	}
	for end := 0; ; {
		size, cells := messages.FirstCharacter(s[end:])
		if cells >= width {
			return s[:end] + "…"
		}
		end, width = end+size, width-cells
	}
}

// Bytes writes a size briefly: 512B, 1.5K, 20M.
func Bytes(n int64) string {
	size, units := float64(n), "BKMGTPE"
	for size >= 999.5 {
		size, units = size/1024, units[1:]
	}
	if size < 9.95 && units[0] != 'B' {
		return fmt.Sprintf("%.1f%c", size, units[0])
	}
	return fmt.Sprintf("%.0f%c", size, units[0])
}

// Duration writes a length of time briefly: 250ms, 12s, 3m05s, 2h10m, 4d03h.
func Duration(d time.Duration) string {
	switch s := int64(d / time.Second); {
	case s < 1:
		return fmt.Sprintf("%dms", max(d.Milliseconds(), 0))
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
	}
}
