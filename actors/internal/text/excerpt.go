package text

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// keepAll is a Keep that no text reaches, and that can be doubled.
const keepAll = math.MaxInt / 4

// excerpt keeps the two ends of a text, in whole characters, and counts the rest.
type excerpt struct {
	Keep    int // at least this much of each end
	Head    []byte
	Missing int64
	Tail    []byte // empty while nothing is missing
	Spots   []spot
}

func (e *excerpt) size() int64 { return int64(len(e.Head)+len(e.Tail)) + e.Missing }

func (e *excerpt) write(p []byte) {
	if len(e.Spots) > 0 {
		e.extendSpot(p)
	}
	if e.Missing > 0 {
		e.Tail = append(e.Tail, p...)
		if len(e.Tail) > 2*e.Keep {
			n := charBefore(e.Tail, len(e.Tail)-e.Keep)
			e.Missing += int64(n)
			e.Tail = append(e.Tail[:0], e.Tail[n:]...)
		}
		return
	}
	e.Head = append(e.Head, p...)
	if len(e.Head)-2*utf8.UTFMax > 2*e.Keep {
		head, tail := charBefore(e.Head, e.Keep), charBefore(e.Head, len(e.Head)-e.Keep)
		e.Head, e.Missing, e.Tail = e.Head[:head], int64(tail-head), slices.Clone(e.Head[tail:])
	}
}

// skip counts n bytes that are not known. There is one gap, so any tail joins it.
func (e *excerpt) skip(n int64) {
	if n > 0 {
		e.Missing += int64(len(e.Tail)) + n
		e.Tail = e.Tail[:0]
	}
}

func (e *excerpt) reset() { *e = excerpt{Keep: e.Keep, Head: e.Head[:0], Tail: e.Tail[:0]} }

// take empties e and returns its text within limit bytes, and how many that leaves out.
func (e *excerpt) take(limit int) (string, int64) {
	defer func() { *e = excerpt{Keep: e.Keep} }() // an idle terminal should not hold on to the buffers
	if e.Missing == 0 && len(e.Head) <= limit {
		return string(e.Head), 0
	}
	room := limit - len("\n"+omissionNotice(e.size()))
	if room < 0 {
		head, tail := e.ends(limit)
		return string(head.Text) + string(tail.Text), tail.At - head.end()
	}
	parts := e.withSpots(limit)
	if parts == nil {
		head, tail := e.ends(room)
		parts = []stretch{head, tail}
	}
	return join(parts)
}

// ends returns the two ends of the text, within n bytes together.
func (e *excerpt) ends(n int) (head, tail stretch) {
	last := e.Tail
	if e.Missing == 0 {
		last = e.Head
	}
	head.Text = headOf(e.Head, max(n/2, n-len(last)))
	tail.Text = tailOf(last, n-len(head.Text))
	tail.At = e.size() - int64(len(tail.Text))
	return head, tail
}

// join returns parts of a text, which are in order and may overlap, with a line for each gap that says its size.
func join(parts []stretch) (_ string, omitted int64) {
	var text []byte
	var at int64
	for _, part := range parts {
		if gap := part.At - at; gap > 0 {
			if len(text) > 0 && !bytes.HasSuffix(text, newline) {
				text = append(text, '\n')
			}
			text, omitted, at = append(text, omissionNotice(gap)...), omitted+gap, part.At
		}
		if part.end() > at {
			text, at = append(text, part.Text[at-part.At:]...), part.end()
		}
	}
	return string(text), omitted
}

func omissionNotice(omitted int64) string {
	return fmt.Sprintf("[... %d bytes omitted ...]\n", omitted)
}

// headOf returns at most the first n bytes of p: whole lines, unless that gives up half.
func headOf(p []byte, n int) []byte {
	p = p[:charBefore(p, min(n, len(p)))]
	if end := bytes.LastIndexByte(p, '\n') + 1; end > len(p)/2 {
		return p[:end]
	}
	return p
}

// tailOf is like headOf for the last n bytes.
func tailOf(p []byte, n int) []byte {
	start := max(len(p)-n, 0)
	for start < len(p) && !utf8.RuneStart(p[start]) {
		start++
	}
	if start > 0 && p[start-1] == '\n' {
		return p[start:]
	}
	p = p[start:]
	if _, lines, _ := bytes.Cut(p, newline); len(lines) > len(p)/2 {
		return lines
	}
	return p
}

// charBefore returns the last character boundary of p that is not after i.
func charBefore(p []byte, i int) int {
	for i > 0 && i < len(p) && !utf8.RuneStart(p[i]) {
		i--
	}
	return i
}
