package screen

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

// maxRepeatRows bounds the rows that one REP fills.
const maxRepeatRows = 16

// print draws text from the start of p, which is not a control byte, and returns how many bytes it took.
// Whatever fits the row and needs no translation goes in as one copy.
func (s *Screen) print(p []byte) int {
	if !s.graphics[s.shift] && !s.pending {
		if n, width, last := measure(p, s.rowEnd()-s.x); n > 0 {
			if l := s.openRow(); p[0] < utf8.RuneSelf || !endsInJoiner(l.text) {
				l.setPen(s.pen)
				l.text = append(l.text, p[:n]...)
				s.advance(l, width)
				s.last = last
				return n
			}
		}
	}
	if !utf8.FullRune(p) {
		s.state, s.seq = inRune, append(s.seq[:0], p...)
		return len(p)
	}
	r, size := utf8.DecodeRune(p)
	if s.graphics[s.shift] && r >= '_' && r <= '~' {
		r = lineDrawing[r-'_']
	}
	s.put(r)
	return size
}

// printLines is the fast path for a flood. On a blank bottom row, it takes the whole lines of plain ASCII that
// start p and returns their length, which may be 0. Lines that would scroll off at once go straight to the
// scrollback.
func (s *Screen) printLines(p []byte) int {
	l := s.row(s.y)
	if s.y != s.rows-1 || s.top != 0 || s.bottom != s.y || l.width != 0 || l.fill != 0 || l.wrapped ||
		s.pen != 0 || s.graphics[s.shift] || !s.has(modeWrap) || s.onAlt() || s.narrowed() {
		return 0
	}
	var widths [256]uint16
	count, size := 0, 0
	for ; count < len(widths); count++ {
		rest := p[size:]
		n := asciiRun(rest, s.cols+1)
		if n == 0 || n > s.cols || n+2 > len(rest) || rest[n] != '\r' || rest[n+1] != '\n' {
			break
		}
		widths[count], size = uint16(n), size+n+2
	}
	if count == 0 {
		return 0
	}
	s.last = 0

	stay := min(count, s.rows-1)
	s.scrollUp(stay)
	p = s.history.pushPlain(p, widths[:count-stay])
	for i, width := range widths[count-stay : count] {
		l := s.row(s.rows - 1 - stay + i)
		l.text, l.width, p = append(l.text, p[:width]...), int32(width), p[width+2:]
	}
	return size
}

// measure finds the longest start of p that is whole characters, each with a width of its own, and fits in room cells.
func measure(p []byte, room int) (n, width int, last rune) {
	for n < len(p) && width < room {
		if c := p[n]; c >= utf8.RuneSelf {
			var r rune
			size := 3
			if q := p[n:]; len(q) >= 3 && c > 0xe0 && c < 0xed && q[1]&0xc0 == 0x80 && q[2]&0xc0 == 0x80 {
				// These lead bytes cover CJK and box drawing, and have no invalid forms to check for.
				r = rune(c&0x0f)<<12 | rune(q[1]&0x3f)<<6 | rune(q[2]&0x3f)
			} else {
				r, size = utf8.DecodeRune(q)
			}
			w := messages.RuneWidth(r)
			if size == 1 || w == 0 || width+w > room || mayExtend(r) {
				break
			}
			n, width, last = n+size, width+w, r
		} else if c >= ' ' && c != del {
			run := min(asciiRun(p[n:], room-width), room-width)
			n, width, last = n+run, width+run, rune(p[n+run-1])
		} else {
			break
		}
	}
	return n, width, last
}

// asciiRun counts the printable ASCII that starts p, eight bytes at a time. It may stop once it has enough.
func asciiRun(p []byte, enough int) (n int) {
	const ones = 0x0101010101010101
	for ; n+8 <= len(p); n += 8 {
		// A byte's top bit ends up set if it is below a space or above a tilde. Borrows and carries
		// disturb only the bytes after the first such one.
		w := binary.LittleEndian.Uint64(p[n:])
		if stop := ((w - ' '*ones) | (w + ones) | w) & (0x80 * ones); stop != 0 {
			return n + bits.TrailingZeros64(stop)/8
		}
		if n >= enough {
			return n
		}
	}
	for n < len(p) && p[n] >= ' ' && p[n] < del {
		n++
	}
	return n
}

// put draws one character.
func (s *Screen) put(r rune) {
	switch w := messages.RuneWidth(r); {
	case isControl(r):
	case w == 0:
		s.addMark(r)
	case s.mayJoin(r) && s.join(r):
	case s.makeRoom(w):
		s.draw(r, w, 1)
	}
}

// repeat is REP. So that a few bytes cannot ask for much work, it leaves out whole rows beyond maxRepeatRows.
func (s *Screen) repeat(r rune, count int) {
	w := messages.RuneWidth(r)
	if isControl(r) || w == 0 {
		return
	}
	perRow := max((s.right+1-s.left)/w, 1)
	for count = min(count, maxRepeatRows*perRow+count%perRow); count > 0 && s.makeRoom(w); {
		n := min(count, (s.rowEnd()-s.x)/w)
		s.draw(r, w, n)
		count -= n
		if !s.has(modeWrap) {
			return
		}
	}
}

// makeRoom wraps if the next width cells do not fit the row, and reports whether they then do.
func (s *Screen) makeRoom(width int) bool {
	if !s.pending && s.x+width <= s.rowEnd() {
		return true
	}
	s.closeRow()
	switch {
	case width > s.cols:
		return false
	case s.has(modeWrap):
		s.row(s.y).wrapped = !s.narrowed()
		s.lineFeed()
		s.x = s.left
	default:
		s.cancelWrap()
	}
	return s.x+width <= s.rowEnd()
}

// draw puts count copies of a character at the cursor. They must fit.
func (s *Screen) draw(r rune, width, count int) {
	l := s.openRow()
	l.setPen(s.pen)
	for range count {
		l.text = utf8.AppendRune(l.text, r)
	}
	s.advance(l, width*count)
	s.last = r
}

// advance accounts for text that was just appended to the open row.
func (s *Screen) advance(l *line, width int) {
	end := s.rowEnd()
	l.width += int32(width)
	s.x += width
	s.pending = s.x == end
}

// openRow returns the cursor's row, made to end at the cursor. Anything but printing must call closeRow first.
func (s *Screen) openRow() *line {
	l := s.row(s.y)
	if int(l.width) != s.x {
		s.endRowAtCursor(l)
	}
	return l
}

func (s *Screen) endRowAtCursor(l *line) {
	if int(l.width) < s.x {
		l.pad(s.x, l.fill)
		return
	}
	s.cut(s.y, s.x)
	s.editing, s.editedAt = true, s.x
}

// closeRow puts back the rest of a row that openRow cut.
func (s *Screen) closeRow() {
	if s.editing {
		s.restoreTail()
	}
}

func (s *Screen) restoreTail() {
	l := s.row(s.y)
	from := int(l.width)
	if s.has(modeInsert) {
		end := s.rowEnd()
		l.copyCells(&s.old, s.editedAt, s.editedAt+end-from)
		from = end
	}
	l.copyCells(&s.old, from, s.cols)
	s.editing = false
}

// lineDrawing is the DEC special graphics set, from '_' to '~'.
var lineDrawing = []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")
