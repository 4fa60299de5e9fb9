package text

import "slices"

// blockMargin is how many lines may follow a block that was drawn in place before the program counts as past it.
// A menu's next question is often just printed below the last.
const blockMargin = 12

// savedCursor is the cursor that a program has saved.
type savedCursor struct {
	Y, Col int
	Valid  bool
	Known  bool // Y is a row of the screen, and not merely an index into Rows
}

// shift follows the rows when n are added at the top.
func (s *savedCursor) shift(n int) {
	if !s.Known {
		s.Y += n
		s.Valid = s.Valid && s.Y >= 0
	}
}

// bottom is the last row of the scroll region.
func (g *page) bottom() int { return g.height() - 1 - g.Margin }

// moveTo moves to a column.
func (g *page) moveTo(col int) {
	g.Col = max(0, min(col, g.width()-1, max(len(g.Rows[g.Y].Cells), maxCols)))
}

// left moves back by n columns. As in xterm, the cursor of a full row is on its last character.
func (g *page) left(n int) { g.moveTo(min(g.Col, g.width()-1) - n) }

// goTo moves to a row, which it adds if need be.
func (g *page) goTo(y int) {
	g.extend(y)
	g.Y, g.Homed = y, false
	g.bound()
	g.moveTo(g.Col)
}

// extend adds blank rows up to y. They are blank lines of the text only if something is drawn above them.
func (g *page) extend(y int) {
	for n := len(g.Rows); n <= y; n++ {
		untouched := n > 0 && g.Rows[n-1].Seen && len(g.Rows[n-1].Cells) == 0
		g.Rows, g.spare = append(g.Rows, row{Cells: g.spare[:0], Seen: untouched}), nil
	}
}

// jump is goTo for a move that is no part of printing line after line.
func (g *page) jump(y int) {
	g.extend(y)
	from, to := min(y, g.Y), max(y, g.Y)
	if slices.ContainsFunc(g.Rows[from:to], func(r row) bool { return !r.Wrapped }) {
		g.drawInPlace(y)
	}
	if r := &g.Rows[g.Y]; y != g.Y && r.Skip > 0 && r.Skip >= len(r.Cells) {
		r.Seen, r.Skip = true, 0
	}
	g.goTo(y)
}

// drawInPlace notes that the program is redrawing the rows from y on.
func (g *page) drawInPlace(y int) {
	g.Block = max(g.Block, len(g.Rows)-y+blockMargin)
	g.jumps++
}

// newline is LF. It returns to the margin as well, since that is what it means on a pipe.
func (g *page) newline() {
	r := &g.Rows[g.Y]
	r.Wrapped = r.Wrapped && g.Col < g.width()
	r.trim(g.Col)
	r.Seen = r.Seen && len(r.Cells) > 0
	if g.Returned || !g.Addressed {
		g.Col = 0
	}
	g.Returned, g.Block = false, max(0, g.Block-1)
	g.lineFeed()
}

// lineFeed moves down a row, and scrolls at the bottom of the region.
func (g *page) lineFeed() {
	switch {
	case g.pipe():
		g.goTo(g.Y + 1)
	case g.Y == g.bottom():
		g.scrollUp(1)
		g.Known, g.Saved.Valid = true, g.Saved.Valid && g.Saved.Known
		g.goTo(g.Y)
	default:
		g.goTo(min(g.Y+1, g.height()-1))
	}
}

// up moves up by n rows. The screen may have rows above those of the page, which were printed before it began.
func (g *page) up(n int) {
	if missing := n - g.Y; missing > 0 && !g.Known {
		room := g.height() - len(g.Rows)
		if missing > room && (g.pipe() || g.Margin > 0) {
			g.restart()
			return
		}
		missing = min(missing, room)
		g.Rows = slices.Insert(g.Rows, 0, slices.Repeat([]row{{Seen: true}}, missing)...)
		g.Y += missing
		g.Saved.shift(missing)
	}
	top, overshoots := 0, n > g.Y
	if g.Y >= g.Top {
		top = g.Top
	}
	g.jump(max(g.Y-n, top))
	g.Homed = overshoots
}

// down moves down by n rows, and does not scroll.
func (g *page) down(n int) {
	switch {
	case g.pipe():
		g.goTo(g.Y + min(n, g.height()))
	case g.Y <= g.bottom():
		g.goTo(min(g.Y+n, g.bottom()))
	default:
		g.goTo(min(g.Y+n, g.height()-1))
	}
}

