package screen

// Modes is what a program has asked of the keyboard and the mouse.
type Modes struct {
	AppCursor, AppKeypad, BracketedPaste, FocusEvents bool

	Mouse int // the tracking mode: 0, 9, 1000, 1002 or 1003
	// These are the encodings of mouse reports. Of those that are on, the first applies.
	MouseSGR, MouseURXVT, MouseUTF8 bool
}

// Modes returns the current input modes.
func (s *Screen) Modes() Modes {
	return Modes{
		AppCursor:      s.has(modeAppCursor),
		AppKeypad:      s.has(modeAppKeypad),
		BracketedPaste: s.has(modePaste),
		FocusEvents:    s.has(modeFocus),
		MouseSGR:       s.has(modeMouseSGR),
		MouseURXVT:     s.has(modeMouseURXVT),
		MouseUTF8:      s.has(modeMouseUTF8),
		Mouse:          s.mouse,
	}
}

// mode is a set of the modes that are plain switches. Its bits are saved, so new ones go at the end.
type mode int

const (
	modeWrap mode = 1 << iota
	modeCursor
	modeInsert
	modeNewline
	modeAppCursor
	modeAppKeypad
	modePaste
	modeFocus
	modeMouseSGR
	modeMouseURXVT
	modeMouseUTF8

	defaultModes = modeWrap | modeCursor
)

var (
	ansiModes    = map[int]mode{4: modeInsert, 20: modeNewline}
	privateModes = map[int]mode{
		1: modeAppCursor, 7: modeWrap, 25: modeCursor, 66: modeAppKeypad,
		1004: modeFocus, 1005: modeMouseUTF8, 1006: modeMouseSGR, 1015: modeMouseURXVT, 2004: modePaste,
	}
)

func (s *Screen) has(m mode) bool { return s.mode&m != 0 }

func (s *Screen) set(m mode, on bool) {
	s.mode &^= m
	if on {
		s.mode |= m
	}
}

func (s *Screen) setPrivateMode(code int, on bool) {
	switch code {
	case 3: // DECCOLM clears the screen; its width is not the program's to change
		s.home()
		s.clearScreen()
	case 6:
		s.origin = on
		s.home()
	case 47, 1047, 1049:
		if on {
			s.enterAlt(code == 1049)
		} else {
			s.leaveAlt(code == 1049)
		}
	case 1048:
		if on {
			s.saved = s.cursor
		} else {
			s.restoreCursor(s.saved)
		}
	case 9, 1000, 1002, 1003:
		s.mouse = 0
		if on {
			s.mouse = code
		}
	default:
		s.set(privateModes[code], on)
	}
}

// privateMode returns a DEC mode's setting, and whether it is one that we have.
func (s *Screen) privateMode(code int) (on, known bool) {
	switch code {
	case 6:
		return s.origin, true
	case 47, 1047, 1049:
		return s.AltScreen(), true
	case 9, 1000, 1002, 1003:
		return s.mouse == code, true
	}
	m, known := privateModes[code]
	return s.has(m), known
}

func (s *Screen) enterAlt(saveCursor bool) {
	if s.AltScreen() {
		return
	}
	if saveCursor {
		s.altSaved = new(s.cursor)
	}
	s.unwrapAbove(0)
	s.primary, s.grid = s.grid, newGrid(s.rows, s.cols)
}

// leaveAlt brings the primary screen back, and only now fits it to any new size.
func (s *Screen) leaveAlt(restoreCursor bool) {
	rows, cols := s.Size()
	if s.AltScreen() {
		s.grid, s.primary = s.primary, grid{}
	}
	if restoreCursor && s.altSaved != nil {
		s.cursor = *s.altSaved
	}
	s.x, s.y = min(s.x, s.cols), min(s.y, s.rows-1)
	s.Resize(rows, cols)
	s.setColumn(s.x)
}
