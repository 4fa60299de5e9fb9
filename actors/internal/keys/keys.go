// Package keys turns key names, as tmux spells them, into the bytes that a terminal sends.
package keys

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

const esc = 0x1b

// modifiers has xterm's bits: a modified key carries their sum plus one.
type modifiers int

const (
	shift modifiers = 1 << iota
	meta
	ctrl
)

var prefixes = map[string]modifiers{
	"c": ctrl, "ctrl": ctrl, "control": ctrl, "m": meta, "meta": meta, "alt": meta, "s": shift, "shift": shift,
}

// characterKeys are the named keys that send one character.
var characterKeys = map[string]rune{
	"enter": '\r', "return": '\r', "tab": '\t', "escape": esc, "esc": esc, "space": ' ',
	"bspace": 0x7f, "backspace": 0x7f,
}

// functionKey is a key that sends a sequence.
type functionKey struct {
	number int
	final  byte
	cursor bool // application cursor mode changes it
}

var functionKeys = map[string]functionKey{
	"up": {1, 'A', true}, "down": {1, 'B', true}, "right": {1, 'C', true}, "left": {1, 'D', true},
	"home": {1, 'H', true}, "end": {1, 'F', true},
	"ic": tilde(2), "insert": tilde(2), "ins": tilde(2),
	"dc": tilde(3), "delete": tilde(3), "del": tilde(3),
	"ppage": tilde(5), "pageup": tilde(5), "pgup": tilde(5),
	"npage": tilde(6), "pagedown": tilde(6), "pgdn": tilde(6),
	"f1": {1, 'P', false}, "f2": {1, 'Q', false}, "f3": {1, 'R', false}, "f4": {1, 'S', false},
	"f5": tilde(15), "f6": tilde(17), "f7": tilde(18), "f8": tilde(19),
	"f9": tilde(20), "f10": tilde(21), "f11": tilde(23), "f12": tilde(24),
}

func tilde(number int) functionKey { return functionKey{number: number, final: '~'} }

// Errors never quote a name: a password sent as a key by mistake would end up in logs.
var (
	errUnknown = errors.New("is not a key name: use one character, or Enter, Tab, BTab, Escape, Space, BSpace, " +
		"Up, Down, Left, Right, Home, End, PageUp, PageDown, Insert, Delete, F1 to F12, WheelUp or WheelDown, " +
		"after any of C-, M- and S-; send text as data")
	errNoCtrl = errors.New("has no control code: " +
		"C- goes with a letter, Space, one of @[\\]^_/?- or 2 to 8, or a named key")
	errNoShift = errors.New("has no shifted form: " +
		"S- goes with a letter or a named key; send the shifted character itself")
)

// Keyboard encodes keys and clicks for a program's modes.
type Keyboard struct {
	screen.Modes
	Row, Col int // the cell that the mouse is on
}

// Press returns the bytes for pressing each key in turn.
func (k Keyboard) Press(names []string) ([]byte, error) {
	var out []byte
	for i, name := range names {
		var err error
		if out, err = k.appendKey(out, name); err != nil {
			return nil, fmt.Errorf("keys[%d] %w", i, err)
		}
	}
	return out, nil
}

func (k Keyboard) appendKey(out []byte, name string) ([]byte, error) {
	mods, name := cutModifiers(name)
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && r != utf8.RuneError {
		return k.appendCharacter(out, r, mods)
	}
	name = strings.ToLower(name)
	if name == "btab" {
		name, mods = "tab", mods|shift
	}
	if r, ok := characterKeys[name]; ok {
		return k.appendCharacter(out, r, mods)
	}
	if name == "wheelup" || name == "wheeldown" {
		return k.appendWheel(out, strings.TrimPrefix(name, "wheel"), mods)
	}
	f, ok := functionKeys[name]
	switch {
	case !ok:
		return nil, errUnknown
	case k.kitty():
		return k.appendKittyFunction(out, f, mods), nil
	case mods != 0:
		return fmt.Appendf(out, "\x1b[%d;%d%c", f.number, mods+1, f.final), nil
	case f.final == '~':
		return fmt.Appendf(out, "\x1b[%d~", f.number), nil
	case f.cursor && !k.AppCursor:
		return append(out, esc, '[', f.final), nil
	}
	return append(out, esc, 'O', f.final), nil
}

