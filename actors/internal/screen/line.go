package screen

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/messages"
)

// styleMarker, followed by a style as a uvarint, changes the style in the middle of a line's text.
const styleMarker = 0x01

// clusterMarker stands on both sides of a character that takes two cells, whatever its runes would take alone.
const clusterMarker = 0x02

// line is one row. It can only be appended to: an edit builds the row anew from pieces of the old one.
type line struct {
	text    []byte // printable UTF-8 and markers; a character with a width follows each style marker
	pen     style  // the style at the end of text
	fill    style  // the style of the blank cells after text
	width   int32  // cells that text covers
	wrapped bool   // whether the next row continues this one
}

// pos is a place between two characters of a line.
type pos struct {
	off, col int
	pen      style
}

func (l *line) end() pos { return pos{len(l.text), int(l.width), l.pen} }

func (l *line) reset(fill style) {
	l.text, l.pen, l.fill, l.width, l.wrapped = l.text[:0], 0, fill, 0, false
}

func (l *line) setPen(pen style) {
	if pen != l.pen {
		l.text, l.pen = appendStyle(l.text, pen), pen
	}
}

func appendStyle(b []byte, st style) []byte {
	return binary.AppendUvarint(append(b, styleMarker), uint64(st))
}

// readStyle returns the style of the style marker that starts b, and its length.
func readStyle(b []byte) (style, int) {
	st, n := binary.Uvarint(b[1:])
	return style(st), n + 1
}

var blanks = strings.Repeat(" ", maxSize)

// pad appends blanks up to column col.
func (l *line) pad(col int, pen style) {
	if n := col - int(l.width); n > 0 {
		l.setPen(pen)
		l.text, l.width = append(l.text, blanks[:n]...), int32(col)
	}
}

// seek goes on from p to column col, or stops short at the end of the text or a wide character across col.
func (l *line) seek(p pos, col int) pos {
	if col >= int(l.width) {
		return l.end()
	}
	if len(l.text) == int(l.width) { // unstyled ASCII
		return pos{off: col, col: col}
	}
	for {
		off, pen := p.off, p.pen
		if l.text[off] == styleMarker {
			st, n := readStyle(l.text[off:])
			off, pen = off+n, st
		}
		size, w := 1, 1
		if c := l.text[off]; c >= utf8.RuneSelf || c == clusterMarker {
			size, w = measureFirst(l.text[off:])
		}
		if p.col+w > col {
			return p
		}
		p = pos{off + size, p.col + w, pen}
	}
}

// measureFirst returns the bytes and the cells of the rune or the marked cluster that starts text.
func measureFirst(text []byte) (size, width int) {
	if text[0] == clusterMarker {
		return bytes.IndexByte(text[1:], clusterMarker) + 2, 2
	}
	r, size := utf8.DecodeRune(text)
	return size, messages.RuneWidth(r)
}

// extend appends what src holds between a and b.
func (l *line) extend(src *line, a, b pos) {
	if a.off == b.off {
		return
	}
	if src.text[a.off] != styleMarker {
		l.setPen(a.pen)
	}
	l.text = append(l.text, src.text[a.off:b.off]...)
	l.pen, l.width = b.pen, l.width+int32(b.col-a.col)
}

// copyCells appends the text of src in columns [from, to). Half of a wide character becomes a blank.
func (l *line) copyCells(src *line, from, to int) {
	to = min(to, int(src.width))
	if from >= to {
		return
	}
	width := int(l.width) + to - from
	a := src.seek(pos{}, from)
	if a.col < from {
		a = src.seek(a, from+1)
		l.pad(int(l.width)+1, 0)
	}
	l.extend(src, a, src.seek(a, to))
	l.pad(width, 0)
}

// writePlain writes a line's text without its markers.
func writePlain(b *strings.Builder, text []byte) {
	for {
		end := bytes.IndexByte(text, styleMarker)
		if end < 0 {
			end = len(text)
		}
		for part := range bytes.SplitSeq(text[:end], []byte{clusterMarker}) {
			b.Write(part)
		}
		if end == len(text) {
			return
		}
		_, n := readStyle(text[end:])
		text = text[end+n:]
	}
}

// pack appends the line as a record, the form it has in the scrollback and in a snapshot: a uvarint of the
// length and the wrapped bit, the text, and a last style marker if there is a fill.
func (l *line) pack(b []byte) []byte {
	text := l.text
	if l.fill != 0 {
		text = appendStyle(text, l.fill)
		l.text = text[:len(l.text)] // Keep the larger buffer, if it had to grow.
	}
	head := uint64(len(text)) << 1
	if l.wrapped {
		head |= 1
	}
	return append(binary.AppendUvarint(b, head), text...)
}

// maxHead is the longest that the uvarint at the start of a record can be.
const maxHead = 3

// record is a packed line.
type record struct {
	text    []byte
	wrapped bool
}

// cutRecord splits the first record off b. It reports false if b does not start with a whole one.
func cutRecord(b []byte) (rec record, rest []byte, ok bool) {
	head, n := binary.Uvarint(b)
	if n <= 0 || head>>1 > uint64(len(b)-n) {
		return record{}, nil, false
	}
	end := n + int(head>>1)
	return record{b[n:end], head&1 != 0}, b[end:], true
}

// unpack makes l a copy of rec. It reports false if the text breaks a rule that the rest of line relies on.
func (l *line) unpack(rec record) bool {
	l.reset(0)
	l.wrapped = rec.wrapped
	text, needBase := rec.text, true
	for i := 0; i < len(text); {
		if text[i] == styleMarker {
			st, n := readStyle(text[i:])
			if n < 2 {
				return false
			}
			if i+n == len(text) {
				l.fill, text = st, text[:i]
				break
			}
			l.pen, i, needBase = st, i+n, true
		}
		size, w := measureFirst(text[i:])
		char, marked := text[i:i+size], text[i] == clusterMarker && size > 2
		if marked {
			char = char[1 : size-1]
		}
		if !isPrintable(char) || w == 0 && needBase {
			return false
		}
		l.width, i, needBase = l.width+int32(w), i+size, marked
	}
	l.text = append(l.text, text...)
	return true
}

func isPrintable(text []byte) bool {
	if len(text) == 1 {
		return text[0] >= ' ' && text[0] < del
	}
	return utf8.Valid(text) && !bytes.ContainsFunc(text, isControl)
}

func isControl(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 }
