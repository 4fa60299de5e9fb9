package screen

// grid is the visible rows, in a ring so that scrolling them all moves nothing.
type grid struct {
	lines      []line
	first      int
	rows, cols int
}

func newGrid(rows, cols int) grid { return grid{lines: make([]line, rows), rows: rows, cols: cols} }

func (g *grid) row(y int) *line {
	y += g.first
	if y >= g.rows {
		y -= g.rows
	}
	return &g.lines[y]
}

func (g *grid) swap(y1, y2 int) {
	a, b := g.row(y1), g.row(y2)
	*a, *b = *b, *a
}

// unwrapAbove notes that row y no longer continues the line before it.
func (s *Screen) unwrapAbove(y int) {
	if y > 0 {
		s.row(y - 1).wrapped = false
	} else if !s.onAlt() {
		s.history.unwrap()
	}
}

// lineFeed moves down a row. At the bottom of the region it scrolls.
func (s *Screen) lineFeed() {
	s.cancelWrap()
	if s.y != s.bottom {
		s.y = min(s.y+1, s.rows-1)
	} else if s.betweenSides() {
		s.scrollUp(1)
	}
}

func (s *Screen) reverseLineFeed() {
	if s.y != s.top || !s.betweenSides() {
		s.moveRows(-1)
	} else {
		s.cancelWrap()
		s.insertRows(s.top, 1)
	}
}

// scrollUp removes the top n rows of the region, at most all of them. Whole rows that leave the top of the primary
// screen go to the scrollback.
func (s *Screen) scrollUp(n int) {
	if s.top > 0 || s.narrowed() {
		s.deleteRows(s.top, n)
		return
	}
	fill, keep := s.pen.erased(), !s.onAlt()
	s.scrolled += n
	for y := range n {
		l := s.row(y)
		if keep {
			s.history.push(l)
		}
		l.reset(fill)
	}
	if s.bottom+1 < s.rows {
		for y := 0; y+n <= s.bottom; y++ {
			s.swap(y, y+n)
		}
		return
	}
	s.first += n
	if s.first >= s.rows {
		s.first -= s.rows
	}
}

// insertRows opens n blank rows at top, pushing rows out of the region.
func (s *Screen) insertRows(top, n int) {
	if s.narrowed() {
		s.scrollNarrow(top, -n)
		return
	}
	bottom := s.bottom
	n = min(n, bottom-top+1)
	for y := bottom; y-n >= top; y-- {
		s.swap(y, y-n)
	}
	s.row(bottom).wrapped = false
	s.clearRows(top, top+n)
}

// deleteRows removes n rows at top, pulling blank ones in at the region's bottom.
func (s *Screen) deleteRows(top, n int) {
	if s.narrowed() {
		s.scrollNarrow(top, n)
		return
	}
	bottom := s.bottom
	n = min(n, bottom-top+1)
	for y := top; y+n <= bottom; y++ {
		s.swap(y, y+n)
	}
	s.unwrapAbove(top)
	s.clearRows(bottom+1-n, bottom+1)
}

// clearRows blanks rows [from, to).
func (s *Screen) clearRows(from, to int) {
	if from < to {
		s.unwrapAbove(from)
	}
	for y := from; y < to; y++ {
		s.row(y).reset(s.pen.erased())
	}
}

// clearScreen blanks every row. What the primary screen showed goes to the scrollback, so that clearing hides nothing.
func (s *Screen) clearScreen() {
	used := s.rows
	for used > 0 && s.row(used-1).width == 0 {
		used--
	}
	if used > 0 && !s.onAlt() {
		for y := range used {
			s.history.push(s.row(y))
		}
		s.history.recent = 0
	}
	s.clearRows(0, s.rows)
}

func (s *Screen) eraseInDisplay(which int) {
	if which <= 2 {
		s.cancelWrap()
	}
	switch {
	case which == 2, which == 0 && s.x == 0 && s.y == 0:
		s.clearScreen()
	case which == 0:
		s.eraseCells(s.x, s.cols)
		s.clearRows(s.y+1, s.rows)
	case which == 1:
		s.clearRows(0, s.y)
		s.eraseCells(0, s.x+1)
	case which == 3:
		s.history = history{limit: s.history.limit}
	}
}

func (s *Screen) eraseInLine(which int) {
	if which <= 2 {
		s.cancelWrap()
	}
	switch which {
	case 0:
		s.eraseCells(s.x, s.cols)
	case 1:
		s.eraseCells(0, s.x+1)
	case 2:
		s.eraseCells(0, s.cols)
	}
}

// cut ends row y at column x, padding it if it is shorter, and leaves what it held in s.old.
func (s *Screen) cut(y, x int) *line {
	l := s.row(y)
	room := s.old.text[:0]
	s.old = *l
	l.text, l.pen, l.width = room, 0, 0
	l.copyCells(&s.old, 0, x)
	l.pad(x, l.fill)
	return l
}

// eraseCells blanks columns [from, to) of the cursor's row. Short of the whole row, the row keeps its length,
// which is what tmux reflows by.
func (s *Screen) eraseCells(from, to int) {
	l, pen := s.row(s.y), s.pen.erased()
	width := int(l.width)
	switch {
	case from == 0 && to >= s.cols:
		if width > 0 || l.fill != pen {
			s.clearRows(s.y, s.y+1)
		}
	case from >= width && l.fill == pen:
	case to >= s.cols || to >= width && l.fill == pen:
		s.cut(s.y, from).pad(width, pen)
		l.fill = pen
	default:
		s.cut(s.y, from).pad(to, pen)
		l.copyCells(&s.old, to, s.cols)
	}
}

// insertCells opens n blanks at a cell, pushing cells out past the right margin.
func (s *Screen) insertCells(y, x, n int) {
	end := s.right + 1
	n = min(n, end-x)
	l := s.cut(y, x)
	l.pad(x+n, s.pen.erased())
	l.copyCells(&s.old, x, end-n)
	l.pad(end, l.fill)
	l.copyCells(&s.old, end, s.cols)
}

// deleteCells removes n cells, pulling blanks in at the right margin.
func (s *Screen) deleteCells(y, x, n int) {
	end := s.right + 1
	n = min(n, end-x)
	l := s.cut(y, x)
	l.copyCells(&s.old, x+n, end)
	l.pad(end-n, l.fill)
	if end == s.cols {
		l.fill = s.pen.erased()
		l.pad(int(s.old.width), l.fill)
		return
	}
	l.pad(end, s.pen.erased())
	l.copyCells(&s.old, end, s.cols)
}

// alignmentTest is DECALN: a screen full of E.
func (s *Screen) alignmentTest() {
	s.resetRegion()
	s.origin = false
	s.moveTo(0, 0)
	first := s.row(0)
	first.reset(0)
	for range s.cols {
		first.text = append(first.text, 'E')
	}
	first.width = int32(s.cols)
	for y := 1; y < s.rows; y++ {
		s.row(y).reset(0)
		s.row(y).extend(first, pos{}, first.end())
	}
}
