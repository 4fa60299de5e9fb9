package text

import (
	"bytes"
	"io"
	"regexp"
	"unicode/utf8"
)

// filter passes on the lines that match, and the lines around them.
type filter struct {
	Pattern string
	Context int
	Cap     int    // the most bytes held of one line, and of the lines before it
	Line    []byte // the line that has not ended yet
	Sent    int    // how much of it has been passed on
	Before  []byte // the lines that a match would bring with it
	Lines   int    // how many those are
	After   int    // how many more lines follow the last match

	automaton *automaton
}

func newFilter(re *regexp.Regexp, context, limit int) *filter {
	return &filter{Pattern: re.String(), Context: context, Cap: limit, automaton: newAutomaton(re)}
}

// write takes text in any pieces of whole characters.
func (f *filter) write(out io.Writer, p []byte) {
	for len(p) > 0 {
		n := bytes.IndexByte(p, '\n') + 1
		ends := n > 0
		if !ends {
			n = len(p)
		}
		if room := f.Cap - len(f.Line); n > room {
			n, ends = charBefore(p, room), true
		}
		line := p[:n]
		if p = p[n:]; len(f.Line) > 0 || !ends {
			f.Line = append(f.Line, line...)
			line = f.Line
		}
		if ends {
			f.judge(out, line)
		}
	}
}

// finish judges a last line that has no newline.
func (f *filter) finish(out io.Writer) {
	if len(f.Line) > 0 {
		f.judge(out, f.Line)
	}
}

func (f *filter) matches(line []byte) bool {
	return f.automaton.run(f.automaton.start, line).accepts
}

func (f *filter) judge(out io.Writer, line []byte) {
	body := line
	if n := len(line) - 1; line[n] == '\n' {
		body = line[:n]
	}
	switch {
	case f.matches(body):
		f.pass(out, line)
		f.After = f.Context
	case f.After > 0 || f.Sent > 0:
		f.pass(out, line)
		f.After = max(f.After-1, 0)
	case f.Context > 0:
		f.remember(line, len(body) < len(line))
	}
	f.Line, f.Sent = f.Line[:0], 0
}

func (f *filter) pass(out io.Writer, line []byte) {
	if len(f.Before) > 0 {
		_, _ = out.Write(f.Before) // only ever memory
		f.Before, f.Lines = f.Before[:0], 0
	}
	_, _ = out.Write(line[f.Sent:])
}

func (f *filter) remember(line []byte, ended bool) {
	if f.Before = append(f.Before, line...); ended {
		f.Lines++
	}
	for f.Lines > f.Context || len(f.Before) > f.Cap {
		_, f.Before, _ = bytes.Cut(f.Before, newline)
		f.Lines = max(f.Lines-1, 0)
	}
}

// offer passes on the unfinished line, which row completes so far, if it is wanted as it
// stands. Then the rest of the line will follow it; otherwise row is not taken.
func (f *filter) offer(out io.Writer, row []byte, asContext bool) bool {
	line := append(f.Line, row...)
	if len(line) == 0 || f.Sent == 0 && (!asContext || f.After == 0) && !f.matches(line) {
		return false
	}
	f.pass(out, line)
	if f.Line, f.Sent = line, len(line); len(line) >= f.Cap {
		f.finish(out)
	}
	return true
}

// charBefore returns the last character boundary of p that is not after i.
func charBefore(p []byte, i int) int {
	for i > 0 && i < len(p) && !utf8.RuneStart(p[i]) {
		i--
	}
	return i
}
