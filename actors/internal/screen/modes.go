package screen

// Modes is what a program has asked of the keyboard, the mouse and the cursor.
type Modes struct {
	AppCursor, AppKeypad, BracketedPaste, FocusEvents bool

	Mouse int // the tracking mode: 0, 9, 1000, 1002 or 1003
	// These are the encodings of mouse reports. Of those that are on, the first applies.
	MouseSGR, MouseURXVT, MouseUTF8 bool

	WheelAsArrows bool // with no tracking mode, the wheel sends Up and Down

	KittyKeys       int // the flags of kitty's keyboard protocol
	ModifyOtherKeys int // xterm's level: 0, 1 or 2

	CursorShape int // as DECSCUSR numbers them; 0 is the terminal's own
}

const maxCursorShape = 6

// Modes returns the current input modes.
func (s *Screen) Modes() Modes {
	return Modes{
		AppCursor:       s.has(modeAppCursor),
		AppKeypad:       s.has(modeAppKeypad),
		BracketedPaste:  s.has(modePaste),
		FocusEvents:     s.has(modeFocus),
		MouseSGR:        s.has(modeMouseSGR),
		MouseURXVT:      s.has(modeMouseURXVT),
		MouseUTF8:       s.has(modeMouseUTF8),
		Mouse:           s.mouse,
		WheelAsArrows:   s.has(modeAlternateScroll) && s.onAlt(),
		KittyKeys:       int(s.keys & allKeyFlags),
		ModifyOtherKeys: s.otherKeys,
		CursorShape:     s.cursorShape,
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
	modeReverseWrap
	modeSideMargins
	modeAllowColumns
	modeReverseVideo
	modeBlink
	modeUpdate
	modeAlternateScroll

	defaultModes = modeWrap | modeCursor
)

var (
	ansiModes    = map[int]mode{4: modeInsert, 20: modeNewline}
	privateModes = map[int]mode{
		1: modeAppCursor, 5: modeReverseVideo, 7: modeWrap, 12: modeBlink, 25: modeCursor, 40: modeAllowColumns,
		45: modeReverseWrap, 66: modeAppKeypad, 69: modeSideMargins,
		1004: modeFocus, 1005: modeMouseUTF8, 1006: modeMouseSGR, 1015: modeMouseURXVT,
		1007: modeAlternateScroll, 2004: modePaste, 2026: modeUpdate,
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
		if s.has(modeAllowColumns) {
			s.resetRegion()
			s.moveTo(0, 0)
			s.clearScreen()
		}
	case 6:
		s.origin = on
		s.moveTo(0, 0)
	case 69:
		s.set(modeSideMargins, on)
		if !on {
			s.left, s.right = 0, s.cols-1
		}
	case 47, 1047, 1049:
		if on {
			s.enterAlt(code)
		} else {
			s.leaveAlt(code)
		}
	case 2026:
		if on {
			s.beginUpdate()
		} else {
			s.EndUpdate()
		}
	case 1048:
		if on {
			s.saved = s.cursor
		} else {
			s.restoreCursor()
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
		return s.onAlt(), true
	case 9, 1000, 1002, 1003:
		return s.mouse == code, true
	}
	m, known := privateModes[code]
	return s.has(m), known
}

// enterAlt shows the alternate screen. Mode 1049 also saves the cursor, and clears that screen.
func (s *Screen) enterAlt(code int) {
	if code == 1049 {
		s.saved = s.cursor
	}
	if !s.onAlt() {
		if s.alternate.rows != s.rows || s.alternate.cols != s.cols {
			s.alternate = newGrid(s.rows, s.cols)
		}
		s.unwrapAbove(0)
		s.primary, s.grid, s.alternate = s.grid, s.alternate, grid{}
		s.swapScreenState()
	}
	if code == 1049 {
		s.eraseInDisplay(2)
	}
}

// leaveAlt brings the primary screen back, and only now fits it to any new size. Mode 1049 also restores the cursor.
func (s *Screen) leaveAlt(code int) {
	rows, cols := s.Size()
	if s.onAlt() {
		if code == 47 {
			s.alternate = s.grid
		}
		s.grid, s.primary = s.primary, grid{}
		s.swapScreenState()
	}
	if code == 1049 {
		s.cursor = s.saved
	}
	s.keepCursorInside()
	s.Resize(rows, cols)
	if code == 1049 {
		s.cancelWrap()
	}
}

func (s *Screen) swapScreenState() {
	s.saved, s.otherSaved = s.otherSaved, s.saved
	s.keys, s.otherScreenKeys = s.otherScreenKeys, s.keys
}
