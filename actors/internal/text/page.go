package text

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"
)

const (
	// pipeCols is where a line is taken to wrap when there is no terminal to say. Only the
	// last row of a line can be redrawn, so this bounds what is held back.
	pipeCols = 64 << 10
	// pipeRows is how far up the cursor can move when there is no terminal to say.
	pipeRows = 200
	// maxCols is the widest terminal: no cursor movement makes blanks beyond it.
	maxCols = 1000
)

// page is text whose last rows can still be redrawn. In order, it is made of:
//
//   - committed text, which can no longer change;
//   - Rows, which have cells and so can be edited;
//   - plain text, which was printed with no edit in between. It becomes rows only when an edit comes, so a flood
//     of lines is merely copied.
type page struct {
	Text []byte // the committed text, and then the plain text
	Row  int    // where the plain text starts

	Rows    []row // from the top of the screen; blank rows at the bottom may be missing
	Editing bool  // there is no plain text, and printing goes to Rows
	Y, Col  int   // the cursor, or else where the plain text starts; Col is the width once a row is full
	// Known says that Rows[0] is the screen's first row. Otherwise it may be any, so that only relative movement
	// can be followed.
	Known bool

	Height, Cols int // Height is 0 for a pipe
	MaxHeld      int // about how much text may stay uncommitted; 0 means pipeCols
	Top, Margin  int // how many rows lie above and below the scroll region
	NoWrap       bool
	Saved        savedCursor

	Returned  bool // a CR has come, which means nothing if LF is next
	Homed     bool // the cursor was sent to the top of the screen, and has done nothing there yet
	Addressed bool // the program draws by absolute address, so a bare LF keeps the column
	Block     int  // for how many more lines the program counts as drawing in place

	// Only a checkpoint of version 1 has these. See upgrade.
	Ahead  []byte
	Blanks int

	oneRow bool     // a row is committed as soon as the cursor leaves it
	jumps  int      // how often the cursor has jumped to another line
	trimAt int      // the length of plain text at which settle next trims it
	spare  []string // the cells of a row that is gone
}

var newline = []byte{'\n'}

func (g *page) pipe() bool { return g.Height == 0 }

func (g *page) height() int {
	if g.oneRow {
		return 1
	}
	return cmp.Or(g.Height, pipeRows)
}

func (g *page) width() int {
	if g.Cols == 0 || g.NoWrap {
		return max(g.Cols, g.maxHeld())
	}
	return g.Cols
}

func (g *page) maxHeld() int { return cmp.Or(g.MaxHeld, pipeCols) }

// print writes valid UTF-8, newlines included, at the cursor. A CR has been applied unless LF is next.
func (g *page) print(p []byte) {
	for g.Editing && len(p) > 0 {
		if p[0] != '\n' {
			p = g.put(p)
			continue
		}
		p = p[1:]
		g.newline()
		g.stopEditing()
	}
	g.Text, g.Returned = append(g.Text, p...), false
}

// stopEditing goes back to plain text, if the cursor is where lines are simply added.
func (g *page) stopEditing() {
	if g.Y == len(g.Rows)-1 && g.Col == 0 && len(g.Rows[g.Y].Cells) == 0 && g.Top+g.Margin == 0 {
		g.Editing, g.Addressed = false, false
	}
}

// atPlainLineStart reports that the cursor starts an empty line of plain text.
func (g *page) atPlainLineStart() bool {
	return !g.Editing && (g.Row == len(g.Text) || g.Text[len(g.Text)-1] == '\n')
}

// edit turns the plain text that the cursor can still reach into rows.
func (g *page) edit() {
	if g.Editing {
		return
	}
	g.trim()
	plain, returned := slices.Clone(g.Text[g.Row:]), g.Returned
	g.Text, g.Editing = g.Text[:g.Row], true
	if len(g.Rows) == 0 {
		g.Rows = append(g.Rows, row{})
	}
	for plain = g.put(plain); len(plain) > 0; plain = g.put(plain[1:]) {
		g.newline()
	}
	g.Returned = returned
}

// upgrade converts the row of a checkpoint of version 1. That had the text up to the cursor as plain text, then a
// number of Blanks or the rest of the row reversed in Ahead.
func (g *page) upgrade() {
	if g.Editing || g.Col == 0 && len(g.Ahead) == 0 {
		return
	}
	slices.Reverse(g.Ahead)
	r := row{Skip: max(0, g.Col-g.Blanks-utf8.RuneCount(g.Text[g.Row:]))}
	r.pad(r.Skip)
	for _, char := range string(g.Text[g.Row:]) + string(g.Ahead) {
		r.Cells = append(r.Cells, string(char))
	}
	g.Rows, g.Editing, g.Text, g.Ahead, g.Blanks = []row{r}, true, g.Text[:g.Row], nil, 0
}

// settle bounds the plain text. It leaves a little be, since trimming costs the same however little it commits.
func (g *page) settle() {
	if len(g.Text)-g.Row >= g.trimAt+min(blockSize/2, g.maxHeld()) {
		g.trim()
		g.trimAt = len(g.Text) - g.Row
	}
}

// trim commits the plain text that the cursor cannot reach. Whatever it commits now, it would also commit after
// more has come, so it makes no difference how often it is called.
func (g *page) trim() {
	plain := g.Text[g.Row:]
	n, limit := 0, len(plain)
	if !g.oneRow {
		n, limit = beforeLastLines(plain, g.height()), limit-g.maxHeld()
	}
	if n < limit {
		n += bytes.LastIndexByte(plain[n:limit], '\n') + 1
	}
	for n+g.width() <= limit {
		next := n + g.firstRow(plain[n:])
		if next == len(plain) {
			break
		}
		n = next
	}
	if n > 0 {
		g.commitPlain(n)
	}
}

