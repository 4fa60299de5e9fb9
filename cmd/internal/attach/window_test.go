package attach

import (
	"regexp"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func screenOf(cursorRow int, lines ...string) *messages.Screen {
	return &messages.Screen{Lines: lines, Rows: len(lines), Cols: 10, Cursor: messages.Cursor{Row: cursorRow}}
}

var paintedRow = regexp.MustCompile(`\x1b\[(\d+)H\x1b\[2K(?:\x1b\[7m)?(\w*)`)

// painted lists the rows in a frame, as number:text.
func painted(frame string) string {
	var rows []string
	for _, match := range paintedRow.FindAllStringSubmatch(frame, -1) {
		rows = append(rows, match[1]+":"+match[2])
	}
	return strings.Join(rows, " ")
}

func TestFramesPaintWhatChangedAroundTheCursor(t *testing.T) {
	w := window{size: size{rows: 2, cols: 3}}
	for i, step := range []struct {
		screen  *messages.Screen
		overlay overlay
		want    string
	}{
		{screenOf(0, "aaaa", "b", "c"), overBlank, "1:aaa 2:b"},
		{screenOf(1, "aaab", "B", "C"), overNothing, "2:B"},
		{screenOf(2, "a", "b", "c"), overNothing, "1:b 2:c"},
		{screenOf(1, "a", "b", "c"), overNothing, ""},
		{screenOf(1, "a", "b", "c"), overText, "2:bar"},
		{screenOf(1, "a", ""), overBlank, "1:a 2:"},
		{screenOf(0, "a", ""), overBlank, "2:bar"},
		{screenOf(0, "a", ""), overNothing, "2:"},
		{screenOf(0, "a"), overNothing, "2:bar"},
	} {
		if got := painted(w.frame(step.screen, statusBar{"bar", step.overlay})); got != step.want {
			t.Errorf("step %d painted %q, want %q", i, got, step.want)
		}
	}
}

func TestModesChangeByDifference(t *testing.T) {
	var w window
	for _, step := range []struct {
		to   messages.Modes
		want string
	}{
		{messages.Modes{AppCursor: true, AppKeypad: true, Mouse: 1002}, "\x1b[?1h\x1b[?1002h\x1b="},
		{messages.Modes{AppCursor: true, AppKeypad: true, Mouse: 1000}, "\x1b[?1002l\x1b[?1000h"},
		{messages.Modes{}, "\x1b[?1l\x1b[?1000l\x1b>"},
	} {
		if got := w.setModes(step.to); got != step.want {
			t.Errorf("to %+v: got %q, want %q", step.to, got, step.want)
		}
	}
}
