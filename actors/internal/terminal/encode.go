package terminal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/internal/keys"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/messages"
)

// keystrokes is what one request types. The click comes first, because its place is found on the present screen.
type keystrokes struct {
	click *messages.Click
	data  []byte
	paste bool
	lines bool // a newline in data stands for the Enter key
	keys  []string
}

func keystrokesOf(r *messages.TerminalRun) keystrokes {
	return keystrokes{click: r.Click, data: []byte(r.Data), paste: r.Paste, lines: true, keys: r.Keys}
}

// keyboardOf puts the mouse on the cursor, or in the middle of the screen if that is hidden.
func keyboardOf(s *screen.Screen, settings unix.Termios) keys.Keyboard {
	board := keys.Keyboard{Modes: s.Modes()}
	var visible bool
	if board.Row, board.Col, visible = s.Cursor(); !visible {
		rows, cols := s.Size()
		board.Row, board.Col = rows/2, cols/2
	}
	if settings.Lflag&unix.ICANON != 0 { // The kernel edits the line, and knows only the plain keys.
		board.KittyKeys, board.ModifyOtherKeys = 0, 0
	}
	return board
}

// encode returns the bytes that a terminal with this screen and these settings would send.
func (in keystrokes) encode(s *screen.Screen, settings unix.Termios) ([]byte, error) {
	board := keyboardOf(s, settings)
	var clicked []byte
	var err error
	if in.click != nil {
		if board.Row, board.Col, err = locate(in.click, s); err == nil {
			clicked, err = board.Click()
		}
		if err != nil {
			return nil, messages.InvalidParams.Errorf(`parameter "click" %v`, err)
		}
	}
	pressed, err := board.Press(in.keys)
	if err != nil {
		return nil, messages.InvalidParams.Errorf(`parameter "keys": %v`, err)
	}
	switch {
	case in.paste && board.BracketedPaste && len(in.data) > 0:
		if in.data, err = keys.Paste(in.data); err != nil {
			return nil, messages.InvalidParams.Errorf(`parameter "data": %v`, err)
		}
	case in.lines && !in.paste && settings.Lflag&unix.ICANON == 0:
		in.data = board.Lines(in.data)
	}
	return slices.Concat(clicked, in.data, pressed), nil
}

// locate returns the cell that a click is on. Its errors never quote the text, which may be a secret.
func locate(click *messages.Click, s *screen.Screen) (row, col int, err error) {
	if click.Text == "" {
		if rows, cols := s.Size(); *click.Row >= rows || *click.Col >= cols {
			return 0, 0, fmt.Errorf("is off the screen, which has rows 0 to %d and columns 0 to %d", rows-1, cols-1)
		}
		return *click.Row, *click.Col, nil
	}
	found := false
	for y, line := range s.Lines() {
		at := strings.Index(line, click.Text)
		if at < 0 {
			continue
		}
		if found || strings.Contains(line[at+1:], click.Text) {
			return 0, 0, errors.New("has a text that is on the screen more than once; give more of it, or row and col")
		}
		row, col, found = y, messages.TextWidth(line[:at]), true
	}
	if !found {
		return 0, 0, errors.New("has a text that is in no row of the screen; terminal.screen shows what is there")
	}
	return row, col, nil
}
