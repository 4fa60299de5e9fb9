package text

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxCell is the most bytes that a character and what combines with it may take.
	maxCell = 32

	zeroWidthJoiner = "\u200d"
	emojiSelector   = '\ufe0f'
)

// row is one row of the screen.
type row struct {
	Cells   []string // an empty one continues the wide character or the tab before it
	Wrapped bool     // the next row continues its line
	Seen    bool     // it has not changed since it was committed, or was never drawn on
	Skip    int      // how many cells were committed while its line was unfinished
}

// appendText appends what is new in the row.
func (r *row) appendText(dst []byte) []byte {
	if r.Seen {
		return dst
	}
	for _, cell := range r.Cells[min(r.Skip, len(r.Cells)):] {
		if len(cell) == 1 {
			dst = append(dst, cell[0])
		} else {
			dst = append(dst, cell...)
		}
	}
	return dst
}

func (r *row) appendLine(dst []byte) []byte {
	if r.Seen || r.Wrapped {
		return r.appendText(dst)
	}
	return append(r.appendText(dst), '\n')
}

func (r *row) pad(n int) {
	r.Cells = slices.Grow(r.Cells, max(0, n-len(r.Cells)))
	for len(r.Cells) < n {
		r.Cells = append(r.Cells, " ")
	}
}

// end returns the length of the row without the blanks that end it, as far back as col.
func (r *row) end(col int) int {
	n := len(r.Cells)
	for n > col && r.Cells[n-1] == " " && !r.Wrapped {
		n--
	}
	return n
}

func (r *row) trim(col int) { r.cut(r.end(col)) }

// cut ends the row at a column.
func (r *row) cut(col int) {
	if col >= len(r.Cells) {
		return
	}
	r.split(col)
	r.Cells = r.Cells[:col]
	if cap(r.Cells) > 4*max(col, maxCols) {
		r.Cells = slices.Clone(r.Cells) // Otherwise each row of a pipe could keep the memory of a very long line.
	}
}

// split blanks a wide character or a tab that lies on both sides of the start of a column.
func (r *row) split(col int) {
	if col >= len(r.Cells) || r.Cells[col] != "" {
		return
	}
	start := r.cellBefore(col)
	r.Cells[start] = " "
	for i := start + 1; i < len(r.Cells) && r.Cells[i] == ""; i++ {
		r.Cells[i] = " "
	}
}

// cellBefore returns where the character before a column starts.
func (r *row) cellBefore(col int) int {
	col--
	for col > 0 && r.Cells[col] == "" {
		col--
	}
	return col
}

// set writes a character that is so many cells wide.
func (r *row) set(col int, char string, width int) {
	r.pad(col + width)
	r.split(col)
	r.split(col + width)
	r.Cells[col] = char
	clear(r.Cells[col+1 : col+width])
}

// touch returns the cursor's row, which is about to change from a column on.
func (g *page) touch(col int) *row {
	g.Homed = false
	r := &g.Rows[g.Y]
	if r.Seen {
		g.renew(g.Y)
	}
	if col < r.Skip {
		if g.Block > 0 {
			r.Skip = 0
		} else { // What redraws a single line is new text by itself.
			r.cut(col)
			r.Skip = col
		}
	}
	return r
}

// renew has the whole line that a row is part of committed again.
func (g *page) renew(y int) {
	for y > 0 && g.Rows[y-1].Wrapped {
		y--
	}
	for ; y < len(g.Rows); y++ {
		g.Rows[y].Seen = false
		if !g.Rows[y].Wrapped {
			return
		}
	}
}

// put prints p up to its first newline, and returns the rest.
func (g *page) put(p []byte) []byte {
	for len(p) > 0 && p[0] != '\n' {
		if isPrintableASCII(p[0]) && g.Col < g.width() {
			p = p[g.putASCII(p):]
		} else {
			p = p[g.putChar(p):]
		}
	}
	return p
}

func isPrintableASCII(b byte) bool { return ' ' <= b && b < utf8.RuneSelf }

// putASCII prints as much of the printable ASCII that starts p as fits the row, and returns its length.
func (g *page) putASCII(p []byte) (n int) {
	for room := min(len(p), g.width()-g.Col); n < room && isPrintableASCII(p[n]); {
		n++
	}
	r := g.touch(g.Col)
	r.pad(g.Col + n)
	r.split(g.Col)
	r.split(g.Col + n)
	for i, b := range p[:n] {
		r.Cells[g.Col+i] = asciiCells[b]
	}
	g.Col += n
	return n
}

var asciiCells = func() (cells [utf8.RuneSelf]string) {
	for i := range cells {
		cells[i] = string(rune(i))
	}
	return cells
}()

