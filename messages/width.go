package messages

import (
	"strings"
	"unicode"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/mattn/go-runewidth"
)

// widths is set here because the library's default depends on the locale, which daemon and client may not share.
var widths = runewidth.Condition{StrictEmojiNeutral: true}

// RuneWidth returns how many cells r alone takes on a screen: 0, 1 or 2. Cursor and Span count in these cells.
func RuneWidth(r rune) int {
	if r >= 0x4e00 && r <= 0x9fff || r >= 0xac00 && r <= 0xd7a3 { // Han and Hangul are common enough for a fast path.
		return 2
	}
	return lookUpWidth(r)
}

// lookUpWidth follows the C library where it differs from runewidth, because programs lay out text by wcwidth.
func lookUpWidth(r rune) int {
	switch {
	case r == 0xad: // soft hyphen
		return 1
	case r >= 0x1160 && r <= 0x11ff, r >= 0xd7b0 && r <= 0xd7ff: // Hangul vowels and finals
		return 0
	case r >= 0xe0020 && r <= 0xe007f: // the tags in a flag
		return 0
	}
	return widths.RuneWidth(r)
}

// TextWidth returns how many cells printable text takes.
func TextWidth(text string) (cells int) {
	for text != "" {
		size, width := FirstCharacter(text)
		text, cells = text[size:], cells+width
	}
	return cells
}

// FirstCharacter returns the bytes and the cells that the first character of text takes. A character is a grapheme
// cluster, with anything of no width that follows it. It takes two cells at most, however many runes it has.
func FirstCharacter(text string) (size, cells int) {
	const emojiPresentation = 0xfe0f
	cluster := len(graphemes.FromString(text).First())
	var previous rune
	for i, r := range text {
		width := RuneWidth(r)
		switch {
		case i >= cluster && width > 0:
			return i, cells
		case r == emojiPresentation && hasEmojiForm(previous):
			width = 1
		}
		cells, previous = min(cells+width, 2), r
	}
	return len(text), cells
}

// hasEmojiForm errs on the side of symbols that have none, which nobody asks to see as emoji.
func hasEmojiForm(r rune) bool {
	return r > unicode.MaxASCII && unicode.IsSymbol(r) || strings.ContainsRune("#*0123456789‼⁉ℹ", r)
}
