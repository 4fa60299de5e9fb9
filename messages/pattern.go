package messages

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

// maxPatternSize is the largest Size of a request's pattern. The time and the memory of a search grow with it.
const maxPatternSize = 10_000

// Pattern is a Go regular expression in which ^ and $ match at line ends.
type Pattern string

// Check reports why p is not a pattern.
func (p Pattern) Check() error {
	if len(p) > MaxPattern {
		return fmt.Errorf("is %d bytes long; the limit is %d", len(p), MaxPattern)
	}
	// Whatever parses also compiles, and compiling a large pattern is what costs.
	if _, err := syntax.Parse(string(p), syntax.Perl); err != nil {
		return fmt.Errorf("is not a Go regular expression: %w", err)
	}
	return nil
}

// Regexp compiles a pattern that has passed Check. The empty pattern gives nil.
func (p Pattern) Regexp() *regexp.Regexp {
	if p == "" {
		return nil
	}
	return regexp.MustCompile("(?m)" + string(p))
}

// Size returns about how many instructions a pattern compiles to: one for each character, class and operator, with
// every repeat written out. So the size of .{1000} is 1000. It is 0 for the empty pattern and for an invalid one.
func (p Pattern) Size() int {
	if p == "" {
		return 0
	}
	tree, err := syntax.Parse(string(p), syntax.Perl)
	if err != nil {
		return 0
	}
	return sizeOf(tree)
}

func sizeOf(re *syntax.Regexp) (size int) {
	for _, sub := range re.Sub {
		size += sizeOf(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpConcat:
		return size
	case syntax.OpAlternate:
		return size + len(re.Sub) - 1
	case syntax.OpCapture:
		return size + 2
	case syntax.OpRepeat:
		optional := re.Max - re.Min
		if re.Max < 0 {
			optional = 1
		}
		return re.Min*size + optional*(size+1)
	}
	return size + 1
}

// checkSize refuses a request's pattern that is too large. The config file's patterns are not limited.
func (p Pattern) checkSize(param string) error {
	if size := p.Size(); size > maxPatternSize {
		return TooLarge.Errorf("parameter %q is a pattern of size %d, with its repeats written out, "+
			"and the limit is %d; use smaller counts, or * and +", param, size, maxPatternSize)
	}
	return nil
}