// putChar prints the character that starts p and returns its length, or else wraps and returns 0.
func (g *page) putChar(p []byte) int {
	char, size := utf8.DecodeRune(p)
	r, start, before := &g.Rows[g.Y], 0, ""
	if g.Col > 0 && g.Col <= len(r.Cells) {
		start = r.cellBefore(g.Col)
		before = r.Cells[start]
	}
	width, joins := g.measure(before, char, g.Col)
	switch {
	case char == '\t' && (g.Col < len(r.Cells) || joins && before == ""):
		g.moveTo(g.Col + width) // Over text, a tab only moves.
	case joins && g.Col <= r.Skip && g.Block == 0: // The cell was committed, so only the new part is text.
		r.set(start, string(char), g.Col-start+width)
		r.Skip, g.Col = start, g.Col+width
	case joins:
		g.touch(start).set(start, before+string(char), g.Col-start+width)
		g.Col += width
	case g.Col > 0 && g.Col+width > g.width():
		r.Wrapped, r.Seen, g.Col = true, false, 0
		g.lineFeed()
		return 0
	default:
		g.touch(g.Col).set(g.Col, string(p[:size]), width)
		g.Col += width
	}
	return size
}

// measure returns by how many cells a character moves the cursor from a column, and whether it joins the cell
// before it. On a pipe, where no line wraps, every character is one cell.
func (g *page) measure(before string, char rune, col int) (width int, joins bool) {
	if g.Cols == 0 || g.Cols > maxCols {
		return 1, false
	}
	base, _ := utf8.DecodeRuneInString(before)
	canJoin := before != "" && len(before) <= maxCell-utf8.UTFMax
	switch {
	case char == '\t':
		width = max(0, min(8-col%8, g.width()-1-col))
	case char < 0x300:
		width = 1
	case char == emojiSelector && canJoin && len(before) > 1 && len(before) == utf8.RuneLen(base):
		return min(2-max(1, messages.RuneWidth(base)), max(0, g.width()-col)), true
	case canJoin && isSkinTone(char) && base >= 0x2600, canJoin && char >= 0x2190 && endsInJoiner(before):
	default:
		width = messages.RuneWidth(char)
	}
	if width == 0 && !canJoin {
		return 1, false
	}
	return width, width == 0
}

func isSkinTone(char rune) bool { return 0x1f3fb <= char && char <= 0x1f3ff }

func endsInJoiner(cell string) bool { return strings.HasSuffix(cell, zeroWidthJoiner) }

// firstRow returns how much of the start of a line goes on one row.
func (g *page) firstRow(p []byte) int {
	cols, col, cell := g.width(), 0, 0
	for i := 0; i < len(p); {
		if i+8 <= len(p) && col+8 <= cols {
			if word := binary.LittleEndian.Uint64(p[i:]); (controls(word)|word)&highBits == 0 {
				cell, i, col = i+7, i+8, col+8
				continue
			}
		}
		if p[i] == '\n' {
			return i + 1
		}
		char, size := utf8.DecodeRune(p[i:])
		width, joins := g.measure(string(p[cell:i]), char, col)
		if !joins {
			if col > 0 && col+width > cols {
				return i
			}
			cell = i
		}
		i, col = i+size, col+width
	}
	return len(p)
}

// erase is erase-in-line: 0 from the cursor on, 1 up to it and under it, 2 both.
func (g *page) erase(part int) {
	switch {
	case part == 0 && g.Col >= g.width():
		// xterm would erase the last character of the full row, which no program means to.
	case part == 0, part == 2:
		from := g.Col
		if part == 2 {
			from = 0
		}
		if r := &g.Rows[g.Y]; from < len(r.Cells) || r.Wrapped {
			g.touch(g.Col).cut(from)
			r.Wrapped = false
		}
		g.moveTo(g.Col)
	case part == 1:
		g.blank(0, g.Col+1)
	}
}

// editable reports whether the cursor's row has text from a column on, and is short enough to edit in the middle.
// Such an edit costs the length of the row, which only on a pipe can be long.
func (g *page) editable(col int) bool {
	n := len(g.Rows[g.Y].Cells)
	return col < n && n <= 2*maxCols
}

// blank erases the cells from one column up to another.
func (g *page) blank(from, to int) {
	if !g.editable(from) {
		return
	}
	r := g.touch(g.Col)
	if to >= len(r.Cells) && !r.Wrapped {
		r.cut(from)
		return
	}
	for col := from; col < min(to, len(r.Cells)); col++ {
		r.set(col, " ", 1)
	}
}

// delete removes n cells at the cursor.
func (g *page) delete(n int) {
	if g.editable(g.Col) {
		r := g.touch(g.Col)
		r.split(g.Col)
		r.split(g.Col + n)
		length := len(r.Cells)
		r.Cells = slices.Delete(r.Cells, min(g.Col, length), min(g.Col+n, length))
		if r.Wrapped {
			r.pad(length)
		}
	}
}

// insert puts n blanks at the cursor, and pushes off the row what no longer fits.
func (g *page) insert(n int) {
	if g.editable(g.Col) {
		r := g.touch(g.Col)
		r.split(g.Col)
		r.Cells = slices.Insert(r.Cells, min(g.Col, len(r.Cells)), slices.Repeat([]string{" "}, min(n, maxCols))...)
		r.cut(g.width())
	}
}

// repeat prints the character before the cursor up to n more times, within the row.
func (g *page) repeat(n int) {
	if r := &g.Rows[g.Y]; g.Col > 0 && g.Col <= len(r.Cells) {
		if char := r.Cells[g.Col-1]; utf8.RuneCountInString(char) == 1 && char != "\t" {
			g.put([]byte(strings.Repeat(char, max(0, min(n, g.width()-g.Col, maxCols-g.Col)))))
		}
	}
}
