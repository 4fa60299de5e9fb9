package screen

import (
	"bytes"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

// Runes arrive one at a time, and each may join the character before the cursor. So it does not matter where the
// output is split.

// maxBytesPerCell bounds a character. The longest emoji has 35 bytes, in two cells.
const maxBytesPerCell = 21

const zeroWidthJoiner = "\u200d"

// mayExtend reports whether a rune that has a width may still belong to the character before it. Such are the signs
// of Indic scripts, skin tones and the halves of flags.
func mayExtend(r rune) bool {
	return r >= 0x900 && (r < 0x1d00 || r >= 0xa800 && (r < 0xac00 || r >= 0x10000 && r < 0x1f400))
}

func endsInJoiner(text []byte) bool {
	n := len(text)
	if n > 0 && text[n-1] == clusterMarker {
		n--
	}
	return n >= len(zeroWidthJoiner) && string(text[n-len(zeroWidthJoiner):n]) == zeroWidthJoiner
}

// mayJoin is a quick test of whether a rune that has a width is worth giving to join.
func (s *Screen) mayJoin(r rune) bool {
	if r < utf8.RuneSelf || s.x == 0 {
		return false
	}
	l := s.row(s.y)
	at := l.seek(pos{}, s.x)
	return at.col == s.x && (mayExtend(r) || endsInJoiner(l.text[:at.off]))
}

// addMark adds a rune of no width to the character before the cursor, or drops it.
func (s *Screen) addMark(mark rune) {
	switch l := s.row(s.y); {
	case s.x == 0:
	case s.x < int(l.width) && l.seek(pos{}, s.x).col < s.x:
		s.x++ // step out of a wide character, which opening the row would destroy
		s.join(mark)
		s.closeRow()
		s.x--
	default:
		s.join(mark)
	}
}

// join makes r a part of the character before the cursor, and reports whether it could.
func (s *Screen) join(r rune) bool {
	l := s.openRow()
	start, was := lastCharacter(l.text)
	char := string(bytes.Trim(l.text[start:], string(rune(clusterMarker)))) + string(r)
	size, width := messages.FirstCharacter(char)
	switch {
	case size < len(char) || size > width*maxBytesPerCell:
		return false
	case width <= was && l.text[start] != clusterMarker && messages.RuneWidth(r) == 0:
		l.text = utf8.AppendRune(l.text, r)
	case was == 2:
		l.text = appendCluster(l.text[:start], char)
	case !s.pending:
		l.text = appendCluster(l.text[:start], char)
		s.advance(l, 1)
	case s.has(modeWrap) && s.cols > 1:
		s.wrapWidened(char, l.pen)
	}
	return true
}

// wrapWidened moves the character in a row's last cell to the next row, now that it takes two cells.
func (s *Screen) wrapWidened(char string, pen style) {
	s.closeRow()
	l := s.cut(s.y, s.x-1)
	if s.x < int(s.old.width) {
		l.pad(s.x, l.fill)
		l.copyCells(&s.old, s.x, s.cols)
	}
	if s.makeRoom(2) {
		l = s.openRow()
		l.setPen(pen)
		l.text = appendCluster(l.text, char)
		s.advance(l, 2)
	}
}

func appendCluster(text []byte, char string) []byte {
	return append(append(append(text, clusterMarker), char...), clusterMarker)
}

// lastCharacter returns where the last character of a row's text starts, and its width.
func lastCharacter(text []byte) (start, width int) {
	start = len(text)
	if text[start-1] == clusterMarker {
		return bytes.LastIndexByte(text[:start-1], clusterMarker), 2
	}
	for width == 0 {
		r, size := utf8.DecodeLastRune(text[:start])
		start, width = start-size, messages.RuneWidth(r)
	}
	return start, width
}