func (g *page) reverseLineFeed() {
	if g.Known && g.Y == g.Top {
		g.insertRows(g.Y, 1)
	} else {
		g.up(1)
	}
}

// address moves to a row of the screen. If it is not known where the page's rows are, any of them could be there,
// so they are all kept. A status line below the scroll region is the exception, since it is none of them.
func (g *page) address(y int) {
	y = min(y, g.height()-1)
	if g.pipe() {
		g.restart()
		return
	}
	if !g.Known && y <= g.bottom() {
		g.restart()
		g.Known = true
	}
	if y == 0 && !slices.ContainsFunc(g.Rows, func(r row) bool { return len(r.Cells) > 0 }) {
		g.goTo(0) // This is the end of clearing the screen.
	} else {
		g.jump(y)
	}
	g.Homed = y == 0
}

func (g *page) save() { g.Saved = savedCursor{Y: g.Y, Col: g.Col, Valid: true, Known: g.Known} }

func (g *page) restore() {
	switch s := g.Saved; {
	case !s.Valid:
		g.restart()
	case s.Known:
		g.address(s.Y)
	default:
		g.jump(min(s.Y, g.height()-1))
	}
	g.moveTo(g.Saved.Col)
	g.Homed = false
}

// setRegion sets the scroll region to the rows from top to bottom, and moves to the top of the screen. Where that
// is not known the cursor stays, since programs place it again before they print.
func (g *page) setRegion(top, bottom int) {
	bottom = min(bottom, g.height()-1)
	if g.pipe() || top >= bottom {
		return
	}
	g.Top, g.Margin = 0, g.height()-1-bottom
	if g.Known {
		g.Top, g.Col = top, 0
		g.goTo(0)
	}
}

// scrollUp commits the first n rows of the region and removes them.
func (g *page) scrollUp(n int) {
	g.extend(g.Top)
	for y := g.Top; y < min(g.Top+n, g.bottom()+1, len(g.Rows)); y++ {
		g.commitRow(y)
	}
	g.deleteRows(g.Top, n)
}

// deleteRows removes n rows at y, and pulls blank ones in at the bottom of the region.
func (g *page) deleteRows(y, n int) {
	end := g.bottom() + 1
	n = min(n, end-y, len(g.Rows)-y)
	below := len(g.Rows) > end
	g.unwrapAbove(y)
	g.spare = g.Rows[y].Cells
	g.Rows = slices.Delete(g.Rows, y, y+n)
	if below {
		g.unwrapAbove(end - n)
		g.Rows = slices.Insert(g.Rows, end-n, make([]row, n)...)
	}
	g.extend(g.Y)
}

// insertRows opens n blank rows at y, and pushes rows out at the bottom of the region.
func (g *page) insertRows(y, n int) {
	end := g.bottom() + 1
	n = min(n, end-y)
	g.extend(y)
	g.drawInPlace(y)
	g.unwrapAbove(y)
	g.Rows = slices.Insert(g.Rows, y, make([]row, n)...)
	if len(g.Rows) > end && !g.pipe() {
		g.Rows = slices.Delete(g.Rows, end, min(end+n, len(g.Rows)))
		g.unwrapAbove(end)
	}
	g.bound()
}

func (g *page) unwrapAbove(y int) {
	if y > 0 {
		g.Rows[y-1].Wrapped = false
	}
}

// eraseScreen is erase-in-display: 0 from the cursor on, 1 up to it and under it, 2 both.
func (g *page) eraseScreen(part int) {
	nothingAfter := g.Y == len(g.Rows)-1 && g.Col+1 >= len(g.Rows[g.Y].Cells)
	switch {
	case part == 2, part == 0 && g.Homed && g.Y == 0 && g.Col == 0, part == 1 && nothingAfter:
		g.clearScreen()
	case part == 0:
		g.erase(0)
		g.Rows = slices.Delete(g.Rows, g.Y+1, len(g.Rows))
		g.Rows[g.Y].Wrapped = false
	case part == 1:
		clear(g.Rows[:g.Y])
		g.erase(1)
	}
}

// clearScreen goes on with a blank screen, and takes back nothing that was printed.
func (g *page) clearScreen() {
	y, known := g.Y, g.Known
	g.restart()
	g.Known, g.Block, g.Addressed = known, 0, false
	if known {
		g.goTo(y)
	}
}
