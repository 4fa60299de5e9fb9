// Package screen emulates an xterm-256color terminal: bytes in, text and styles out.
//
// It is built for programs that mostly append lines. There is no grid of cells: a row is its own UTF-8 text
// (see line), so printing and scrolling are copies of the bytes that came in, and a row costs what it holds.
package screen

// maxSize bounds rows and columns, and with them the work that one sequence can ask for.
const maxSize = 1000

// maxScrollback keeps arithmetic on the limit from overflowing.
const maxScrollback = 1 << 30

// Screen is one terminal. It is not safe for concurrent use. What it shows is always a whole frame: see Withheld.
type Screen struct {
	grid
	cursor
	region
	mode        mode
	mouse       int
	cursorShape int
	otherKeys   int // the level of modifyOtherKeys
	colors      colors
	tabs        [(maxSize + 63) / 64]uint64
	last        rune // what REP repeats: the character just printed, or else 0
	history     history
	shifted     bool
	scrolled    int // how many rows have left at the top; a snapshot does not keep it

	// While editing, the cursor's row ends at the cursor, so that printing can append. What the row held is in
	// old, and closeRow puts back the part that was not overwritten.
	editing  bool
	old      line
	editedAt int

	// Each of the two screens has its own saved cursor and key flags.
	saved, otherSaved     cursor
	keys, otherScreenKeys keyStack

	primary   grid // set aside, at the size it had, while the alternate screen shows
	alternate grid // set aside by mode 47, which does not clear it

	held     frame // shown during a synchronized update
	withheld int   // bytes of output since the last one began

	title   string
	titles  []string
	answers []byte
	parser
}

// cursor is the position, and everything else that DECSC saves with it.
type cursor struct {
	x, y     int
	pending  bool // a row's last cell was written, so the next character wraps; x is one past the cursor's column
	pen      style
	graphics [2]bool // whether G0 and G1 hold the line-drawing set
	shift    int     // which of the two is in use
	origin   bool
}

// New returns a blank screen that keeps up to scrollback lines. Sizes are clamped to 1..1000.
func New(rows, cols, scrollback int) *Screen {
	s := &Screen{grid: newGrid(clampSize(rows), clampSize(cols)), mode: defaultModes}
	s.history.limit = clamp(scrollback, 0, maxScrollback)
	s.resetRegion()
	s.resetTabs()
	return s
}

func clampSize(n int) int { return clamp(n, 1, maxSize) }

func clamp(n, lo, hi int) int { return max(lo, min(n, hi)) }

// Size returns the number of rows and columns.
func (s *Screen) Size() (rows, cols int) { return s.rows, s.cols }

// Cursor returns the cell that the cursor is on, counted from 0.
func (s *Screen) Cursor() (row, col int, visible bool) {
	f := s.shown()
	return f.y, f.col(), f.visible
}

// Line returns the cursor's row plus the rows that have scrolled away. Only the difference of two means anything.
func (s *Screen) Line() int { return s.scrolled + s.y }

// AltScreen reports whether the alternate screen is showing.
func (s *Screen) AltScreen() bool { return s.shown().alt }

func (s *Screen) onAlt() bool { return s.primary.lines != nil }

// Title returns the window title: valid UTF-8 with no control characters.
func (s *Screen) Title() string { return s.shown().title }

// softReset is DECSTR: modes and pen go back to their defaults, and the text stays.
func (s *Screen) softReset() {
	s.mode = s.mode&^(modeInsert|modeAppCursor|modeAppKeypad|modeReverseWrap|modeSideMargins) | defaultModes
	s.cursor = cursor{x: s.x, y: s.y, pending: s.pending}
	s.saved, s.cursorShape = cursor{}, 0
	s.resetRegion()
}

// CleanUp is the output that drops every mode which a dead program may have left on. It changes no text, and moves
// the cursor only if it has to leave the alternate screen.
const CleanUp = "\x1b]" + cleanUpCommand + "\a"

const cleanUpCommand = "7717;;clean"

func (s *Screen) cleanUp() {
	if s.onAlt() {
		s.leaveAlt(1049)
	}
	s.resetModes()
}

func (s *Screen) resetModes() {
	s.mode, s.mouse, s.cursorShape, s.held = defaultModes, 0, 0, frame{}
	s.keys, s.otherScreenKeys, s.otherKeys = 0, 0, 0
	s.cursor = cursor{x: s.x, y: s.y, pending: s.pending}
	s.resetRegion()
}

// reset is RIS. The scrollback and the title survive it.
func (s *Screen) reset() {
	s.leaveAlt(1047)
	s.resetModes()
	s.cursor, s.saved, s.otherSaved = cursor{}, cursor{}, cursor{}
	s.alternate, s.colors = grid{}, nil
	s.resetTabs()
	s.clearScreen()
}
