package screen

// Resize changes the size as tmux does: first the height, then the width. The primary screen and the
// scrollback are wrapped anew; the alternate screen is cropped, since its program will redraw.
func (s *Screen) Resize(rows, cols int) {
	rows, cols = clampSize(rows), clampSize(cols)
	if s.has(modeUpdate) {
		s.held.resize(rows, cols)
	}
	if rows != s.rows {
		s.setHeight(rows)
		s.resetRegion()
	}
	if cols == s.cols {
		return
	}
	if s.onAlt() {
		s.crop(cols)
	} else {
		s.reflow(cols)
	}
	s.pending, s.left, s.right = s.x == cols, 0, cols-1
	s.resetTabs()
}

// setHeight shrinks by dropping rows below the cursor and then scrolling, and grows by scrolling back.
func (s *Screen) setHeight(rows int) {
	scroll := max(s.y+1-rows, 0)
	next := newGrid(rows, s.cols)
	if !s.onAlt() {
		for y := range scroll {
			s.history.push(s.row(y))
		}
		for y := min(rows-s.rows, s.history.recent) - 1; y >= 0; y-- {
			s.history.pop(next.row(y))
			scroll--
		}
	}
	for y := max(scroll, 0); y < min(s.rows, rows+scroll); y++ {
		*next.row(y - scroll) = *s.row(y)
	}
	s.grid, s.y = next, s.y-scroll
}

func (s *Screen) crop(cols int) {
	for i, old := range s.lines {
		if int(old.width) > cols {
			s.lines[i] = line{fill: old.fill}
			s.lines[i].copyCells(&old, 0, cols)
		}
	}
	s.cols, s.x = cols, min(s.x, cols)
}

// reflow wraps the scrollback and the screen into a new scrollback, and then takes the screen's rows off its end.
func (s *Screen) reflow(cols int) {
	f := reflower{cols: cols, out: history{limit: s.history.limit + s.rows}}
	var l line
	s.history.each(s.history.n, func(rec record) {
		l.unpack(rec)
		f.add(&l, noCursor)
	})
	s.row(s.rows - 1).wrapped = false
	for y := range s.rows {
		if y == s.y {
			f.add(s.row(y), s.x)
		} else {
			f.add(s.row(y), noCursor)
		}
	}

	for y := range s.rows {
		s.row(y).reset(0)
	}
	for y := min(s.rows, f.count) - 1; y >= 0; y-- {
		f.out.pop(s.row(y))
	}
	above := max(f.count-s.rows, 0)
	f.out.limit, f.out.withheld = s.history.limit, s.history.withheld
	f.out.recent = clamp(s.history.recent+above-s.history.n, 0, f.out.n)
	s.history, s.cols = f.out, cols
	s.x, s.y = f.x, f.y-above
	if s.y < 0 {
		s.x, s.y = 0, 0
	}
}

const noCursor = -1

// reflower wraps rows to a new width, and follows the cursor through that.
type reflower struct {
	cols  int
	out   history
	row   line // being filled
	count int  // rows finished
	x, y  int  // the cursor, with y counted from the first row
	atEnd bool // the cursor was past its row's text, so it goes to the end of the line
}

// add takes one row, which has the cursor at column x.
func (f *reflower) add(src *line, x int) {
	f.atEnd = f.atEnd || x >= int(src.width)
	for a := (pos{}); a.col < int(src.width); {
		b := src.seek(a, a.col+f.cols-int(f.row.width))
		switch {
		case b.col > a.col:
			if x >= a.col && x < b.col {
				f.x, f.y = int(f.row.width)+x-a.col, f.count
			}
			f.row.extend(src, a, b)
		case f.cols == 1 && src.seek(a, a.col+1).col == a.col: // a wide character on a screen of one column
			b = src.seek(a, a.col+2)
			f.atEnd = f.atEnd || x >= a.col && x < b.col
		default:
			f.row.wrapped = true
			f.finishRow()
		}
		a = b
	}
	if !src.wrapped {
		if f.atEnd {
			f.x, f.y, f.atEnd = int(f.row.width), f.count, false
		}
		f.row.fill = src.fill
		f.finishRow()
	}
}

func (f *reflower) finishRow() {
	f.out.push(&f.row)
	f.row.reset(0)
	f.count++
}
