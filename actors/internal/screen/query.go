package screen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const (
	maxAnswers = 16 << 10 // enough for a program that asks for the whole palette at once
	maxTitles  = 10

	graphemeClusters = 2027 // the mode

	primaryAttributes = "\x1b[?62;22c" // a VT220 with colour
	// The version is low, so that programs do not assume features of a later xterm which are missing here.
	secondaryAttributes = "\x1b[>1;10;0c"
	terminalName        = "\x1bP>|deskbrid\x1b\\"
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
	row, col := s.position()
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
	if private && code == graphemeClusters {
		setting = 3 // It cannot be turned off.
	} else if on {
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
	default:
		s.colorCommand(string(code), strings.Split(string(rest), ";"), end)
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
