package text

import (
	"regexp"
	"strings"
	"testing"
)

// Held text is searched at once, in one turn of its actor, so its length times the pattern's size bounds that turn.
func TestLittleOfALongLineIsHeldBackFromALargePattern(t *testing.T) {
	re := regexp.MustCompile(`x` + strings.Repeat(".{1000}", 8))
	collector, matcher := NewCollector(1000, re, 0), NewMatcher(re)
	piece := []byte(strings.Repeat("7", PieceSize(8000)))
	for range 200 {
		_, _ = collector.Write(piece)
		matcher.Feed(piece)
		for name, g := range map[string]*page{"grep": collector.page(), "pattern": &matcher.decoder.Page} {
			if row, _ := g.appendRow(nil); len(row) > 1600 {
				t.Fatalf("%d bytes are held back from a %s", len(row), name)
			}
		}
	}
}
