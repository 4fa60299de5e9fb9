package screen

// col is the column that the cursor is on.
func (c *cursor) col() int {
	if c.pending {
		return c.x - 1
	}
	return c.x
}

func (c *cursor) setColumn(x int) { c.x, c.pending = x, false }

// cancelWrap leaves the cursor on its cell. In xterm nearly everything but text does this first.
func (c *cursor) cancelWrap() { c.setColumn(c.col()) }

// position returns the cursor as a program counts it, which in origin mode is from the margins.
func (s *Screen) position() (y, x int) {
	if s.origin {
		return max(s.y-s.top, 0), max(s.col()-s.left, 0)
	}
	return s.y, s.col()
}

// moveTo sets the position. In origin mode it stays inside the margins.
func (s *Screen) moveTo(y, x int) {
	if s.origin {
		s.y = min(s.top+y, s.bottom)
		s.setColumn(min(s.left+x, s.right))
	} else {
		s.y = min(y, s.rows-1)
		s.setColumn(min(x, s.cols-1))
	}
}

// moveRows moves down by n, or up. A margin stops the cursor only on its way out of the region.
func (s *Screen) moveRows(n int) {
	top, bottom := s.top, s.bottom
	if s.y < top {
		top = 0
	}
	if s.y > bottom {
		bottom = s.rows - 1
	}
	s.y = clamp(s.y+n, top, bottom)
	s.cancelWrap()
}

// rowStart is the column at which moving left stops.
func (s *Screen) rowStart() int {
	if s.col() < s.left {
		return 0
	}
	return s.left
}

// rowEnd is the column before which moving right stops, and text wraps.
func (s *Screen) rowEnd() int {
	if s.col() > s.right {
		return s.cols
	}
	return s.right + 1
}

func (s *Screen) carriageReturn() {
	if s.origin {
		s.setColumn(s.left)
	} else {
		s.setColumn(s.rowStart())
	}
}

// moveLeft stops at the margin. With reverse wrapping it goes on in the row above, and from the top row in the last.
func (s *Screen) moveLeft(n int) {
	start := s.rowStart()
	if !s.has(modeWrap) || !s.has(modeReverseWrap) {
		s.setColumn(max(s.col()-n, start))
		return
	}
	x := s.x - n
	if x < start {
		width := s.right + 1 - start
		cells := width * s.rows
		cell := ((s.y*width+x-start)%cells + cells) % cells
		s.y, x = cell/width, start+cell%width
	}
	s.setColumn(x)
}

func (s *Screen) restoreCursor() {
	s.cursor = s.saved
	s.cancelWrap()
	s.keepCursorInside()
}

func (s *Screen) keepCursorInside() {
	s.y = min(s.y, s.rows-1)
	if s.col() >= s.cols {
		s.setColumn(s.cols - 1)
	}
}

func (s *Screen) resetTabs() {
	for i := range s.tabs {
		s.tabs[i] = 0x0101010101010101 // every eighth column
	}
}

func (s *Screen) isTab(x int) bool { return s.tabs[x/64]>>(x%64)&1 != 0 }

func (s *Screen) setTab(x int, on bool) {
	if s.isTab(x) != on {
		s.tabs[x/64] ^= 1 << (x % 64)
	}
}

func (s *Screen) clearTabs(which int) {
	switch which {
	case 0:
		s.setTab(s.col(), false)
	case 3:
		clear(s.tabs[:])
	}
}

// tabForward, like tabBack, leaves a pending wrap pending.
func (s *Screen) tabForward(n int) {
	for n > 0 && s.col() < s.right {
		s.x++
		if s.isTab(s.col()) {
			n--
		}
	}
	s.x -= max(s.col()-s.right, 0)
}

func (s *Screen) tabBack(n int) {
	for n > 0 && s.col() > 0 && (!s.origin || s.col() > s.left) {
		s.x--
		if s.isTab(s.col()) {
			n--
		}
	}
}
