package screen

import "github.com/mattn/go-runewidth"

// widths is our own, because the library's default follows the daemon's locale.
var widths = runewidth.Condition{StrictEmojiNeutral: true}

// runeWidth returns how many cells r takes: 0, 1 or 2.
func runeWidth(r rune) int {
	if r >= 0x4e00 && r <= 0x9fff {
		return 2
	}
	return widths.RuneWidth(r)
}

// lineDrawing is the DEC special graphics set, from '_' to '~'.
var lineDrawing = []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")
