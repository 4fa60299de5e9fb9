package text

import (
	"bytes"
	"cmp"
	"regexp"
)

// maxContext is the most bytes of context held before a match, unless more are to be returned.
const maxContext = 1 << 20

// filter passes on the lines that match, and the lines around them. It tests a line as it
// streams by, so one of any length is tested whole while only its two ends are held.
type filter struct {
	Pattern string
	Context int

	Line  excerpt // what has not been passed on of the unfinished line
	State *state  // of the search in that line; nil between lines
	Begun bool    // its start has been passed on, so the rest must follow

	Before []byte // the lines that a match would bring with it
	Lines  int    // how many those are
	After  int    // how many more lines follow the last match

	automaton *automaton
	longLine  int // a matching line that is longer gets a spot
}

func newFilter(re *regexp.Regexp, context int) *filter {
	return &filter{Pattern: re.String(), Context: context, automaton: newAutomaton(re), longLine: keepAll}
}

// write takes text in any pieces of whole characters.
func (f *filter) write(out *excerpt, p []byte) {
	f.Line.Keep = max(out.Keep, maxContext)
	for len(p) > 0 {
		if f.State == nil && f.After == 0 {
			if n := f.automaton.skipNonMatching(p); n > 0 {
				f.keepAsContext(p[:n])
				p = p[n:]
				continue
			}
		}
		i := bytes.IndexByte(p, '\n')
		if i < 0 {
			f.hold(p)
			return
		}
		if f.State == nil && i < f.longLine {
			f.endLine(out, f.search(p[:i]), p[:i+1])
		} else {
			f.hold(p[:i])
			f.endLine(out, f.State, newline)
		}
		p = p[i+1:]
	}
}

// hold searches more of the unfinished line, and notes where it first matches.
func (f *filter) hold(p []byte) {
	before := cmp.Or(f.State, f.automaton.start)
	var n int
	f.State, n = f.automaton.runToMatch(before, p)
	f.Line.write(p[:n])
	if f.State.Matched && !before.Matched {
		f.Line.markSpot()
	}
	f.Line.write(p[n:])
}

// finish tests a last line that has no newline.
func (f *filter) finish(out *excerpt) {
	if f.State != nil {
		f.endLine(out, f.State, nil)
	}
}

// passUnfinished passes on the unfinished line, which row completes so far, if it is wanted as it
// stands. Otherwise row is not taken, and may still be redrawn.
func (f *filter) passUnfinished(out *excerpt, row []byte, asContext bool) bool {
	if f.State == nil && len(row) == 0 {
		return false
	}
	wanted := f.search(row).Accepts || f.Begun || asContext && f.After > 0
	if wanted {
		f.hold(row)
		f.pass(out, nil)
		f.Begun = true
	}
	return wanted
}

// search returns the state after p, which continues the line.
func (f *filter) search(p []byte) *state {
	return f.automaton.run(cmp.Or(f.State, f.automaton.start), p)
}

// endLine ends the line, of which rest is the part that is not held.
func (f *filter) endLine(out *excerpt, s *state, rest []byte) {
	switch {
	case s.Accepts:
		f.pass(out, rest)
		f.After = f.Context
	case f.After > 0 || f.Begun:
		f.pass(out, rest)
		f.After = max(f.After-1, 0)
	default:
		f.keepAsContext(rest)
	}
	if f.State != nil {
		f.Line.reset()
		f.State, f.Begun = nil, false
	}
}

func (f *filter) pass(out *excerpt, rest []byte) {
	if f.Lines > 0 {
		out.write(f.Before)
		f.Before, f.Lines = f.Before[:0], 0
	}
	if f.State != nil {
		start := out.size()
		out.write(f.Line.Head)
		out.skip(f.Line.Missing)
		out.write(f.Line.Tail)
		// A line with no spot matches at its very end, or not at all.
		if f.State.Accepts && !f.State.Matched {
			f.Line.markSpot()
		}
		if len(f.Line.Spots) > 0 && f.Line.size() >= int64(f.longLine) && len(out.Spots) < maxSpots {
			s := f.Line.Spots[0]
			s.Around.At, s.Match = s.Around.At+start, s.Match+start
			out.Spots = append(out.Spots, s)
		}
		f.Line.reset()
	}
	out.write(rest)
}

// keepAsContext keeps lines that do not match, the first of which may have begun in Line.
func (f *filter) keepAsContext(rest []byte) {
	if f.Context == 0 || f.Line.Missing > 0 { // Missing means that the line exceeds maxContext.
		f.Before, f.Lines = f.Before[:0], 0
		return
	}
	f.Before = append(append(f.Before, f.Line.Head...), rest...)
	added := bytes.Count(rest, newline)
	f.Lines += added
	if added > f.Context {
		// In a flood, it is faster to find the few lines to keep than the many to drop.
		start := len(f.Before) - 1
		for range f.Context {
			start = bytes.LastIndexByte(f.Before[:start], '\n')
		}
		f.Before, f.Lines = append(f.Before[:0], f.Before[start+1:]...), f.Context
	}
	for ; f.Lines > f.Context || len(f.Before) > f.Line.Keep; f.Lines-- {
		_, f.Before, _ = bytes.Cut(f.Before, newline)
	}
}
