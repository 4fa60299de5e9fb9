package keys

import (
	"bytes"
	"cmp"
	"unicode"
	"unicode/utf8"
)

// In kitty's protocol, these keys of the keypad have the codes from firstKeypadCode on.
const keypad, firstKeypadCode = "0123456789./*-+\r=,", 57399

// Plain returns input as it would be without kitty's protocol or modifyOtherKeys. Whatever follows the typing, such as
// confirm.patterns, then needs to know only one form of Enter or C-c.
func (k Keyboard) Plain(input []byte) (out []byte) {
	if !k.kitty() && k.ModifyOtherKeys == 0 {
		return input
	}
	for {
		at := bytes.Index(input, []byte("\x1b["))
		if at < 0 {
			return append(out, input...)
		}
		out, input = append(out, input[:at]...), input[at:]
		v, end := parseFields(input)
		switch final := input[end:min(end+1, len(input))]; {
		case string(final) == "u" && v[0][0]|v[2][0] != 0:
			out, end = appendKittyAsPlain(out, v), end+1
		case string(final) == "~" && v[0][0] == 27:
			out, end = appendNearest(out, v[2][0], modifiers(max(v[1][0]-1, 0))), end+1
		default:
			out = append(out, input[:end]...)
		}
		input = input[end:]
	}
}

// fields is the numbers of a key's sequence. Semicolons separate the fields, and colons the parts of one.
type fields [3][2]rune

// parseFields reads the numbers after the "ESC [" that starts input, and returns where they end.
func parseFields(input []byte) (v fields, end int) {
	field, part := 0, 0
	for end = 2; end < len(input); end++ {
		switch c := input[end]; {
		case c == ';':
			field, part = field+1, 0
		case c == ':':
			part++
		case c < '0' || c > '9':
			return v, end
		case field < len(v) && part < len(v[field]):
			v[field][part] = min(v[field][part]*10+rune(c-'0'), unicode.MaxRune)
		}
	}
	return v, end
}

func appendKittyAsPlain(out []byte, v fields) []byte {
	key, shifted, mods, event, text := v[0][0], v[0][1], modifiers(max(v[1][0]-1, 0)), v[1][1], v[2][0]
	switch {
	case event == releaseEvent:
		return out
	case key >= firstKeypadCode && int(key-firstKeypadCode) < len(keypad):
		key = rune(keypad[key-firstKeypadCode])
	case unicode.Is(unicode.Co, key): // It is a key such as Shift, which sends nothing by itself.
		return out
	}
	return appendNearest(out, cmp.Or(text, shifted, key), mods)
}

// appendNearest encodes a key without the modifiers that it cannot have.
func appendNearest(out []byte, r rune, mods modifiers) []byte {
	for _, mods := range []modifiers{mods, mods &^ shift} {
		if plain, err := appendPlain(out, r, mods); err == nil {
			return plain
		}
	}
	return utf8.AppendRune(out, r)
}
