package text

import (
	"bytes"
	"strings"
)

const (
	// The sequences that bear on the text, by their last byte, within a row and across rows.
	rowCommands    = "CDGKPX@`ab"
	screenCommands = "ABEFHJLMSTdefr"

	// cleanSequence is the OSC that the shell's helpers print after a failed command, to end the modes that it left.
	cleanSequence = "7717;;clean"
)

// command carries out the sequence that has just ended, if it bears on the text.
func (d *decoder) command(final byte) {
	switch params := d.Scanner.Params; {
	case final == 'm':
	case final == 'h', final == 'l':
		d.setModes(final == 'h')
	case final == endOfOSC:
		if string(params) == cleanSequence {
			d.setAlt(false)
			d.Page.Top, d.Page.Margin = 0, 0
		}
	case final == escaped|'c' && d.hidden():
		d.Alt = false
		d.Page.losePlace()
	case d.hidden():
	case final&escaped != 0:
		d.escape(final &^ escaped)
	case (final == 's' || final == 'u') && len(params) == 0:
		d.escape(final)
	default:
		first, second, _ := bytes.Cut(params, []byte(";"))
		n, ok := number(first)
		m, alsoOK := number(second)
		if ok && alsoOK {
			d.csi(final, n, m)
		}
	}
}

func (d *decoder) csi(final byte, n, m int) {
	switch {
	case final == 'K' && d.erasesNothing(n):
	case strings.IndexByte(rowCommands, final) >= 0, final == 'J' && n == 0:
		d.redraw()
		d.Page.editRow(final, n)
	case strings.IndexByte(screenCommands, final) >= 0 && d.followsRows():
		d.redraw()
		d.Page.editScreen(final, n, m)
	}
}

// erasesNothing lets plain text go on past an erase-in-line at its end, which many programs put on every line.
func (d *decoder) erasesNothing(part int) bool {
	g := &d.Page
	return d.observer == nil && (g.atPlainLineStart() || part == 0 && !g.Editing && !g.Returned)
}

func (d *decoder) followsRows() bool { return d.observer == nil || !d.observer.inEcho() }

// escape carries out ESC and one byte, and the two CSIs that mean the same as ESC 7 and ESC 8.
func (d *decoder) escape(final byte) {
	if strings.IndexByte("78suDEMc", final) < 0 || !d.followsRows() {
		return
	}
	d.redraw()
	switch g := &d.Page; final {
	case '7', 's':
		g.save()
	case '8', 'u':
		g.restore()
	case 'D':
		g.lineFeed()
	case 'E':
		g.Returned = true
		g.newline()
	case 'M':
		g.reverseLineFeed()
	case 'c':
		g.clearScreen()
		g.address(0)
		d.Alt, g.NoWrap, g.Top, g.Margin, g.Col, g.Saved = false, false, 0, 0, 0, savedCursor{}
	}
}

func (g *page) editRow(final byte, n int) {
	switch count := max(n, 1); final {
	case 'C', 'a': // CUF, HPR
		g.moveTo(g.Col + count)
	case 'D': // CUB
		g.left(count)
	case 'G', '`': // CHA, HPA
		g.moveTo(count - 1)
	case 'J': // ED
		g.eraseScreen(n)
	case 'K': // EL
		g.erase(n)
	case 'P': // DCH
		g.left(0)
		g.delete(count)
	case 'X': // ECH
		g.left(0)
		g.blank(g.Col, g.Col+count)
	case '@': // ICH
		g.left(0)
		g.insert(count)
	case 'b': // REP
		g.repeat(count)
	}
}

func (g *page) editScreen(final byte, n, m int) {
	count := max(n, 1)
	switch final {
	case 'A', 'F': // CUU, CPL
		g.up(count)
	case 'B', 'e', 'E': // CUD, VPR, CNL
		g.down(count)
	case 'H', 'f': // CUP, HVP
		g.address(count - 1)
		g.moveTo(m - 1)
		g.Addressed = !g.pipe() && g.Y+g.Col > 0
	case 'd': // VPA
		g.address(count - 1)
	case 'J': // ED
		g.eraseScreen(n)
	case 'r': // DECSTBM
		if m == 0 {
			m = g.height()
		}
		g.setRegion(count-1, m-1)
	default:
		g.moveRows(final, count)
	}
	if final == 'E' || final == 'F' {
		g.Col = 0
	}
}

func (g *page) moveRows(final byte, n int) {
	inRegion := g.Top <= g.Y && g.Y <= g.bottom()
	switch {
	case final == 'L' && inRegion: // IL
		g.insertRows(g.Y, n)
		g.Col = 0
	case final == 'M' && inRegion: // DL
		g.drawInPlace(g.Y)
		g.deleteRows(g.Y, n)
		g.Col = 0
	case final == 'S' && !g.pipe(): // SU
		g.scrollUp(n)
	case final == 'T' && !g.pipe(): // SD
		g.insertRows(g.Top, n)
	}
}

func (d *decoder) setModes(on bool) {
	for mode := range d.Scanner.privateModes() {
		switch {
		case mode == 47, mode == 1047, mode == 1049:
			d.setAlt(on)
		case mode == 7 && d.Page.NoWrap == on:
			d.Page.edit()
			d.Page.NoWrap = !on
		case mode == 2004 && d.observer != nil:
			d.observer.pasteMode(on)
		}
	}
}

// setAlt switches screens. If both are part of the text, neither may draw over the other.
func (d *decoder) setAlt(on bool) {
	if on != d.Alt && !d.SkipAlt && d.followsRows() {
		d.redraw()
		d.Page.restart()
		d.Page.Col, d.Page.Top, d.Page.Margin = 0, 0, 0
	}
	d.Alt = on
}
