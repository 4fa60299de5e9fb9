package text

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"
)

const (
	// spotRadius is how much is kept on each side of a match in a long line.
	spotRadius = 2 << 10
	// maxSpots is for how many long lines that is done.
	maxSpots = 32
	// minRadius is the least that is worth showing on each side of a further match.
	minRadius = 40
)

// A stretch is a part of a text.
type stretch struct {
	At   int64
	Text []byte
}

func (s stretch) end() int64 { return s.At + int64(len(s.Text)) }

func (s stretch) covers(other stretch) bool { return s.At <= other.At && other.end() <= s.end() }

// A spot is the text around a match in a long line. An excerpt keeps it even if the rest of the line is gone.
type spot struct {
	Around stretch
	Match  int64 // where the match ends
}

// markSpot starts a spot, for a match that ends where the text does so far.
func (e *excerpt) markSpot() {
	last := e.Head
	if e.Missing > 0 {
		last = e.Tail
	}
	last = slices.Clone(last[charBefore(last, max(0, len(last)-spotRadius)):])
	e.Spots = append(e.Spots, spot{stretch{e.size() - int64(len(last)), last}, e.size()})
}

// extendSpot gives the last spot what is about to be written, as far as it belongs to its line.
func (e *excerpt) extendSpot(p []byte) {
	s := &e.Spots[len(e.Spots)-1]
	if s.Around.end() != e.size() || bytes.HasSuffix(s.Around.Text, newline) {
		return
	}
	p = p[:charBefore(p, min(len(p), int(s.Match+spotRadius-e.size())))]
	if i := bytes.IndexByte(p, '\n'); i >= 0 {
		p = p[:i+1]
	}
	s.Around.Text = append(s.Around.Text, p...)
}

// within returns at most n bytes of the spot. Most of them come before the end of the match, where the match is.
func (s spot) within(n int) stretch {
	text, match := s.Around.Text, int(s.Match-s.Around.At)
	end := charBefore(text, min(len(text), match+n/3))
	start := max(0, end-n)
	for start < end && !utf8.RuneStart(text[start]) {
		start++
	}
	return stretch{s.Around.At + int64(start), text[start:end]}
}

// withSpots returns what to show of a text within a limit: its ends and its spots, in order. They get up to three
// quarters of the room. It returns nil if they do not fit, or if the plain ends show them anyway.
func (e *excerpt) withSpots(limit int) []stretch {
	notice := len("\n" + omissionNotice(e.size()))
	count := min(len(e.Spots), max(1, limit*3/4/(notice+2*minRadius)))
	room := limit - (count+1)*notice
	if count == 0 || room <= 0 {
		return nil
	}
	share := min(room, max(room*3/4/count, 2*minRadius))
	head, tail := e.ends(limit - notice)
	var parts []stretch
	hidden := false
	for _, s := range e.Spots[:count] {
		part, near := s.within(share), s.within(min(share, 6*minRadius))
		parts, room = append(parts, part), room-len(part.Text)
		hidden = hidden || !head.covers(near) && !tail.covers(near)
	}
	if !hidden {
		return nil
	}
	head, tail = e.ends(room)
	parts = append(parts, head, tail)
	slices.SortFunc(parts, func(a, b stretch) int { return cmp.Compare(a.At, b.At) })
	return parts
}
