package messages

import "github.com/mattn/go-runewidth"

// widths is set here because the library's default depends on the locale, which daemon and client may not share.
var widths = runewidth.Condition{StrictEmojiNeutral: true}

// RuneWidth returns how many cells r takes on a terminal's screen: 0, 1 or 2. Cursor and Span count in these cells.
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
	for _, r := range text {
		cells += RuneWidth(r)
	}
	return cells
}
