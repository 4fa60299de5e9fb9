package text

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"regexp"
	"slices"
)

// minKeep is kept of each end however low the limit is, in case Limit raises it.
const minKeep = 32 << 10

// A Collector gathers the text of a run as it is printed, in memory that depends only on
// its limit. Of longer output it keeps the head and the tail. Its grep tests lines of any
// length, but the context before a match is at most 1 MiB, or the limit if that is more.
type Collector struct{ s collection }

// collection is all that a checkpoint holds.
type collection struct {
	MaxBytes int
	Decoder  decoder
	All      excerpt // kept under a grep too, since the next caller may want other lines
	Filter   *filter
	Found    excerpt // what Filter has passed
}

// NewCollector returns a Collector with the settings of Limit.
func NewCollector(maxBytes int, grep *regexp.Regexp, context int) *Collector {
	c := new(Collector)
	c.Limit(maxBytes, grep, context)
	return c
}

// SkipAltScreen leaves out whatever is drawn on the alternate screen from now on.
func (c *Collector) SkipAltScreen() { c.s.Decoder.SkipAlt = true }

// SetSize gives the size of the terminal that prints from now on. Without it, the output is a pipe's.
func (c *Collector) SetSize(rows, cols int) { c.page().setSize(rows, cols) }

// Resume takes what the terminal printed just before the text starts, to learn where the cursor is. Call it first.
func (c *Collector) Resume(before []byte) {
	c.s.Decoder.resume(before)
	c.s.Decoder.Page.Block = 0
}

// DrewInPlace reports, after Take, whether the program has redrawn rows other than those of the cursor's line, and
// has printed little since.
func (c *Collector) DrewInPlace() bool { return c.s.Decoder.Page.Block > 0 }

func (c *Collector) page() *page {
	c.s.Decoder.Page.upgrade()
	return &c.s.Decoder.Page
}

// Limit sets the most that Take returns and, unless grep is nil, which lines. What has been
// collected is tested again, except for a middle that is already gone and stays omitted.
func (c *Collector) Limit(maxBytes int, grep *regexp.Regexp, context int) {
	s := &c.s
	s.MaxBytes = max(maxBytes, 0)
	s.All.Keep = min(max(maxBytes, minKeep), keepAll)
	s.Found.Keep = s.All.Keep
	if grep != nil && s.Filter != nil && s.Filter.Pattern == grep.String() && s.Filter.Context == context {
		return
	}
	s.Filter, s.Found = nil, excerpt{Keep: s.All.Keep}
	s.Decoder.Page.MaxHeld = 0
	if grep == nil {
		return
	}
	s.Filter = newFilter(grep, context)
	s.Decoder.Page.MaxHeld = maxHeldFor(len(s.Filter.automaton.prog.Inst))
	head, tail := s.All.Head, s.All.Tail
	if s.All.Missing == 0 {
		s.search(head)
		return
	}
	// The lines that the gap cuts cannot be tested.
	head, tail = head[:bytes.LastIndexByte(head, '\n')+1], tail[bytes.IndexByte(tail, '\n')+1:]
	s.search(head)
	s.Found.skip(s.All.Missing + int64(len(s.All.Head)-len(head)+len(s.All.Tail)-len(tail)))
	s.Filter = newFilter(grep, context)
	s.search(tail)
}

// search passes text through the filter. Head and tail could cut the match out of a line that takes much of the limit.
func (s *collection) search(text []byte) {
	s.Filter.longLine = min(s.MaxBytes, max(s.MaxBytes/2, spotRadius))
	s.Filter.write(&s.Found, text)
}

// Write takes the next bytes of the stream. It never fails.
func (c *Collector) Write(p []byte) (int, error) {
	g := c.page()
	for block := range slices.Chunk(p, blockSize) {
		c.s.Decoder.write(block)
		g.settle()
		c.s.drain()
	}
	return len(p), nil
}

// Skip counts n bytes of the stream that are lost as omitted.
func (c *Collector) Skip(n int64) {
	if n > 0 {
		c.page().losePlace()
		c.s.drain()
	}
	c.s.All.skip(n)
	c.s.Found.skip(n)
}

func (s *collection) drain() {
	text := s.Decoder.Page.committed()
	s.All.write(text)
	if s.Filter != nil {
		s.search(text)
	}
	s.Decoder.Page.discard()
}

// Take returns the text since the last Take, the unfinished line included, and how many
// bytes of text (of the wanted lines, with grep) were left out to fit the limit. A line
// in each gap says so, if the limit has room for one. Once final, an unfinished
// character is given up on.
func (c *Collector) Take(final bool) (text string, omitted int64) {
	s, g := &c.s, c.page()
	switch {
	case final:
		s.Decoder.finish()
		g.end()
	case s.Filter == nil:
		g.commit()
	default:
		g.commitLines()
		if g.Block > 0 { // The next text may be of another row, so it must not continue this one.
			g.commit()
		}
	}
	s.drain()
	if s.Filter == nil {
		return s.All.take(s.MaxBytes)
	}
	if final || g.Block > 0 {
		s.Filter.finish(&s.Found)
	} else if row, _ := g.appendRow(nil); s.Filter.passUnfinished(&s.Found, row, true) {
		g.commit()
		g.discard()
	}
	s.All = excerpt{Keep: s.All.Keep}
	return s.Found.take(s.MaxBytes)
}

// MarshalBinary returns a checkpoint of everything, settings included.
func (c *Collector) MarshalBinary() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(&c.s)
	return out.Bytes(), err
}

// UnmarshalBinary restores a checkpoint, also into a zero Collector. On an error c is unchanged.
func (c *Collector) UnmarshalBinary(data []byte) error {
	var s collection
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s); err != nil {
		return fmt.Errorf("cannot restore collected output: %w", err)
	}
	if s.Filter != nil {
		re, err := regexp.Compile(s.Filter.Pattern)
		if err != nil {
			return fmt.Errorf("cannot restore collected output: %w", err)
		}
		s.Filter.automaton = newAutomaton(re)
		s.Filter.State = s.Filter.automaton.restoreState(s.Filter.State)
	}
	c.s = s
	return nil
}
