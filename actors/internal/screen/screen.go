// Package screen emulates an xterm-256color terminal: bytes in, text and styles out.
//
// It is built for programs that mostly append lines. There is no grid of cells: a row is its own UTF-8 text
// (see line), so printing and scrolling are copies of the bytes that came in, and a row costs what it holds.
package screen

// maxSize bounds rows and columns, and with them the work that one sequence can ask for.
const maxSize = 1000

// maxScrollback keeps arithmetic on the limit from overflowing.
const maxScrollback = 1 << 30

// Screen is one terminal. It is not safe for concurrent use.
type Screen struct {
	grid
	cursor
	top, bottom int // the scroll region, inclusive
	mode        mode
	mouse       int
	tabs        [(maxSize + 63) / 64]uint64
	last        rune // what REP repeats
	history     history

	// While editing, the cursor's row ends at the cursor, so that printing can append. What the row held is in
	// old, and closeRow puts back the part that was not overwritten.
	editing  bool
	old      line
	editedAt int

	saved    cursor  // by DECSC
	primary  grid    // set aside, at the size it had, while the alternate screen shows
	altSaved *cursor // by mode 1049, if it has been set

	title   string
	titles  []string
	answers []byte
	parser
}

// cursor is the position, and everything else that DECSC saves with it.
type cursor struct {
	x, y     int // x is cols after the last column is written: the next character wraps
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
	return s.y, min(s.x, s.cols-1), s.has(modeCursor)
}

// AltScreen reports whether the alternate screen is showing.
func (s *Screen) AltScreen() bool { return s.primary.lines != nil }

// Title returns the window title: valid UTF-8 with no control characters.
func (s *Screen) Title() string { return s.title }

// softReset is DECSTR: modes and pen go back to their defaults, and the text stays.
func (s *Screen) softReset() {
	s.mode = s.mode&^(modeInsert|modeAppCursor|modeAppKeypad) | defaultModes
	s.cursor = cursor{x: s.x, y: s.y}
	s.saved = cursor{}
	s.resetRegion()
}

// CleanUp is the output that drops every mode which a dead program may have left on. It changes no text, and moves
// the cursor only if it has to leave the alternate screen.
const CleanUp = "\x1b]" + cleanUpCommand + "\a"

const cleanUpCommand = "7717;;clean"

func (s *Screen) cleanUp() {
	if s.AltScreen() {
		s.leaveAlt(true)
	}
	s.resetModes()
}

func (s *Screen) resetModes() {
	s.mode, s.mouse = defaultModes, 0
	s.cursor = cursor{x: s.x, y: s.y}
	s.resetRegion()
}

// reset is RIS. The scrollback and the title survive it.
func (s *Screen) reset() {
	s.leaveAlt(false)
	s.resetModes()
	s.cursor, s.saved, s.last = cursor{}, cursor{}, 0
	s.resetTabs()
	s.clearScreen()
}
