package text

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

const (
	// pipeCols is where a line is taken to wrap when there is no terminal to say. Only the
	// last row of a line can be redrawn, so this bounds what is held back.
	pipeCols = 64 << 10
	// maxCols is the widest terminal: no cursor movement makes blanks beyond it.
	maxCols = 1000
)

// page is text whose last row can still be redrawn. What is before that row is committed: it can no longer change.
// Every character is one column. The row is a gap buffer, so an edit costs what it moves over, not the length of
// the row.
type page struct {
	Text     []byte // up to the cursor
	Row      int    // where the last row starts in Text; what is before it is committed
	Ahead    []byte // the rest of the row, reversed
	Blanks   int    // columns that the cursor has moved past the end of the row
	Col      int    // of the cursor
	Cols     int    // 0 for a pipe
	Returned bool   // a CR has come, which means nothing if LF is next
}

func (g *page) width() int {
	if g.Cols > 0 {
		return g.Cols
	}
	return pipeCols
}

// print writes valid UTF-8, newlines included, at the cursor. Any CR has been applied.
func (g *page) print(p []byte) {
	if len(g.Ahead) > 0 || g.Blanks > 0 {
		first, _, ends := bytes.Cut(p, newline)
		if len(first) > 0 {
			g.Text = appendBlanks(g.Text, g.Blanks)
			g.Blanks = 0
			g.delete(utf8.RuneCount(first))
			g.extend(first)
		}
		if !ends {
			return
		}
		g.commit()
		p = p[len(first):]
	}
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 {
		g.Text = append(g.Text, p[:i+1]...)
		g.Row, g.Col, g.Returned = len(g.Text), 0, false
		p = p[i+1:]
	}
	if len(p) > 0 {
		g.extend(p)
	}
}

// extend appends part of a line. As on a terminal, a full row wraps only when more comes.
func (g *page) extend(p []byte) {
	g.Text = append(g.Text, p...)
	g.Col += utf8.RuneCount(p)
	if g.Col > g.width() {
		g.Col = (g.Col-1)%g.width() + 1
		g.Row, _ = g.back(g.Col)
	}
}

// back returns the offset n characters before the end of Text, or that of the row if
// it is shorter, and how many characters that is.
func (g *page) back(n int) (offset, count int) {
	offset = len(g.Text)
	for count < n && offset > g.Row {
		offset--
		if utf8.RuneStart(g.Text[offset]) {
			count++
		}
	}
	return offset, count
}

// ahead is like back for the other side of the cursor, and returns an offset in Ahead.
func (g *page) ahead(n int) (offset, count int) {
	for offset = len(g.Ahead); count < n && offset > 0; count++ {
		offset-- // the first byte of a character comes last here
		for offset > 0 && !utf8.RuneStart(g.Ahead[offset-1]) {
			offset--
		}
	}
	return offset, count
}

func (g *page) moveTo(col int) {
	col = max(col, 0)
	if col < g.Col {
		blanks := min(g.Col-col, g.Blanks)
		g.Blanks -= blanks
		offset, _ := g.back(g.Col - col - blanks)
		g.Ahead = appendReversed(g.Ahead, g.Text[offset:])
		g.Text, g.Col = g.Text[:offset], col
		return
	}
	offset, count := g.ahead(col - g.Col)
	g.Text = appendReversed(g.Text, g.Ahead[offset:])
	g.Ahead = g.Ahead[:offset]
	g.Col += count
	blanks := max(0, min(col, g.width()-1, maxCols)-g.Col)
	g.Blanks += blanks
	g.Col += blanks
}

// delete removes n characters at the cursor.
func (g *page) delete(n int) {
	offset, _ := g.ahead(n)
	g.Ahead = g.Ahead[:offset]
}

// insert puts n blanks at the cursor, and pushes off the row what no longer fits.
func (g *page) insert(n int) {
	if len(g.Ahead) == 0 {
		return
	}
	if g.Cols == 0 { // a pipe has no edge to lose text over
		g.Ahead = appendBlanks(g.Ahead, min(n, maxCols-len(g.Ahead)))
		return
	}
	g.Ahead = appendBlanks(g.Ahead, min(n, g.Cols))
	offset, _ := g.ahead(g.Cols - g.Col)
	g.Ahead = g.Ahead[offset:]
}

// erase is erase-in-line: 0 after the cursor, 1 up to it and under it, 2 both.
func (g *page) erase(part int) {
	if part == 0 || part == 2 {
		g.Ahead = g.Ahead[:0]
	}
	if part == 1 || part == 2 {
		_, count := g.back(g.Col)
		g.Text = g.Text[:g.Row]
		g.Blanks = min(g.Blanks+count, maxCols)
		if len(g.Ahead) > 0 {
			g.Text, g.Blanks = appendBlanks(g.Text, g.Blanks), 0
			g.delete(1)
			g.Ahead = append(g.Ahead, ' ')
		}
	}
}

// appendRow appends the row as it looks. Blanks after the cursor are how a program rubs
// text out, so they are left off.
func (g *page) appendRow(dst []byte) []byte {
	return appendReversed(append(dst, g.Text[g.Row:]...), bytes.TrimLeft(g.Ahead, " "))
}

// commit makes the row part of the committed text.
func (g *page) commit() {
	g.Text = appendReversed(g.Text, bytes.TrimLeft(g.Ahead, " "))
	g.Row, g.Ahead, g.Blanks = len(g.Text), g.Ahead[:0], 0
}

func (g *page) committed() []byte { return g.Text[:g.Row] }

// discard forgets the committed text.
func (g *page) discard() {
	if g.Row > 0 {
		g.Text, g.Row = append(g.Text[:0], g.Text[g.Row:]...), 0
	}
}

var newline = []byte{'\n'}

func appendReversed(dst, p []byte) []byte {
	dst = append(dst, p...)
	slices.Reverse(dst[len(dst)-len(p):])
	return dst
}

func appendBlanks(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}
