package keys

import (
	"errors"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

func TestEncode(t *testing.T) {
	for names, want := range map[string]string{
		"Enter Return Tab Escape Esc Space BSpace Backspace": "\r\r\t\x1b\x1b \x7f\x7f",
		"ENTER enter pGuP":              "\r\r\x1b[5~",
		"a A é 日 - ^ + C":               "aAé日-^+C",
		"C-c c-C ^C Ctrl-c ctrl+c":      "\x03\x03\x03\x03\x03",
		"C-Space C-@ C-2 C-[ C-\\ ^^":   "\x00\x00\x00\x1b\x1c\x1e",
		"C-6 C-_ C-/ C-- C-? C-BSpace":  "\x1e\x1f\x1f\x1f\x7f\b",
		"M-x M-X Alt-. M-- M-Enter":     "\x1bx\x1bX\x1b.\x1b-\x1b\r",
		"C-M-x M-C-x S-a S-Enter":       "\x1b\x18\x1b\x18A\r",
		"BTab S-Tab":                    "\x1b[Z\x1b[Z",
		"Up Down Right Left Home End":   "\x1b[A\x1b[B\x1b[C\x1b[D\x1b[H\x1b[F",
		"IC Insert DC Delete":           "\x1b[2~\x1b[2~\x1b[3~\x1b[3~",
		"PPage PageUp NPage PgDn":       "\x1b[5~\x1b[5~\x1b[6~\x1b[6~",
		"F1 F2 F3 F4 F5 F6":             "\x1bOP\x1bOQ\x1bOR\x1bOS\x1b[15~\x1b[17~",
		"F7 F8 F9 F10 F11 F12":          "\x1b[18~\x1b[19~\x1b[20~\x1b[21~\x1b[23~\x1b[24~",
		"S-Up M-Left C-End C-S-F5 S-F1": "\x1b[1;2A\x1b[1;3D\x1b[1;5F\x1b[15;6~\x1b[1;2P",
	} {
		if got, err := (Keyboard{}).Press(strings.Fields(names)); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", names, got, err, want)
		}
	}
}

func TestApplicationCursorMode(t *testing.T) {
	const want = "\x1bOA\x1bOH\x1b[1;5A\x1b[5~"
	k := Keyboard{Modes: screen.Modes{AppCursor: true}}
	if got, err := k.Press([]string{"Up", "Home", "C-Up", "PageUp"}); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadNameIsPlacedButNotQuoted(t *testing.T) {
	for name, cause := range map[string]error{
		"hunter2": errUnknown, "": errUnknown, "C-": errUnknown, "F13": errUnknown, "x-y": errUnknown,
		"\xff": errUnknown, "C-é": errNoCtrl, "C-1": errNoCtrl, "S-1": errNoShift,
	} {
		got, err := Keyboard{}.Press([]string{"a", name})
		if got != nil || err == nil || err.Error() != "keys[1] "+cause.Error() {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
}

func TestPaste(t *testing.T) {
	if got, err := Paste([]byte("a\n\xff\x1b[A")); err != nil || string(got) != "\x1b[200~a\n\xff\x1b[A\x1b[201~" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := Paste([]byte("ab\x1b[201~ls\n")); err == nil || !strings.Contains(err.Error(), "at byte 2") {
		t.Errorf("a closing bracket in the data gave %q, %v", got, err)
	}
}

// after returns the keyboard of a program that has printed setup.
func after(setup string) Keyboard {
	s := screen.New(4, 10, 0)
	s.Feed([]byte(setup))
	return Keyboard{Modes: s.Modes(), Row: 2, Col: 99}
}

func TestLines(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\r\nc\r\r\n\n":                      "a\rb\rc\r\r\r",
		"\n\x1b[200~a\r\n\x1b[201~\n\x1b[200~\n": "\r\x1b[200~a\r\n\x1b[201~\r\x1b[200~\n",
	} {
		if got := (Keyboard{}).Lines([]byte(text)); string(got) != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestClick(t *testing.T) {
	for setup, want := range map[string]string{
		"\x1b[?9h":              "\x1b[M \x84#",
		"\x1b[?1000h":           "\x1b[M \x84#\x1b[M#\x84#",
		"\x1b[?1002;1005h":      "\x1b[M \u0084#\x1b[M#\u0084#",
		"\x1b[?1003;1015h":      "\x1b[32;100;3M\x1b[35;100;3M",
		"\x1b[?1000;1015;1006h": "\x1b[<0;100;3M\x1b[<0;100;3m",
	} {
		if got, err := after(setup).Click(); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v; want %q", setup, got, err, want)
		}
	}
	k := after("\x1b[?1000h")
	for col, want := range map[int]error{222: nil, 223: errTooFar} {
		k.Col = col
		if _, err := k.Click(); !errors.Is(err, want) {
			t.Errorf("column %d: got %v, want %v", col, err, want)
		}
	}
}
