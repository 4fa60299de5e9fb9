package keys

import (
	"strings"
	"testing"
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
		if got, err := Encode(strings.Fields(names), false); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", names, got, err, want)
		}
	}
}

func TestApplicationCursorMode(t *testing.T) {
	const want = "\x1bOA\x1bOH\x1b[1;5A\x1b[5~"
	if got, err := Encode([]string{"Up", "Home", "C-Up", "PageUp"}, true); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadNameIsPlacedButNotQuoted(t *testing.T) {
	for name, cause := range map[string]error{
		"hunter2": errUnknown, "": errUnknown, "C-": errUnknown, "F13": errUnknown, "x-y": errUnknown,
		"\xff": errUnknown, "C-é": errNoCtrl, "C-1": errNoCtrl, "S-1": errNoShift,
	} {
		got, err := Encode([]string{"a", name}, false)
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
