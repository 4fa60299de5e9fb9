package keys

import (
	"fmt"
	"unicode"
	"unicode/utf8"
)

// These are the flags of kitty's keyboard protocol.
const (
	disambiguate = 1 << iota
	reportEvents
	reportAlternates
	reportAllKeys
	reportText
)

// kitty reports whether keys go by that protocol. The other two flags only add to keys that do.
func (k Keyboard) kitty() bool { return k.KittyKeys&(disambiguate|reportEvents|reportAllKeys) != 0 }

func (k Keyboard) appendKittyFunction(out []byte, f functionKey, mods modifiers) []byte {
	if f.final == 'R' { // F3 would read as a report of the cursor's position.
		f = tilde(13)
	}
	switch {
	case mods != 0:
		out = fmt.Appendf(out, "\x1b[%d;%d%c", f.number, mods+1, f.final)
	case f.final == '~':
		out = fmt.Appendf(out, "\x1b[%d~", f.number)
	default:
		out = append(out, esc, '[', f.final)
	}
	return k.appendRelease(out, fmt.Sprint(f.number), mods, f.final)
}

func (k Keyboard) appendKittyCharacter(out []byte, r rune, mods modifiers) []byte {
	if unicode.IsUpper(r) && mods&ctrl == 0 { // C-C is a way to write C-c.
		mods |= shift
	}
	key := unicode.ToLower(r)
	if mods&shift != 0 {
		r = unicode.ToUpper(r)
	}
	isText := mods&^shift == 0 && !isNamed(r)
	if k.KittyKeys&reportAllKeys == 0 && (isText || mods == 0 && r != esc) {
		return utf8.AppendRune(out, r)
	}
	code := fmt.Sprint(key)
	if k.KittyKeys&reportAlternates != 0 && mods&shift != 0 && r != key {
		code += fmt.Sprint(":", r)
	}
	switch {
	case isText && k.KittyKeys&reportText != 0:
		out = fmt.Appendf(out, "\x1b[%s;%d;%du", code, mods+1, r)
	case mods != 0:
		out = fmt.Appendf(out, "\x1b[%s;%du", code, mods+1)
	default:
		out = fmt.Appendf(out, "\x1b[%su", code)
	}
	return k.appendRelease(out, code, mods, 'u')
}

func (k Keyboard) appendRelease(out []byte, code string, mods modifiers, final byte) []byte {
	if k.KittyKeys&reportEvents == 0 {
		return out
	}
	return fmt.Appendf(out, "\x1b[%s;%d:%d%c", code, mods+1, releaseEvent, final)
}

const releaseEvent = 3
