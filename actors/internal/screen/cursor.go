package screen

func (s *Screen) setColumn(x int) { s.x = clamp(x, 0, s.cols-1) }

// setRow moves to row y, which in origin mode counts from the top of the region and stays inside it.
func (s *Screen) setRow(y int) {
	if s.origin {
		s.y = min(s.top+y, s.bottom)
	} else {
		s.y = min(y, s.rows-1)
	}
}

func (s *Screen) home() {
	s.x = 0
	s.setRow(0)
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
	s.setColumn(s.x)
}

// backspace follows a wrapped line back up, so that erasing typed input in line mode works.
func (s *Screen) backspace() {
	if s.x > 0 {
		s.x--
	} else if s.y > 0 && s.row(s.y-1).wrapped {
		s.x, s.y = s.cols-1, s.y-1
	}
}

func (s *Screen) restoreCursor(c cursor) {
	s.cursor = c
	s.x, s.y = min(c.x, s.cols-1), min(c.y, s.rows-1)
}

func (s *Screen) setRegion(top, bottom int) {
	if top < bottom {
		s.top, s.bottom = top, bottom
		s.home()
	}
}

// editBottom is the last row that inserting or deleting rows at the cursor moves.
func (s *Screen) editBottom() int {
	if s.y < s.top || s.y > s.bottom {
		return s.rows - 1
	}
	return s.bottom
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
		s.setTab(s.x, false)
	case 3:
		clear(s.tabs[:])
	}
}

func (s *Screen) tabForward(n int) {
	for n > 0 && s.x < s.cols-1 {
		s.x++
		if s.isTab(s.x) {
			n--
		}
	}
}

func (s *Screen) tabBack(n int) {
	s.setColumn(s.x)
	for n > 0 && s.x > 0 {
		s.x--
		if s.isTab(s.x) {
			n--
		}
	}
}
