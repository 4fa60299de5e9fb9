package text

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Search is a grep through a stream of any length, in constant memory. It stops at the last line up to which what
// it has found fits a limit, so that another search can go on from there.
//
// The text of a line is known only once it can no longer be redrawn, which may be many lines later. So a Search tries
// each block on a copy of its state. If the result would be too long, it tries half the block.
type Search struct {
	automaton *automaton
	context   int
	limit     int

	from    int64
	state   searchState // after all that has been written
	found   []byte      // up to next, and for good
	pending string      // what would be added to found if the stream ended at next
	next    int64       // the end of the last line that fits
	starts  []int64     // of the last few lines before next, which may be a match's context
	full    bool
	cut     bool
}

type searchState struct {
	decoder decoder
	filter  filter
	out     excerpt
	offset  int64
}

// NewSearch returns a Search that needs a Start.
func NewSearch(grep *regexp.Regexp, context, limit int) *Search {
	return &Search{automaton: newAutomaton(grep), context: context, limit: limit}
}

// Start begins a search from an offset. What it has learned of the pattern is kept from the last one.
func (s *Search) Start(offset int64) {
	*s = Search{automaton: s.automaton, context: s.context, limit: s.limit, from: offset, next: offset}
	s.state = searchState{
		filter: filter{Context: s.context, automaton: s.automaton, longLine: min(s.limit, max(s.limit/2, spotRadius))},
		out:    excerpt{Keep: max(s.limit, minKeep)}, offset: offset,
	}
	s.state.decoder.Page.MaxHeld = maxHeldFor(len(s.automaton.prog.Inst))
}

// SetSize gives the size of the terminal that printed what is written next.
func (s *Search) SetSize(rows, cols int) { s.state.decoder.Page.setSize(rows, cols) }

// Write takes the next bytes of the stream, and reports whether the search wants more. It gives up once cancelled
// reports true.
func (s *Search) Write(p []byte, cancelled func() bool) (more bool) {
	for size := len(p); len(p) > 0 && !s.full && !cancelled(); {
		first := bytes.IndexByte(p, '\n') + 1
		if first == 0 {
			s.state.write(p, cancelled)
			break
		}
		n := max(first, bytes.LastIndexByte(p[:min(size, len(p))], '\n')+1)
		trial, lineStart := s.state.clone(), s.next
		trial.write(p[:n], cancelled)
		if s.accept(trial, n == first) {
			s.noteLines(p[:n], lineStart)
			p = p[n:]
		} else {
			size = n / 2
		}
	}
	return !s.full && !cancelled()
}

// Skip goes on at an offset beyond a gap, which ends the line before it. It reports false if the search is full first.
func (s *Search) Skip(offset int64) (more bool) {
	lines, _ := s.End(true)
	if lines != "" && !strings.HasSuffix(lines, "\n") {
		lines += "\n"
	}
	if s.full = s.full || len(lines) > s.limit; !s.full {
		s.Start(offset)
		s.found = []byte(lines)
	}
	return !s.full
}

// End returns the lines that were found, and the offset at which to go on. Unless the stream has ended for good, an
// unfinished line is left for the next search if it does not match yet.
func (s *Search) End(final bool) (lines string, next int64) {
	lines, next = string(s.found)+s.pending, s.next
	if s.full || s.state.offset == s.next {
		return lines, next
	}
	s.accept(s.state.clone(), true)
	switch all := string(s.found) + s.pending; {
	case final || s.full:
		return all, s.next
	case len(all) > len(lines):
		return all, s.next - int64(s.state.decoder.pending())
	}
	return lines, next
}

// accept moves on to a state if what it has found fits. If one more line is too much, the search is full.
func (s *Search) accept(trial searchState, oneLine bool) bool {
	ended := trial.clone()
	ended.finish()
	switch {
	case int64(len(s.found))+ended.out.size() <= int64(s.limit):
		s.found, s.pending = append(s.found, trial.out.Head...), string(ended.out.Head[len(trial.out.Head):])
		trial.out.reset()
		s.state, s.next = trial, trial.offset
		return true
	case !oneLine:
	case len(s.found)+len(s.pending) == 0: // The first match has to be returned, so it is cut to fit.
		s.pending, _ = ended.out.take(max(s.limit, utf8.UTFMax))
		s.full, s.cut, s.next = true, true, trial.offset
	default:
		n := min(s.linesToRepeat(ended.filter.After == s.context), len(s.starts))
		if n > 0 && s.starts[len(s.starts)-n] > s.from {
			s.next = s.starts[len(s.starts)-n]
		}
		s.full = true
	}
	return false
}

// linesToRepeat returns how many lines the next search has to see again in order to give the one that does not fit.
// A match needs the context before it, and the context after a match needs that match.
func (s *Search) linesToRepeat(isMatch bool) int {
	last := s.state.clone()
	last.decoder.Page.commitLines()
	last.search()
	if isMatch {
		return last.filter.Lines
	}
	return s.context - last.filter.After + 1
}

// Cut reports whether all that was found is one line, which has been cut to fit.
func (s *Search) Cut() bool { return s.cut }

// noteLines remembers where the last of some lines, which end at next, begin. The first may begin before p.
func (s *Search) noteLines(p []byte, first int64) {
	var starts []int64
	from, end := s.next-int64(len(p)), len(p)
	for len(starts) < s.context && end > 0 {
		end = bytes.LastIndexByte(p[:end-1], '\n') + 1
		starts = append(starts, from+int64(end))
	}
	if end == 0 {
		starts[len(starts)-1] = first
	}
	slices.Reverse(starts)
	s.starts = append(s.starts[max(0, len(s.starts)-s.context):], starts...)
}

func (s *searchState) write(p []byte, cancelled func() bool) {
	for block := range slices.Chunk(p, blockSize) {
		if cancelled() {
			return
		}
		s.decoder.write(block)
		s.decoder.Page.settle()
		s.search()
		s.offset += int64(len(block))
	}
}

func (s *searchState) search() {
	s.filter.write(&s.out, s.decoder.Page.committed())
	s.decoder.Page.discard()
}

func (s *searchState) finish() {
	s.decoder.finish()
	s.decoder.Page.end()
	s.search()
	s.filter.finish(&s.out)
}

// clone returns a copy that shares nothing which either may change.
func (s searchState) clone() searchState {
	d, page := &s.decoder, &s.decoder.Page
	d.Partial, d.Scanner.Params = slices.Clone(d.Partial), slices.Clone(d.Scanner.Params)
	page.Text, page.Rows, page.spare = slices.Clone(page.Text), slices.Clone(page.Rows), nil
	for i := range page.Rows {
		page.Rows[i].Cells = slices.Clone(page.Rows[i].Cells)
	}
	s.filter.Before, s.filter.Line, s.out = slices.Clone(s.filter.Before), s.filter.Line.clone(), s.out.clone()
	return s
}

func (e excerpt) clone() excerpt {
	e.Head, e.Tail, e.Spots = slices.Clone(e.Head), slices.Clone(e.Tail), slices.Clone(e.Spots)
	for i := range e.Spots {
		e.Spots[i].Around.Text = slices.Clone(e.Spots[i].Around.Text)
	}
	return e
}
