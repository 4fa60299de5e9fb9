package screen

// During a synchronized update (mode 2026) output is carried out and answered as usual, but callers are shown a
// copy of the screen as it was when the update began.

// frame is what callers see of a screen.
type frame struct {
	grid
	cursor
	visible, alt bool
	title        string
}

func (s *Screen) live() frame { return frame{s.grid, s.cursor, s.has(modeCursor), s.onAlt(), s.title} }

func (s *Screen) shown() frame {
	if s.has(modeUpdate) {
		return s.held
	}
	return s.live()
}

// Withheld returns how many of the last bytes of output are not shown, because they belong to a synchronized update
// that has yet to end.
func (s *Screen) Withheld() int {
	if s.has(modeUpdate) {
		return s.withheld
	}
	return 0
}

// EndUpdate shows all output now. A screen has no clock, so its owner calls this when an update takes too long.
func (s *Screen) EndUpdate() { s.set(modeUpdate, false) }

func (s *Screen) beginUpdate() {
	if s.has(modeUpdate) {
		return
	}
	// The last copy's memory is used again, since a program may send many frames a second.
	copied := s.held.grid
	if copied.rows != s.rows || copied.cols != s.cols {
		copied = newGrid(s.rows, s.cols)
	}
	for y := range s.rows {
		l := *s.row(y)
		l.text = append(copied.row(y).text[:0], l.text...)
		*copied.row(y) = l
	}
	s.held = s.live()
	s.held.grid, s.withheld, s.history.withheld = copied, 0, 0
	s.set(modeUpdate, true)
}

// resize fits a copy to a new size, as the screen that it was made of would be.
func (f *frame) resize(rows, cols int) {
	s := Screen{grid: f.grid, cursor: f.cursor}
	if f.alt {
		s.primary = newGrid(1, 1)
	}
	s.Resize(rows, cols)
	f.grid, f.cursor = s.grid, s.cursor
}
