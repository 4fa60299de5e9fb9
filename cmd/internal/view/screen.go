package view

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/deskbrid/deskbrid/messages"
)

const plain = "\x1b[m"

// Paint returns a screen's rows with their styles as SGR sequences, and no other control.
// A row is cut to width cells, unless that is 0. It has no plain blanks at its end, and ends in the plain style.
func Paint(screen *messages.Screen, width int) []string {
	if width == 0 {
		width = math.MaxInt
	}
	spans := make([][]messages.Span, len(screen.Lines))
	for _, span := range screen.Styles {
		if span.Row >= 0 && span.Row < len(spans) {
			spans[span.Row] = append(spans[span.Row], span)
		}
	}
	rows := make([]string, len(screen.Lines))
	for y, text := range screen.Lines {
		row := painter{text: text, width: width}
		for _, span := range spans[y] {
			if span.Col >= width {
				break
			}
			row.padTo(span.Col)
			row.out.WriteString(sgr(span))
			row.padTo(span.Col + span.Len)
			row.out.WriteString(plain)
		}
		row.copyTo(width)
		rows[y] = row.out.String()
	}
	return rows
}

// PaintTrimmed is Paint for printing: at any width, and without the blank rows at the end.
func PaintTrimmed(screen *messages.Screen) []string {
	rows := Paint(screen, 0)
	for len(rows) > 0 && rows[len(rows)-1] == "" {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// painter copies a row's text from left to right.
type painter struct {
	out        strings.Builder
	text       string // what is left
	col, width int
}

// copyTo copies the characters that end by the given column.
func (p *painter) copyTo(col int) {
	for p.text != "" {
		size, cells := messages.FirstCharacter(p.text)
		if p.col+cells > col {
			return
		}
		for _, r := range p.text[:size] {
			// A control character is left out, because its escaped form would take up the cells of other characters.
			if !unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
				p.out.WriteRune(r)
			}
		}
		p.text, p.col = p.text[size:], p.col+cells
	}
}

// padTo is copyTo, with blanks for what the text lacks.
func (p *painter) padTo(col int) {
	col = min(col, p.width)
	for p.copyTo(col); p.col < col; p.col++ {
		p.out.WriteByte(' ')
	}
}

func sgr(s messages.Span) string {
	var codes []string
	attributes := [...]bool{
		1: s.Bold, 2: s.Dim, 3: s.Italic, 4: s.Underline, 5: s.Blink, 7: s.Inverse, 8: s.Hidden, 9: s.Strike,
	}
	for code, on := range attributes {
		if on {
			codes = append(codes, fmt.Sprint(code))
		}
	}
	codes = appendColor(appendColor(codes, s.Fg, 30), s.Bg, 40)
	return "\x1b[" + strings.Join(codes, ";") + "m"
}

// appendColor uses the oldest code that names the colour, which the most terminals know.
func appendColor(codes []string, c messages.Color, base int) []string {
	if r, g, b, ok := c.RGB(); ok {
		return append(codes, fmt.Sprintf("%d;2;%d;%d;%d", base+8, r, g, b))
	}
	switch i, ok := c.Palette(); {
	case !ok:
		return codes
	case i < 8:
		return append(codes, fmt.Sprint(base+int(i)))
	case i < 16:
		return append(codes, fmt.Sprint(base+60+int(i)-8))
	default:
		return append(codes, fmt.Sprintf("%d;5;%d", base+8, i))
	}
}
