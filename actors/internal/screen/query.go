package screen

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	maxAnswers = 16 << 10 // enough for a program that asks for the whole palette at once
	maxTitles  = 10

	primaryAttributes = "\x1b[?62;22c" // a VT220 with colour
	// The version is low, so that editors do not turn on xterm's extended key reports.
	secondaryAttributes = "\x1b[>1;10;0c"
	terminalName        = "\x1bP>|deskbrid\x1b\\"

	foreground = 0xe5e5e5
	background = 0x000000
)

// Answers drains the replies to the program's queries, to be written to its input. Past 16 KiB without a drain,
// further replies are dropped whole.
func (s *Screen) Answers() []byte {
	answers := s.answers
	s.answers = nil
	return answers
}

func (s *Screen) answer(reply string) {
	if len(s.answers)+len(reply) <= maxAnswers {
		s.answers = append(s.answers, reply...)
	}
}

func (s *Screen) reportStatus(which int) {
	switch which {
	case 5:
		s.answer("\x1b[0n")
	case 6:
		s.reportCursor("")
	}
}

func (s *Screen) reportCursor(prefix string) {
	row, col, _ := s.Cursor()
	if s.origin {
		row = max(row-s.top, 0)
	}
	s.answer(fmt.Sprintf("\x1b[%s%d;%dR", prefix, row+1, col+1))
}

func (s *Screen) reportMode(private bool, code int) {
	m, known := ansiModes[code]
	prefix, on := "", s.has(m)
	if private {
		prefix = "?"
		on, known = s.privateMode(code)
	}
	setting := 0
	if on {
		setting = 1
	} else if known {
		setting = 2
	}
	s.answer(fmt.Sprintf("\x1b[%s%d;%d$y", prefix, code, setting))
}

// windowOp never reports the title: that would let a file that is merely printed type into the shell.
func (s *Screen) windowOp(op, which int) {
	const iconOnly = 1
	switch n := len(s.titles); {
	case op == 18 || op == 19:
		s.answer(fmt.Sprintf("\x1b[%d;%d;%dt", op-10, s.rows, s.cols))
	case op == 22 && which != iconOnly:
		if n == maxTitles {
			s.titles = slices.Delete(s.titles, 0, 1)
		}
		s.titles = append(s.titles, s.title)
	case op == 23 && which != iconOnly && n > 0:
		s.title, s.titles = s.titles[n-1], s.titles[:n-1]
	}
}

// osc carries out an operating system command. A reply ends the way its query did.
func (s *Screen) osc(body []byte, terminator byte) {
	end := "\x1b\\"
	if terminator == bel {
		end = "\a"
	}
	if string(body) == cleanUpCommand {
		s.cleanUp()
	}
	code, rest, _ := bytes.Cut(body, []byte(";"))
	switch string(code) {
	case "0", "2":
		if string(rest) != s.title {
			s.title = printable(string(rest))
		}
	case "4":
		for pair := range slices.Chunk(strings.Split(string(rest), ";"), 2) {
			if i, err := strconv.ParseUint(pair[0], 10, 8); err == nil && pair[len(pair)-1] == "?" {
				s.reportColor(fmt.Sprint("4;", i), paletteRGB(int(i)), end)
			}
		}
	case "10", "11", "12": // each further argument is for the next of text, background and cursor
		colors, i := [...]int{foreground, background, foreground}, int(code[1]-'0')
		for arg := range bytes.SplitSeq(rest, []byte(";")) {
			if i < len(colors) && string(arg) == "?" {
				s.reportColor(strconv.Itoa(10+i), colors[i], end)
			}
			i++
		}
	}
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if isControl(r) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

func (s *Screen) reportColor(name string, rgb int, end string) {
	const widen = 0x101 // from 8 bits to 16
	s.answer(fmt.Sprintf("\x1b]%s;rgb:%04x/%04x/%04x%s", name, rgb>>16*widen, rgb>>8&0xff*widen, rgb&0xff*widen, end))
}

// paletteRGB is xterm's default palette: 16 named colours, a 6x6x6 cube and 24 greys.
func paletteRGB(i int) int {
	switch {
	case i < 16:
		return [...]int{
			0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
			0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
		}[i]
	case i < 232:
		level, i := [...]int{0, 95, 135, 175, 215, 255}, i-16
		return level[i/36]<<16 | level[i/6%6]<<8 | level[i%6]
	}
	return (8 + 10*(i-232)) * 0x010101
}
