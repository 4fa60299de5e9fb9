package attach

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// Without wrapping, a character that the viewer draws wider than we count spoils one row and no more.
	enterWindow = "\x1b[?1049h\x1b[?7l"
	leaveWindow = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l"
	// A terminal that knows synchronized output shows a frame whole.
	beginFrame, endFrame = "\x1b[?2026h\x1b[?25l", "\x1b[?2026l"
)

type size struct{ rows, cols int }

// overlay is what a status bar may cover when the window has no spare row.
type overlay int

const (
	overNothing overlay = iota
	overBlank
	overText
)

type statusBar struct {
	text    string
	overlay overlay
}

// window is the viewer's terminal, and what it shows.
type window struct {
	size
	mirrorModes bool // copy the program's input modes to the viewer's terminal
	saved       *term.State

	shown []string // nil when unknown
	top   int      // the screen's row at the top of the window
	modes messages.Modes
}

func openWindow(mirrorModes bool) (*window, error) {
	saved, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	w := &window{mirrorModes: mirrorModes, saved: saved}
	if err = w.reset(); err == nil {
		_, err = os.Stdout.WriteString(enterWindow)
	}
	if err != nil {
		w.close()
	}
	return w, err
}

// reset starts afresh after a resize, or after a stop in which the shell had the terminal.
func (w *window) reset() error {
	cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err == nil {
		_, err = term.MakeRaw(int(os.Stdin.Fd()))
	}
	w.size, w.shown = size{cmp.Or(rows, 24), cmp.Or(cols, 80)}, nil // a serial line has no size
	return err
}

// close ignores errors: they mean that the terminal is gone.
func (w *window) close() {
	_, _ = os.Stdout.WriteString(w.setModes(messages.Modes{}) + leaveWindow)
	_ = term.Restore(int(os.Stdin.Fd()), w.saved)
}

// frame returns the output that brings the window up to date. A window that is too small shows the rows around the
// cursor.
func (w *window) frame(screen *messages.Screen, bar statusBar) string {
	cursor := screen.Cursor
	w.top = max(0, min(max(w.top, cursor.Row-w.rows+1), cursor.Row, len(screen.Lines)-w.rows))
	cursor.Row -= w.top
	rows := make([]string, w.rows)
	copy(rows, view.Paint(screen, w.cols)[w.top:])
	last := w.rows - 1
	lastIsBlank := rows[last] == "" && cursor.Row != last
	if last >= screen.Rows || bar.overlay == overText || bar.overlay == overBlank && lastIsBlank {
		rows[last] = "\x1b[7m" + view.Truncate(bar.text, w.cols) + "\x1b[m"
	}

	var b strings.Builder
	b.WriteString(beginFrame)
	for y, row := range rows {
		if w.shown == nil || row != w.shown[y] {
			fmt.Fprintf(&b, "\x1b[%dH\x1b[2K%s", y+1, row)
		}
	}
	w.shown = rows
	// The cursor stands one past the last column while a wrap is pending.
	cursor.Col = min(cursor.Col, screen.Cols-1)
	fmt.Fprintf(&b, "\x1b[%d;%dH", cursor.Row+1, cursor.Col+1)
	if cursor.Visible && cursor.Col < w.cols {
		b.WriteString("\x1b[?25h")
	}
	if w.mirrorModes && screen.Modes != nil {
		modes := *screen.Modes
		if w.top > 0 {
			modes.Mouse = 0 // clicks would land on the wrong row
		}
		b.WriteString(w.setModes(modes))
	}
	return b.String() + endFrame
}

// setModes returns the escape sequences that make the viewer's terminal encode keys, pastes and clicks as the program
// expects.
func (w *window) setModes(to messages.Modes) (sequence string) {
	from := w.modes
	w.modes = to
	change := func(mode int, was, is bool) {
		if is && !was {
			sequence += fmt.Sprintf("\x1b[?%dh", mode)
		} else if was && !is {
			sequence += fmt.Sprintf("\x1b[?%dl", mode)
		}
	}
	change(1, from.AppCursor, to.AppCursor)
	change(1004, from.FocusEvents, to.FocusEvents)
	change(1005, from.MouseUTF8, to.MouseUTF8)
	change(1015, from.MouseURXVT, to.MouseURXVT)
	change(1006, from.MouseSGR, to.MouseSGR)
	change(2004, from.BracketedPaste, to.BracketedPaste)
	if from.Mouse != to.Mouse {
		// The old mode goes off first, since turning any tracking mode off turns them all off.
		change(from.Mouse, from.Mouse != 0, false)
		change(to.Mouse, false, to.Mouse != 0)
	}
	if from.KittyKeys != to.KittyKeys {
		sequence += fmt.Sprintf("\x1b[=%du", to.KittyKeys) // The alternate screen has flags of its own.
	}
	if from.ModifyOtherKeys != to.ModifyOtherKeys {
		sequence += fmt.Sprintf("\x1b[>4;%dm", to.ModifyOtherKeys)
	}
	if from.CursorShape != to.CursorShape {
		sequence += fmt.Sprintf("\x1b[%d q", to.CursorShape)
	}
	if to.AppKeypad && !from.AppKeypad {
		sequence += "\x1b="
	} else if from.AppKeypad && !to.AppKeypad {
		sequence += "\x1b>"
	}
	return sequence
}