// cutModifiers takes prefixes such as "C-", "Ctrl+" and "^" off a name.
func cutModifiers(name string) (mods modifiers, key string) {
	for len(name) > 1 {
		if name[0] == '^' {
			mods, name = mods|ctrl, name[1:]
			continue
		}
		i := strings.IndexAny(name, "-+")
		if i < 0 {
			break
		}
		mod, ok := prefixes[strings.ToLower(name[:i])]
		if !ok {
			break
		}
		mods, name = mods|mod, name[i+1:]
	}
	return mods, name
}

func (k Keyboard) appendCharacter(out []byte, r rune, mods modifiers) ([]byte, error) {
	plain, err := appendPlain(out, r, mods)
	switch {
	case errors.Is(err, errNoShift), r < ' ' && !isNamed(r):
		return plain, err
	case k.kitty():
		return k.appendKittyCharacter(out, r, mods), nil
	case k.modifies(r, mods, err == nil):
		if mods&shift != 0 {
			r = unicode.ToUpper(r)
		} else if mods&ctrl != 0 {
			r = unicode.ToLower(r)
		}
		return fmt.Appendf(out, "\x1b[27;%d;%d~", mods+1, r), nil
	}
	return plain, err
}

// isNamed reports whether a control code is a key of its own.
func isNamed(r rune) bool { return r == '\r' || r == '\t' || r == esc || r == 0x7f }

// modifies reports whether modifyOtherKeys applies to a key. Its first level is only for modifiers that would be lost.
func (k Keyboard) modifies(r rune, mods modifiers, hasPlainForm bool) bool {
	switch {
	case mods == 0, mods == shift && (r == '\t' || unicode.IsLetter(r)):
		return false
	case k.ModifyOtherKeys == 1:
		return !hasPlainForm || (r == '\r' || r == '\t') && mods != meta
	}
	return k.ModifyOtherKeys > 1
}

// appendPlain encodes a key for a program that has asked for nothing.
func appendPlain(out []byte, r rune, mods modifiers) ([]byte, error) {
	if mods&meta != 0 {
		out = append(out, esc)
	}
	if mods&shift != 0 {
		switch {
		case r == '\t':
			return append(out, esc, '[', 'Z'), nil
		case unicode.IsLetter(r):
			r = unicode.ToUpper(r)
		case r > ' ' && r != 0x7f: // what Shift makes of it depends on the keyboard
			return nil, errNoShift
		}
	}
	if mods&ctrl != 0 {
		switch {
		case r < ' ': // Enter, Tab and Escape are control codes already
		case r == ' ' || r == '2':
			r = 0
		case r >= '3' && r <= '7':
			r = esc + r - '3'
		case r == '/' || r == '-':
			r = 0x1f
		case r == '?' || r == '8':
			r = 0x7f
		case r == 0x7f:
			r = '\b'
		case r >= '@' && r <= '~':
			r &= 0x1f
		default:
			return nil, errNoCtrl
		}
	}
	return utf8.AppendRune(out, r), nil
}

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// Paste brackets data as a paste. It refuses data that holds the closing bracket, since the program would
// take the rest as typed.
func Paste(data []byte) ([]byte, error) {
	if i := bytes.Index(data, []byte(pasteEnd)); i >= 0 {
		return nil, fmt.Errorf("data holds the end-of-paste sequence ESC [201~ at byte %d; "+
			"remove it, or send it without paste", i)
	}
	return fmt.Appendf(nil, "%s%s%s", pasteStart, data, pasteEnd), nil
}

// Lines returns text with the Enter key in place of each LF or CR LF, other than those between the brackets of a paste.
func (k Keyboard) Lines(text []byte) (out []byte) {
	enter, _ := k.appendKey(nil, "Enter") // Every mode has this key.
	for len(text) > 0 {
		typed, _, _ := bytes.Cut(text, []byte(pasteStart))
		pasted, _, _ := bytes.Cut(text[len(typed):], []byte(pasteEnd))
		text = text[len(typed)+len(pasted):]
		typed = bytes.ReplaceAll(typed, []byte("\r\n"), []byte("\n"))
		out = append(append(out, bytes.ReplaceAll(typed, []byte("\n"), enter)...), pasted...)
	}
	return out
}

// IsInterrupt reports whether the keys are one C-c, however it is spelled.
func IsInterrupt(names []string) bool {
	typed, _ := Keyboard{}.Press(names)
	return string(typed) == "\x03"
}
