package text

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func searchPage(chunks [][]byte, from int64, re *regexp.Regexp, context, limit int, final bool) (string, int64) {
	s := NewSearch(re, context, limit)
	s.Start(from)
	for _, chunk := range chunks {
		if !s.Write(chunk, func() bool { return false }) {
			break
		}
	}
	return s.End(final)
}

func TestSearchFindsWhatACollectorDoesHoweverTheStreamIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw, re, context := noise(t), somePattern(t), rapid.IntRange(0, 2).Draw(t, "context")
		c := NewCollector(1<<20, re, context)
		_, _ = c.Write([]byte(raw))
		want, _ := c.Take(true)
		if got, next := searchPage(split(t, raw), 0, re, context, 1<<20, true); got != want || next != int64(len(raw)) {
			t.Fatalf("got %q up to %d, want %q", got, next, want)
		}
	})
}

func TestSearchPagesHaveEveryMatchWithAllItsContext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var raw string
		for i, matches := range rapid.SliceOfN(rapid.Bool(), 0, 60).Draw(t, "lines") {
			raw += fmt.Sprintf("\x1b[1m%02d %5v\r\n", i, matches)
		}
		const lineSize = len("00 false\n")
		re, context := pattern("true"), rapid.IntRange(0, 2).Draw(t, "context")
		limit := rapid.IntRange((context+1)*lineSize, 100).Draw(t, "limit")
		var all string
		for from := int64(0); from < int64(len(raw)); {
			page, next := searchPage(split(t, raw[from:]), from, re, context, limit, true)
			if len(page) > limit || next <= from {
				t.Fatalf("from %d came %q, up to %d", from, page, next)
			}
			// A match whose context was cut begins the next page again.
			if i := strings.LastIndex(all, "true\n") + len("true\n") - lineSize; i >= 0 &&
				len(all)-i <= context*lineSize && strings.HasPrefix(page, all[i:]) {
				all = all[:i]
			}
			all, from = all+page, next
		}
		text := strings.NewReplacer("\x1b[1m", "", "\r", "").Replace(raw)
		if want := grepLines(text, re, context); all != want {
			t.Fatalf("got %q, want %q", all, want)
		}
	})
}

func TestSearchKeepsThePartAroundAMatchInALongLine(t *testing.T) {
	filler := []byte(strings.Repeat("x", 3<<20))
	chunks := [][]byte{filler, []byte(" needle "), filler, []byte("\nneedle again\n")}
	got, next := searchPage(chunks, 0, pattern("needle"), 0, 500, true)
	if len(got) > 500 || !strings.Contains(got, "x needle x") || next != 6<<20+9 {
		t.Errorf("got %q, up to %d", got, next)
	}
}

func TestSearchLeavesAnUnfinishedLineUnlessItMatches(t *testing.T) {
	for raw, want := range map[string]string{"ab\nc": `"ab\n" 3`, "c\nab": `"ab" 4`, "c\nab\x1b[": `"ab" 4`} {
		lines, next := searchPage([][]byte{[]byte(raw)}, 0, pattern("ab"), 0, 100, false)
		if got := fmt.Sprintf("%q %d", lines, next); got != want {
			t.Errorf("%q gave %s, want %s", raw, got, want)
		}
	}
}