// beforeLastLines returns the length of p without its last n whole lines and what follows them.
func beforeLastLines(p []byte, n int) int {
	const step = 1024
	start, surplus := len(p), -n
	for surplus <= 0 && start > 0 {
		end := start
		start = max(0, end-step)
		surplus += bytes.Count(p[start:end], newline)
	}
	for ; surplus > 0; surplus-- {
		start += bytes.IndexByte(p[start:], '\n') + 1
	}
	return start
}

// commitPlain commits the first n bytes of the plain text, and so the rows above it.
func (g *page) commitPlain(n int) {
	if g.Block > 0 {
		g.Block = max(0, g.Block-bytes.Count(g.Text[g.Row:][:n], newline))
	}
	var above []byte
	for i := range g.Y {
		above = g.Rows[i].appendLine(above)
	}
	g.Text = slices.Insert(g.Text, g.Row, above...)
	g.Row += len(above) + n
	g.forget()
}

// forget drops the rows and all that is known of the cursor's place.
func (g *page) forget() {
	clear(g.Rows)
	g.Rows, g.Y, g.Known = g.Rows[:0], 0, false
	g.Saved.Valid = g.Saved.Known
}

// commitRow adds a row to the committed text, unless it is there already.
func (g *page) commitRow(y int) {
	r := &g.Rows[y]
	g.Text = r.appendLine(g.Text)
	g.Row, r.Seen, r.Skip = len(g.Text), true, 0
}

// drop commits the first n rows, which are above the cursor, and puts them out of its reach.
func (g *page) drop(n int) {
	for y := range n {
		g.commitRow(y)
		g.spare, g.Rows[y] = g.Rows[y].Cells, row{}
	}
	g.Rows, g.Y = g.Rows[n:], g.Y-n
	g.Known, g.Top, g.Margin = false, 0, 0
	g.Saved.shift(-n)
}

// bound keeps the rows within the height and MaxHeld.
func (g *page) bound() {
	rows, cells := len(g.Rows), 0
	if rows*g.width() > g.maxHeld() {
		for i := range g.Rows {
			cells += len(g.Rows[i].Cells)
		}
		cells -= len(g.Rows[g.Y].Cells)
	}
	for n := 0; n <= g.Y; n++ {
		if rows-n <= g.height() && cells <= g.maxHeld() {
			if n > 0 {
				g.drop(n)
			}
			return
		}
		cells -= len(g.Rows[n].Cells)
	}
	g.restart()
}

// commitLines commits all but the unfinished line, and reports whether there is one. A cursor that has gone back
// up may be on a whole line. The rows stay, and one that changes later is committed again.
func (g *page) commitLines() (unfinished bool) {
	g.edit()
	g.Rows[g.Y].trim(g.Col)
	last := len(g.Rows) - 1
	wentBack := last > g.Y && g.Col == 0 && len(g.Rows[g.Y].Cells) > 0
	for last > g.Y && (g.Rows[last].Seen || len(g.Rows[last].Cells) == 0) {
		last--
	}
	if unfinished = last == g.Y && !wentBack; unfinished {
		last--
	}
	for y := range last + 1 {
		g.commitRow(y)
	}
	return unfinished
}

// commit commits everything, and leaves the page able to go on.
func (g *page) commit() {
	if g.commitLines() {
		r := &g.Rows[g.Y]
		g.Text = r.appendText(g.Text)
		g.Row, r.Seen, r.Skip = len(g.Text), false, max(len(r.Cells), g.Col)
	}
	g.stopEditing()
}

// end commits everything, when nothing more will come.
func (g *page) end() {
	if g.Editing {
		g.commit()
	} else {
		g.commitPlain(len(g.Text) - g.Row)
	}
}

// restart commits everything as whole lines, and goes on from a blank row somewhere on the screen. It is how the
// page loses nothing when it cannot follow the cursor.
func (g *page) restart() {
	g.commitLines()
	if r := &g.Rows[g.Y]; len(r.Cells) > 0 {
		r.Wrapped = false
		g.commitRow(g.Y)
	}
	g.forget()
	g.Rows = append(g.Rows, row{Seen: true})
}

// setSize gives the size of the terminal. A new one moves the rows in ways that the page does not follow.
func (g *page) setSize(rows, cols int) {
	if rows != g.Height || cols != g.Cols {
		g.losePlace()
		g.Height, g.Cols = rows, cols
	}
}

// losePlace puts all but the cursor's row out of reach.
func (g *page) losePlace() {
	if !g.Editing && len(g.Rows) == 0 && g.Row == len(g.Text) {
		return
	}
	g.edit()
	if g.Y < len(g.Rows)-1 {
		g.restart()
	}
	g.drop(g.Y)
	g.Saved = savedCursor{}
}

// appendRow appends the unfinished line, after commitLines or trim, and returns the cursor's offset in it. Blanks
// after the cursor are how a program rubs text out, so they are left off.
func (g *page) appendRow(dst []byte) (_ []byte, cursor int) {
	if !g.Editing {
		return append(dst, g.Text[g.Row:]...), len(g.Text) - g.Row
	}
	r := g.Rows[g.Y]
	r.Cells = r.Cells[:r.end(g.Col)]
	dst = r.appendText(dst)
	cursor = len(dst)
	for _, cell := range r.Cells[min(g.Col, len(r.Cells)):] {
		cursor -= len(cell)
	}
	return dst, cursor
}

func (g *page) committed() []byte { return g.Text[:g.Row] }

// discard forgets the committed text.
func (g *page) discard() {
	if g.Row > 0 {
		g.Text, g.Row = append(g.Text[:0], g.Text[g.Row:]...), 0
	}
}
