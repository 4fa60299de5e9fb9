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

func TestKeysFollowTheProtocolThatWasAskedFor(t *testing.T) {
	// In the wanted bytes, ^ stands for "ESC [".
	for _, c := range []struct{ setup, names, want string }{
		{"\x1b[>1u", "a A S-a ! Space Enter Tab BSpace", "aAA! \r\t\x7f"},
		{"\x1b[>1u", "Escape C-c ^C C-[ C-1 M-x M-X C-S-a", "^27u^99;5u^99;5u^91;5u^49;5u^120;3u^120;4u^97;6u"},
		{"\x1b[>1u", "S-Enter C-Tab BTab M-BSpace C-Space", "^13;2u^9;5u^9;2u^127;3u^32;5u"},
		{"\x1b[>1u\x1b[?1h", "Up C-Up F1 F3 S-F3 F5", "^A^1;5A^P^13~^13;2~^15~"},
		{"\x1b[>3u", "a Enter C-c Up", "a\r^99;5u^99;5:3u^A^1;1:3A"},
		{"\x1b[>5u", "C-S-a C-a", "^97:65;6u^97;5u"},
		{"\x1b[>8u", "a A Enter", "^97u^97;2u^13u"},
		{"\x1b[>24u", "a A Enter C-a", "^97;1;97u^97;2;65u^13u^97;5u"},
		{"\x1b[>4u", "Escape C-c", "\x1b\x03"},
		{"\x1b[>4;1m", "C-c M-x BTab S-Enter C-Tab C-1", "\x03\x1bx^Z^27;2;13~^27;5;9~^27;5;49~"},
		{"\x1b[>4;2m", "A S-a Escape Enter BTab Up", "AA\x1b\r^Z^A"},
		{"\x1b[>4;2m", "^C M-x C-S-h S-Enter C-Tab", "^27;5;99~^27;3;120~^27;6;72~^27;2;13~^27;5;9~"},
		{"\x1b[?1000;1006h", "WheelUp C-WheelDown", "^<64;100;3M^<81;100;3M"},
		{"\x1b[?1007;1049h", "WheelUp WheelDown", "^A^B"},
	} {
		got, err := after(c.setup).Press(strings.Fields(c.names))
		if want := strings.ReplaceAll(c.want, "^", "\x1b["); err != nil || string(got) != want {
			t.Errorf("%s after %q: got %q, %v; want %q", c.names, c.setup, got, err, want)
		}
	}
	if _, err := after("\x1b[?1007h").Press([]string{"WheelUp"}); !errors.Is(err, errNoMouse) {
		t.Errorf("the wheel with no mouse gave %v", err)
	}
}

func TestPlainUndoesEachProtocol(t *testing.T) {
	names := strings.Fields("a A é ! Space Enter S-Enter Tab BTab Escape BSpace C-c C-u C-S-w M-x M-X C-M-j")
	want, _ := Keyboard{}.Press(names)
	for _, setup := range []string{"\x1b[>1u", "\x1b[>7u", "\x1b[>10u", "\x1b[>31u", "\x1b[>4;1m", "\x1b[>4;2m"} {
		k := after(setup)
		if typed, err := k.Press(names); err != nil || string(k.Plain(typed)) != string(want) {
			t.Errorf("after %q: %q, %v became %q; want %q", setup, typed, err, k.Plain(typed), want)
		}
	}
	// A person's terminal also sends these.
	const shiftAlone, withNumLock, keypadEnter = "\x1b[57441;2u", "\x1b[99;133u", "\x1b[57414u"
	const others = "\x1b[A\x1b[200~\x1b[u\x1b[1;"
	got := after("\x1b[>8u").Plain([]byte(shiftAlone + withNumLock + keypadEnter + others))
	if string(got) != "\x03\r"+others {
		t.Errorf("got %q", got)
	}
}
