package screen

import (
	"bytes"
	"strings"
)

// Lines returns the text of each row, without trailing spaces.
func (s *Screen) Lines() []string {
	f, size := s.shown(), 0
	for i := range f.lines {
		size += len(f.lines[i].text)
	}
	var b strings.Builder
	b.Grow(size)
	lines := make([]string, f.rows)
	for y := range lines {
		lines[y] = trimmed(&b, f.row(y).text)
	}
	return lines
}

// Scrollback returns the newest n lines that have left the primary screen, oldest first.
func (s *Screen) Scrollback(n int) []string {
	size := 0
	n, withheld := s.newestShown(n)
	for records := range s.history.tail(n) {
		size += len(records)
	}
	var b strings.Builder
	b.Grow(size)
	lines := make([]string, 0, n)
	s.history.each(n, func(rec record) { lines = append(lines, trimmed(&b, rec.text)) })
	return lines[:n-withheld]
}

// newestShown returns how far back the newest n lines that callers may see begin, and how many lines after them a
// synchronized update withholds.
func (s *Screen) newestShown(n int) (back, withheld int) {
	if s.has(modeUpdate) {
		withheld = min(s.history.withheld, s.history.n)
	}
	return clamp(n, 0, s.history.n-withheld) + withheld, withheld
}

// trimmed returns a row's plain text as a piece of b, so that all the rows share one allocation.
func trimmed(b *strings.Builder, text []byte) string {
	start := b.Len()
	writePlain(b, text)
	return strings.TrimRight(b.String()[start:], " ")
}

// CursorLine returns the line that the cursor is on, with its wrapped rows joined. Trailing spaces are kept
// up to the cursor, so that a prompt reads as it was printed. Rows that have scrolled off are left out.
func (s *Screen) CursorLine() string {
	line, _ := s.cursorLine()
	return line
}

// BeforeCursor returns the part of CursorLine that is left of the cursor.
func (s *Screen) BeforeCursor() string {
	line, cursor := s.cursorLine()
	return line[:cursor]
}

func (s *Screen) cursorLine() (line string, cursor int) {
	f := s.shown()
	y := f.y
	for y > 0 && f.row(y-1).wrapped {
		y--
	}
	var b strings.Builder
	for ; y < f.y; y++ {
		writePlain(&b, f.row(y).text)
	}
	l := f.row(y)
	at := l.seek(pos{}, f.x)
	writePlain(&b, l.text[:at.off])
	b.WriteString(blanks[:max(f.x-int(l.width), 0)])
	keep := b.Len()
	writePlain(&b, l.text[at.off:])
	for ; y < f.rows-1 && f.row(y).wrapped; y++ {
		writePlain(&b, f.row(y+1).text)
	}
	text := b.String()
	return text[:max(keep, len(strings.TrimRight(text, " ")))], keep
}

// Span is a run of cells in one row that share a style. Col and Len count cells.
type Span struct {
	Row, Col, Len int
	Fg, Bg        Color

	Bold, Dim, Italic, Underline, Blink, Inverse, Hidden, Strike bool
}

// Spans returns the runs that are not in the default style, blank ones too, in reading order.
func (s *Screen) Spans() (spans []Span) {
	f := s.shown()
	for y := range s.rows {
		l := f.row(y)
		spans = s.appendSpans(spans, y, l.text, l.fill)
	}
	return spans
}

// ScrollbackSpans is Spans for the lines of Scrollback(n).
func (s *Screen) ScrollbackSpans(n int) (spans []Span) {
	n, withheld := s.newestShown(n)
	y := 0
	var l line
	s.history.each(n, func(rec record) {
		if y < n-withheld && bytes.IndexByte(rec.text, styleMarker) >= 0 {
			l.unpack(rec)
			spans = s.appendSpans(spans, y, l.text, l.fill)
		}
		y++
	})
	return spans
}

func (s *Screen) appendSpans(spans []Span, y int, text []byte, fill style) []Span {
	var pen style
	start, col := 0, 0
	change := func(next style) {
		if next == pen {
			return
		}
		if pen != 0 && col > start {
			spans = append(spans, s.span(pen, y, start, col-start))
		}
		pen, start = next, col
	}
	for len(text) > 0 {
		if text[0] == styleMarker {
			next, n := readStyle(text)
			change(next)
			text = text[n:]
		}
		size, width := measureFirst(text)
		text, col = text[size:], col+width
	}
	change(fill)
	col = s.cols
	change(0)
	return spans
}

func (s *Screen) span(st style, row, col, n int) Span {
	return Span{
		Row: row, Col: col, Len: n, Fg: s.colors.shown(st.color(fgShift)), Bg: s.colors.shown(st.color(bgShift)),
		Bold: st&bold != 0, Dim: st&dim != 0, Italic: st&italic != 0, Underline: st&underline != 0,
		Blink: st&blink != 0, Inverse: st&inverse != 0, Hidden: st&hidden != 0, Strike: st&strike != 0,
	}
}
