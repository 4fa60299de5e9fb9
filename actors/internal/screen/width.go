package screen

import "github.com/mattn/go-runewidth"

// widths is our own, because the library's default follows the daemon's locale.
var widths = runewidth.Condition{StrictEmojiNeutral: true}

// runeWidth returns how many cells r takes: 0, 1 or 2.
func runeWidth(r rune) int {
	if r >= 0x4e00 && r <= 0x9fff || r >= 0xac00 && r <= 0xd7a3 { // Han and Hangul, without a call
		return 2
	}
	return lookUpWidth(r)
}

// lookUpWidth sides with the C library where it and ours disagree, since programs lay text out by wcwidth.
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

// lineDrawing is the DEC special graphics set, from '_' to '~'.
var lineDrawing = []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")
