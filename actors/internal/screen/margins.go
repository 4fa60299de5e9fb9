package screen

// region is the part of the screen that scrolls. Its bounds are inclusive.
type region struct{ top, bottom, left, right int }

func (s *Screen) resetRegion() { s.region = region{bottom: s.rows - 1, right: s.cols - 1} }

func (s *Screen) setTopAndBottom(top, bottom int) {
	if top < bottom {
		s.top, s.bottom = top, bottom
		s.moveTo(0, 0)
	}
}

func (s *Screen) setLeftAndRight(left, right int) {
	if left < right {
		s.left, s.right = left, right
		s.moveTo(0, 0)
	}
}

// narrowed reports whether the region is less than whole rows.
func (s *Screen) narrowed() bool { return s.right-s.left+1 < s.cols }

func (s *Screen) betweenSides() bool { return s.col() >= s.left && s.col() <= s.right }

func (s *Screen) inRegion() bool { return s.y >= s.top && s.y <= s.bottom && s.betweenSides() }

// ShiftsCells reports whether the program has ever moved a part of many rows at once. That rewrites each of them,
// so a byte of its output may cost far more than usual.
func (s *Screen) ShiftsCells() bool { return s.shifted }

// scrollNarrow moves the cells between the side margins, from row top to the region's bottom, up by n rows, or down.
func (s *Screen) scrollNarrow(top, n int) {
	s.shifted = true
	blank := line{fill: s.pen.erased()}
	for i := range s.bottom - top + 1 {
		y := top + i
		if n < 0 {
			y = s.bottom - i
		}
		src := &blank
		if y+n >= top && y+n <= s.bottom {
			src = s.row(y + n)
		}
		l := s.cut(y, s.left)
		l.copyCells(src, s.left, s.right+1)
		l.pad(s.right+1, src.fill)
		l.copyCells(&s.old, s.right+1, s.cols)
	}
}

// shiftColumns inserts or deletes n cells at column x in each row of the region, if the cursor is inside that.
func (s *Screen) shiftColumns(edit func(y, x, n int), x, n int) {
	if s.inRegion() {
		s.shifted = true
		for y := s.top; y <= s.bottom; y++ {
			edit(y, x, n)
		}
	}
}
