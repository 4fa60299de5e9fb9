package text

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// interrupts are C-c, C-z and C-\, which throw away the line so far.
const interrupts = "\x03\x1a\x1c"

// typedLine is a line of input, as its echo should read.
type typedLine struct {
	text    []byte
	entered bool // Enter followed
	keys    bool // it had other keys, whose echo cannot be foreseen

	echoesLeft int // how many more times a line editor may echo it
	session    int // the editing session that last echoed it
}

// typedLines splits input at each Enter, and applies the keys that every line editor shares
// with the kernel.
func typedLines(typed []byte) []typedLine {
	var lines []typedLine
	var line typedLine
	for p := validUTF8(typed); len(p) > 0; {
		n := 1
		switch b := p[0]; {
		case b == '\r' || b == '\n':
			line.entered = true
			lines, line = append(lines, line), typedLine{}
		case b == esc:
			n, _ = new(scanner).scan(p)
			line.keys = true
		case b == '\b' || b == 0x7f:
			_, size := utf8.DecodeLastRune(line.text)
			line.text = line.text[:len(line.text)-size]
		case b == 'U'&0x1f || strings.IndexByte(interrupts, b) >= 0:
			line.text = nil
		case b < ' ' && b != '\t':
			line.keys = true
		default:
			line.text = append(line.text, b)
		}
		p = p[n:]
	}
	if len(line.text) > 0 {
		lines = append(lines, line)
	}
	return lines
}

// typedSet is the lines that an editor may echo. It is sorted by text and not in the order typed, because any of
// them may be read by another program instead, and a paste is drawn more than once.
type typedSet []typedLine

func newTypedSet(lines []typedLine) (set typedSet, echoesLeft int) {
	slices.SortFunc(lines, func(a, b typedLine) int { return bytes.Compare(a.text, b.text) })
	for _, line := range lines {
		if len(line.text) == 0 {
			continue
		}
		if len(set) == 0 || !bytes.Equal(set[len(set)-1].text, line.text) {
			set = append(set, line)
		}
		set[len(set)-1].echoesLeft++
		echoesLeft++
	}
	return set, echoesLeft
}

// find returns a line that starts with prefix and has an echo left, or was echoed in session.
func (set typedSet) find(prefix []byte, session int) *typedLine {
	// Only this many lines that share the prefix are tried, so that a big paste cannot make this slow.
	const tries = 8
	i, _ := slices.BinarySearchFunc(set, prefix, func(line typedLine, p []byte) int {
		return bytes.Compare(line.text, p)
	})
	for end := min(i+tries, len(set)); i < end && bytes.HasPrefix(set[i].text, prefix); i++ {
		if set[i].echoesLeft > 0 || set[i].session == session {
			return &set[i]
		}
	}
	return nil
}
