// Package text turns what a program prints into what a reader wants: whole characters,
// plain text, the lines that match, a head and a tail, or the first match of a pattern.
//
// All of it goes through one decoder, which removes escape sequences and replays the
// redraws on a page. Unlike the emulator, the page keeps what a clear erases, and need not
// know where on the screen it is.
// Nothing here is safe for concurrent use.
package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// blockSize is how much is decoded at a time, so that a large write needs no large buffer.
const blockSize = 32 << 10

// An observer is told of the events that leave no trace in the committed text.
type observer interface {
	// redrawing comes before the cursor moves or part of the row is erased.
	redrawing()
	// pasteMode comes when a program turns bracketed paste on or off.
	pasteMode(on bool)
	// inEcho reports that a line editor may be redrawing its line, which stays one line whatever rows it takes.
	inEcho() bool
}

// decoder turns bytes into a page of text. How they are split makes no difference.
// Its state is in exported fields, here and below, so that gob can checkpoint it.
type decoder struct {
	Page    page
	Scanner scanner
	Partial []byte // the start of a character
	SkipAlt bool   // ignore what is drawn on the alternate screen
	Alt     bool

	observer observer
}

// pending is how many of the last bytes are an unfinished sequence or character.
func (d *decoder) pending() int { return d.Scanner.Length + len(d.Partial) }

func (d *decoder) write(p []byte) {
	for len(d.Partial) > 0 && len(p) > 0 {
		if utf8.RuneStart(p[0]) {
			d.finish()
			break
		}
		d.Partial, p = append(d.Partial, p[0]), p[1:]
		if utf8.FullRune(d.Partial) {
			d.finish()
		}
	}
	for len(p) > 0 {
		if d.Scanner.State != ground || p[0] == esc {
			n, final := d.Scanner.scan(p)
			p = p[n:]
			if final != 0 {
				d.command(final)
			}
			continue
		}
		p = d.lines(p)
		if len(p) == 0 {
			return
		}
		n := 1 // the LF of a CRLF goes alone, so that the fast path sees the next line
		if p[0] != '\n' || !d.Page.Returned {
			n = plainPrefix(p)
		}
		switch {
		case n == len(p):
			n = wholeChars(p)
			d.print(p[:n])
			d.Partial = append(d.Partial, p[n:]...)
			return
		case n > 0:
			d.print(p[:n])
		case p[0] != esc:
			d.control(p[0])
			n = 1
		}
		p = p[n:]
	}
}

// resume decodes the bytes that came before the text, and keeps only where they leave the cursor and the rows.
func (d *decoder) resume(before []byte) {
	for block := range slices.Chunk(before, maxCols) {
		d.write(block)
		d.Page.discard()
	}
	d.Page.commit()
	d.Page.discard()
	d.Scanner.State, d.Scanner.Length, d.Partial = ground, 0, nil
}

// finish prints a character that will get no more bytes.
func (d *decoder) finish() {
	d.print(d.Partial)
	d.Partial = d.Partial[:0]
}

func (d *decoder) hidden() bool { return d.Alt && d.SkipAlt }

// lines is the fast path for a terminal's output: it takes whole ASCII lines that end in
// CRLF from the start of p, and returns the rest.
func (d *decoder) lines(p []byte) []byte {
	g := &d.Page
	if g.Editing || g.Returned || d.hidden() {
		return p
	}
	text, whole := g.Text, len(g.Text)
	for i := 0; i+8 <= len(p); {
		word := binary.LittleEndian.Uint64(p[i:])
		text = binary.LittleEndian.AppendUint64(text, word)
		stops := (controls(word) | word) & highBits
		if stops == 0 {
			i += 8
			continue
		}
		n := bits.TrailingZeros64(stops) / 8
		i += n
		if i+1 == len(p) || p[i] != '\r' || p[i+1] != '\n' {
			break
		}
		text = append(text[:len(text)-8+n], '\n')
		whole, p, i = len(text), p[i+2:], 0
	}
	g.Text = text[:whole]
	return p
}

func (d *decoder) print(p []byte) {
	if len(p) == 0 || d.hidden() {
		return
	}
	if d.Page.Returned && p[0] != '\n' {
		d.redraw()
	}
	d.Page.print(validUTF8(p))
}

func (d *decoder) control(b byte) {
	switch {
	case d.hidden():
	case b == '\r':
		d.Page.Returned = d.observer != nil || !d.Page.atPlainLineStart()
	case b == '\b':
		d.redraw()
		d.Page.left(1)
	}
}

// redraw prepares the row for an edit.
func (d *decoder) redraw() {
	if d.observer != nil {
		d.observer.redrawing()
	}
	d.Page.edit()
	if d.Page.Returned {
		d.Page.Returned, d.Page.Col = false, 0
	}
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits

	// activeControls has a bit for each control that is not text: BEL, BS, CR, SO, SI and ESC. The others are
	// kept, since a NUL or a form feed on a pipe is data.
	activeControls = 1<<bel | 1<<'\b' | 1<<'\r' | 1<<0x0e | 1<<0x0f | 1<<esc
)

// controls sets the high bit of each byte of word that is below a space.
func controls(word uint64) uint64 {
	return ^(word&^highBits + 0x60*lowBits | word) & highBits
}

// plainPrefix returns how many bytes of p come before the first of the activeControls.
func plainPrefix(p []byte) int {
	i := 0
	for ; i+8 <= len(p); i += 8 {
		word := binary.LittleEndian.Uint64(p[i:])
		notLF := (word&^highBits ^ '\n'*lowBits) + 0x7f*lowBits
		for found := controls(word) & notLF; found != 0; found &= found - 1 {
			if at := i + bits.TrailingZeros64(found)/8; uint32(activeControls)>>p[at]&1 != 0 {
				return at
			}
		}
	}
	for i < len(p) && uint32(activeControls)>>p[i]&1 == 0 {
		i++
	}
	return i
}

// wholeChars returns the length of p without a character that is cut short at its end.
func wholeChars(p []byte) int {
	for i := len(p) - 1; i >= 0 && i > len(p)-utf8.UTFMax; i-- {
		if utf8.RuneStart(p[i]) && !utf8.FullRune(p[i:]) {
			return i
		}
	}
	return len(p)
}

// validUTF8 replaces each invalid byte with U+FFFD. bytes.ToValidUTF8 replaces each run of
// them, which would make the result depend on where a stream was split.
func validUTF8(p []byte) []byte {
	if utf8.Valid(p) {
		return p
	}
	return []byte(string([]rune(string(p))))
}
